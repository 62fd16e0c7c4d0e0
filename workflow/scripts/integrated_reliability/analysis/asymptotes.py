"""The asymptotes of one region, and the control that follows from its readout."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from integrated_reliability.alignment.split import Split
from integrated_reliability.control.scores import READOUT, ControlScores
from integrated_reliability.reliability.uncertainty import Estimates
from integrated_reliability.stats.asymptote.bracket import Family
from integrated_reliability.stats.asymptote.control import SHARES, read_curve
from integrated_reliability.stats.asymptote.powers import PooledPowers, Powers

# Right models' scores on real features scatter about the control by this share of its shortfall.
_CONTROL_ERROR = 0.15


def cluster_names(split: Split) -> list[str]:
    """Name each of `split.cluster_numbers`."""
    return list(dict.fromkeys(split.clusters))


@dataclass(frozen=True)
class Asymptotes:
    """One layer against one region.

    Attributes:
        families: one for each pool. After the first, which has all dimensions, come any bins of
            ranks. Dimensions beyond those have no asymptote.
        split: the folds of the scores that the control is set beside.
        learning: (2, points) numbers of training images, and the score there over the full one.
    """

    families: Mapping[str, Family]
    split: Split
    learning: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))

    @property
    def _runs(self) -> list[Family]:
        """The families from which consecutive runs of dimensions take their readout."""
        families = list(self.families.values())
        return families[1:] or families

    def dimensions(self, count: int) -> Powers:
        """Give the powers of all `count` dimensions."""
        known = [one.dimensions for one in self._runs]
        return Powers.concatenate([*known, Powers.unknown(count - sum(map(len, known)))])

    def pooled(self, name: str) -> PooledPowers | None:
        """Give those of one pool."""
        return self.families[name].pooled if name in self.families else None

    def scores(self, estimates: Estimates) -> ControlScores:
        """Read each dimension's control off its family's curve, at its own share of signal."""
        training = np.mean([len(self.split.training(fold)) for fold in range(self.split.count)])
        control = np.full(len(estimates.values), np.nan)
        curve, rate, total, start = np.zeros(len(SHARES)), 0.0, 0, 0
        for family in self._runs:
            size, start = len(family.dimensions), start + len(family.dimensions)
            if right := family.right_model:
                own = right.curve_from(float(training))
                control[start - size : start] = read_curve(own, family.dimensions.signal)
                curve, rate, total = curve + size * own, rate + size * right.rate, total + size
        total = max(total, 1)
        error = _CONTROL_ERROR * (1 - control)
        return ControlScores(READOUT, control, error, curve / total, rate / total, self.learning)

    def pooled_powers(self, name: str) -> dict[str, float]:
        """Add no notes to a pool."""
        return {}
