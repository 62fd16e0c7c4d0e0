"""The asymptotes of one layer, from each seed's decomposition of some samples of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from integrated_reliability.alignment.representation import Representation
from integrated_reliability.alignment.ridge import Spectrum
from integrated_reliability.alignment.trials import TrialMeans
from integrated_reliability.control.family import Along, Family, FamilyResult
from integrated_reliability.control.powers import COLUMNS
from integrated_reliability.control.samples import FEWEST_IMAGES, Sample, independent_samples
from integrated_reliability.control.scores import READOUT, SHARES, ControlScores, read_curve
from integrated_reliability.control.seeds import Gains
from integrated_reliability.reliability.uncertainty import Estimates

# Right models' scores on real features scatter about the control by this share of its shortfall.
_CONTROL_ERROR = 0.15


@dataclass(frozen=True)
class Draw:
    """Images that are decomposed together.

    Attributes:
        images: their positions among the subject's.
        units: the number of the independent unit that each stands for.
        groups: the number of each one's group.
    """

    images: np.ndarray
    units: np.ndarray
    groups: np.ndarray


def draws_from(sets: Sequence[np.ndarray], groups: np.ndarray) -> list[list[Draw]]:
    """Divide each set of images so that no draw has two of one of the (all images,) `groups`.

    If groups are too few for that, the sets stay whole, and the intervals allow for the groups.
    """
    dealt = [independent_samples(images, groups) for images in sets]
    if all(dealt):
        return [[Draw(one, groups[one], groups[one]) for one in own] for own in dealt]
    if min(map(len, sets)) < FEWEST_IMAGES:
        return [[] for _ in sets]
    return [[Draw(images, images, groups[images])] for images in sets]


def layer_gains(seeds: Sequence[Representation], draws: Sequence[Draw]) -> Gains:
    """Measure how reliable a layer is between seeds, on the first draw."""
    spectra = (seed.spectrum(draws[0].images) for seed in seeds)
    return Gains.of(spectra, min(len(draw.images) for draw in draws) - 1)


class LayerFit:
    """Measures several families of dimensions on the same draws."""

    def __init__(
        self,
        draws: Sequence[Draw],
        means: Sequence[tuple[TrialMeans, np.ndarray]],
        families: Sequence[np.ndarray | slice],
        seeds: int,
        gains: Gains,
        least_exponent: float,
    ) -> None:
        """Start. `means` has, for each draw, trial means and the rows of its images in them."""
        self._draws, self._columns, self._least_exponent = draws, families, least_exponent
        used = np.unique(np.concatenate([draw.units for draw in draws]))
        self._samples = [
            [
                Sample.of(own.columns(columns), rows, used.searchsorted(draw.units), draw.groups)
                for draw, (own, rows) in zip(draws, means, strict=True)
            ]
            for columns in families
        ]
        self._families = [Family(own, seeds, len(used), gains) for own in self._samples]

    def observe(self, draw: int, seed: int, spectrum: Spectrum, coordinates: np.ndarray) -> None:
        """Take a seed's decomposition of a draw, and the means' (rank, dimensions) u_j'y."""
        self._add(draw, seed, spectrum, [coordinates[:, columns] for columns in self._columns])

    def decompose(self, seeds: Sequence[Representation]) -> None:
        """Decompose each seed's layer on draws that ridge does not fit."""
        for position, draw in enumerate(self._draws):
            samples = [own[position] for own in self._samples]
            values = np.hstack([one.values * _finite(one.scale) for one in samples])
            ends = np.cumsum([len(one.scale) for one in samples])[:-1]
            for seed, features in enumerate(seeds):
                spectrum = features.spectrum(draw.images)
                self._add(position, seed, spectrum, np.hsplit(spectrum.left.T @ values, ends))

    def _add(self, draw: int, seed: int, spectrum: Spectrum, along: Sequence[np.ndarray]) -> None:
        leverages = np.square(spectrum.left)
        for family, coordinates in zip(self._families, along, strict=True):
            family.add(draw, seed, Along(spectrum, leverages, coordinates), self._least_exponent)

    def finish(self) -> list[FamilyResult]:
        """Give each family's result."""
        return [family.finish() for family in self._families]


def _finite(scale: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(scale), scale, 0)


@dataclass(frozen=True)
class ReadoutControl:
    """The asymptotes of one region, and the control that follows from its readout.

    Attributes:
        families: consecutive runs of the region's dimensions. Any later ones have no asymptote.
        pools: for each pool's name, the families that it is made of.
        learning: (2, points) numbers of training images, and the score there over the full one.
    """

    families: Sequence[FamilyResult]
    pools: Mapping[str, slice]
    learning: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))

    @classmethod
    def unmeasured(cls) -> Self:
        """Record that the images are too few."""
        return cls([], {})

    def scores(self, estimates: Estimates) -> ControlScores:
        """Read each dimension's control off its family's curve, at its own share of signal."""
        count = len(estimates.values)
        tables = [
            one.dimensions.assign(control=read_curve(one.curve, one.dimensions["signal"]))
            for one in self.families
        ]
        rows = pd.concat([_no_rows(*COLUMNS, "control"), *tables], ignore_index=True)
        rows = rows.reindex(range(count))
        control = rows.pop("control").to_numpy()
        sizes = np.array([one.sums.counts[0] for one in self.families])
        weights = sizes / max(sizes.sum(), 1)
        return ControlScores(
            method=READOUT,
            score=control,
            error=_CONTROL_ERROR * (1 - control),
            curve=weights @ np.reshape([one.curve for one in self.families], (-1, len(SHARES))),
            rate=float(weights @ np.array([one.rate for one in self.families])),
            learning=self.learning,
            powers=rows,
        )

    def pooled_powers(self, name: str) -> dict[str, float]:
        """Give one pool's `powers.COLUMNS`."""
        sums = [one.sums for one in self.families[self.pools.get(name, slice(0))]]
        if not sums:
            return dict.fromkeys(COLUMNS, np.nan)
        return dict(sum(sums[1:], sums[0]).table().iloc[0])


def _no_rows(*columns: str) -> pd.DataFrame:
    return pd.DataFrame({name: np.empty(0) for name in columns})
