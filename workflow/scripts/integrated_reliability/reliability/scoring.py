"""Score aligned arrays a few dimensions at a time, for each dimension and for pools of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from integrated_reliability.reliability.correlations import Influence, correlate
from integrated_reliability.reliability.pools import PoolSums, is_clear
from integrated_reliability.reliability.standardise import Stimuli
from integrated_reliability.reliability.uncertainty import Estimates, summarise

# Values in a chunk: few enough to stay in the processor's cache between passes.
_CHUNK = 150_000


@dataclass(frozen=True)
class Aligned:
    """Model and brain instances, each (instances, stimuli, dimensions); NaN where missing."""

    models: np.ndarray
    brains: np.ndarray


@dataclass(frozen=True)
class Tally:
    """What a pass over some dimensions yields.

    Attributes:
        estimates: a row for each dimension.
        counts: a row for each dimension, of what was usable, and whether its ceiling is `clear`.
        usable: (dimensions,) whether a dimension has every correlation that it could have.
        sums: for each pool, over its usable dimensions.
    """

    estimates: Estimates
    counts: pd.DataFrame
    usable: np.ndarray
    sums: PoolSums

    def select(self, dimensions: np.ndarray) -> "Tally":
        """Keep the dimensions of a mask, and all the sums."""
        counts = self.counts[dimensions].reset_index(drop=True)
        return Tally(self.estimates.rows(dimensions), counts, self.usable[dimensions], self.sums)

    @classmethod
    def concatenate(cls, tallies: "Sequence[Tally]") -> "Tally":
        """Join consecutive runs of dimensions."""
        return cls(
            Estimates.concatenate([one.estimates for one in tallies]),
            pd.concat([one.counts for one in tallies], ignore_index=True),
            np.concatenate([one.usable for one in tallies]),
            sum((one.sums for one in tallies[1:]), tallies[0].sums),
        )


def tally(
    views: Sequence[Aligned], stimuli: Stimuli, pools: np.ndarray, *, subjects: bool = False
) -> Tally:
    """Score aligned arrays.

    Args:
        views: arrays whose statistics are averaged by dimension, such as one for each reference.
        stimuli: the folds and clusters of the stimulus axis.
        pools: (pools, dimensions) whether each dimension belongs to each pool.
        subjects: whether brain instances are subjects rather than trials.
    """
    seeds, length, dimensions = views[0].models.shape
    step = max(1, _CHUNK // (length * max(seeds, len(views[0].brains))))
    expected = np.array([_present(views[0].models) > 1, True, _present(views[0].brains) > 1])
    estimates, counts, usable, sums = [], [], [], None
    for start in range(0, dimensions, step):
        chunk = slice(start, start + step)
        influence, count = _average_views(views, chunk, stimuli, subjects)
        estimates.append(summarise(influence, len(stimuli.fold_sizes)))
        counts.append(count | {"clear": is_clear(influence)})
        usable.append(np.isfinite(influence.values[:, expected]).all(axis=1))
        pooled = PoolSums.of(influence, pools[:, chunk] & usable[-1])
        sums = pooled if sums is None else sums + pooled
    assert sums is not None
    return Tally(
        Estimates.concatenate(estimates),
        pd.DataFrame({key: np.concatenate([count[key] for count in counts]) for key in counts[0]}),
        np.concatenate(usable),
        sums,
    )


def _present(instances: np.ndarray) -> int:
    """Count the instances that are not missing altogether, as a reference seed is."""
    return sum(not np.isnan(instance).all() for instance in instances)


def _average_views(
    views: Sequence[Aligned], chunk: slice, stimuli: Stimuli, subjects: bool
) -> tuple[Influence, dict[str, np.ndarray]]:
    results = [
        correlate(view.models[..., chunk], view.brains[..., chunk], stimuli, subjects=subjects)
        for view in views
    ]
    if len(results) == 1:
        return results[0]
    parts = zip(*(influence.parts() for influence, _ in results), strict=True)
    return Influence(*(np.mean(part, axis=0) for part in parts)), results[0][1]
