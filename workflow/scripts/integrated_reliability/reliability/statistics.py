"""Correlate aligned arrays a few dimensions at a time, for each dimension and for pools of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from integrated_reliability.reliability.correlations import YY, Influence, correlate
from integrated_reliability.reliability.pools import PoolSums, is_clear
from integrated_reliability.reliability.shared_noise import DRIFT_COLUMNS, Nearby, without_drift
from integrated_reliability.reliability.standardise import Stimuli
from integrated_reliability.reliability.uncertainty import Estimates, summarise

# Values in a chunk: few enough to stay in the processor's cache between passes.
_CHUNK = 300_000


@dataclass(frozen=True)
class Aligned:
    """Model and brain instances, each (instances, stimuli, dimensions); NaN where missing.

    `nearby` is there if the brain's instances are trials that may drift.
    """

    models: np.ndarray
    brains: np.ndarray
    nearby: Nearby | None = None


@dataclass(frozen=True)
class Statistics:
    """The correlations of some dimensions, and of pools of them.

    Attributes:
        estimates: a row for each dimension.
        notes: (dimensions,) counts of what was usable, whether its ceiling is `clear`, and
            DRIFT_COLUMNS.
        usable: (dimensions,) whether a dimension has every correlation that it could have.
        pools: for each pool's name, a (dimensions,) mask of its members.
        sums: for each pool that has members, over its usable dimensions.
        stimuli: the folds and clusters that they were measured on.
    """

    estimates: Estimates
    notes: Mapping[str, np.ndarray]
    usable: np.ndarray
    pools: Mapping[str, np.ndarray]
    sums: Mapping[str, PoolSums]
    stimuli: Stimuli

    @property
    def counts(self) -> pd.DataFrame:
        """The notes, with a row for each dimension."""
        return pd.DataFrame(self.notes)

    @classmethod
    def of(
        cls,
        influence: Influence,
        counts: Mapping[str, np.ndarray],
        expected: np.ndarray,
        pools: Mapping[str, np.ndarray],
        stimuli: Stimuli,
    ) -> "Statistics":
        """Reduce the influences of any measure of similarity.

        `counts` are as `correlate` gives them. `expected` is (3,): whether there are the
        instances for r_xx, r_xy and r_yy.
        """
        usable = np.isfinite(influence.values[:, expected]).all(axis=1)
        # A few dimensions touch only a few of an atlas's regions.
        touched = {name: inside for name, inside in pools.items() if inside.any()}
        members = np.array(list(touched.values()), bool).reshape(len(touched), len(usable))
        sums = PoolSums.of(influence, members & usable)
        steady = dict.fromkeys(DRIFT_COLUMNS, 0.0) | {"r_yy_measured": influence.values[:, YY]}
        notes = {**steady, **counts, "clear": is_clear(influence)}
        return cls(
            summarise(influence, len(stimuli.fold_sizes)),
            {name: np.broadcast_to(own, len(usable)) for name, own in notes.items()},
            usable,
            pools,
            {name: sums.select(position) for position, name in enumerate(touched)},
            stimuli,
        )

    @classmethod
    def concatenate(cls, runs: "Iterable[Statistics]") -> "Statistics":
        """Join consecutive runs of dimensions. Only one run's sums are held at a time."""
        estimates, counts, usable, pools = [], [], [], []
        sums: dict[str, PoolSums] = {}
        for run in runs:
            estimates.append(run.estimates)
            counts.append(run.notes)
            usable.append(run.usable)
            pools.append(run.pools)
            for name, own in run.sums.items():
                sums[name] = sums[name] + own if name in sums else own
        return cls(
            Estimates.concatenate(estimates),
            _joined(counts),
            np.concatenate(usable),
            _joined(pools),
            sums,
            run.stimuli,
        )

    def only(self, pool: str, renamed: str) -> "Statistics":
        """Keep one pool and its dimensions."""
        inside = self.pools[pool]
        return Statistics(
            self.estimates.rows(inside),
            {name: values[inside] for name, values in self.notes.items()},
            self.usable[inside],
            {renamed: inside[inside]},
            {renamed: self.sums[pool]},
            self.stimuli,
        )

    def doubting_drift(self, share: float) -> "Statistics":
        """Record that this share of each r_yy may be owed to the order of the trials."""
        possible = share * self.notes["r_yy_measured"]
        return replace(self, notes={**self.notes, "drift_possible": possible})

    def pool_means(self) -> Influence:
        """Give a row for each pool."""
        return Influence.concatenate([self.sums[name].mean(0) for name in self.pools])


def _joined(runs: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}


def correlate_dimensions(
    views: Sequence[Aligned],
    stimuli: Stimuli,
    pools: Mapping[str, np.ndarray],
    *,
    subjects: bool = False,
) -> Statistics:
    """Find r_xx, r_xy and r_yy of aligned arrays.

    Args:
        views: arrays whose statistics are averaged by dimension, such as one for each reference.
        stimuli: the folds and clusters of the stimulus axis.
        pools: for each pool's name, a (dimensions,) mask of its members.
        subjects: whether brain instances are subjects rather than trials.
    """
    seeds, length, dimensions = views[0].models.shape
    step = max(1, _CHUNK // (length * max(seeds, len(views[0].brains))))
    expected = np.array([_present(views[0].models) > 1, True, _present(views[0].brains) > 1])

    def correlate_chunk(chunk: slice) -> Statistics:
        influence, counts = _average_views(views, chunk, stimuli, subjects)
        members = {name: inside[chunk] for name, inside in pools.items()}
        return Statistics.of(influence, counts, expected, members, stimuli)

    return Statistics.concatenate(
        correlate_chunk(slice(start, start + step)) for start in range(0, dimensions, step)
    )


def _present(instances: np.ndarray) -> int:
    """Count the instances that are not missing altogether, as a reference seed is."""
    return sum(not (np.isnan(one[0]).all() and np.isnan(one).all()) for one in instances)


def _average_views(
    views: Sequence[Aligned], chunk: slice, stimuli: Stimuli, subjects: bool
) -> tuple[Influence, dict[str, np.ndarray]]:
    results = []
    for view in views:
        models, brains = view.models[..., chunk], view.brains[..., chunk]
        influence, counts = correlate(models, brains, stimuli, subjects=subjects)
        if view.nearby:
            nearby = view.nearby.columns(chunk)
            influence, drift = without_drift(influence, brains, nearby, stimuli)
            counts |= drift
        results.append((influence, counts))
    if len(results) == 1:
        return results[0]
    parts = zip(*(influence.parts() for influence, _ in results), strict=True)
    for name in counts.keys() & DRIFT_COLUMNS:
        results[0][1][name] = np.mean([own[name] for _, own in results], axis=0)
    return Influence(*(np.mean(part, axis=0) for part in parts)), results[0][1]
