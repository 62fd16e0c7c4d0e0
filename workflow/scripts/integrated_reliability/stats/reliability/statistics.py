"""Correlate aligned arrays a few dimensions at a time, for each dimension and for pools of them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, starmap
from typing import Any

import numpy as np

from integrated_reliability.stats.reliability.correlations import YY, Counts, Influence, correlate
from integrated_reliability.stats.reliability.given import with_given
from integrated_reliability.stats.reliability.pools import PoolSums, is_clear
from integrated_reliability.stats.reliability.shared_noise import (
    Nearby,
    OrderEffects,
    without_drift,
)
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI, Stimuli
from integrated_reliability.stats.reliability.uncertainty import Estimates, summarise

# Values in a chunk: few enough to stay in the processor's cache between passes.
_CHUNK = 300_000


@dataclass(frozen=True)
class Aligned:
    """Model and brain instances, each (instances, stimuli, dimensions); NaN where missing.

    `nearby` is there if the brain's instances are trials that may drift, and `reliability`,
    which is (dimensions,), if the one instance is an average whose reliability is known.
    """

    models: np.ndarray
    brains: np.ndarray
    nearby: Nearby | None = None
    reliability: np.ndarray | None = None


@dataclass(frozen=True)
class Statistics:
    """The correlations of some dimensions, and of pools of them.

    Attributes:
        estimates: a row for each dimension.
        counts: likewise.
        order: likewise.
        clear: (dimensions,) whether a dimension's reliabilities are clearly positive.
        usable: (dimensions,) whether a dimension has every correlation that it could have.
        pools: for each pool that has members, their positions.
        sums: for each of those, over its usable dimensions.
        stimuli: the folds and clusters that they were measured on.
    """

    estimates: Estimates
    counts: Counts
    order: OrderEffects
    clear: np.ndarray
    usable: np.ndarray
    pools: Mapping[Any, np.ndarray]
    sums: Mapping[Any, PoolSums]
    stimuli: Stimuli

    @classmethod
    def of(
        cls,
        influence: Influence,
        counts: Counts,
        expected: np.ndarray,
        pools: Mapping[Any, np.ndarray],
        stimuli: Stimuli,
        order: OrderEffects | None = None,
    ) -> "Statistics":
        """Reduce the influences of any measure of similarity.

        `expected` is (3,): whether there are the instances for r_xx, r_xy and r_yy.
        """
        usable = np.isfinite(influence.values[:, expected]).all(axis=1)
        members = np.zeros((len(pools), len(usable)), bool)
        for row, own in zip(members, pools.values(), strict=True):
            row[own] = True
        sums = PoolSums.of(influence, members & usable)
        return cls(
            summarise(influence, len(stimuli.fold_sizes)),
            counts,
            order or OrderEffects.none(influence.values[:, YY]),
            is_clear(influence),
            usable,
            dict(zip(pools, map(np.flatnonzero, members), strict=True)),
            {name: sums.select(position) for position, name in enumerate(pools)},
            stimuli,
        )

    @classmethod
    def concatenate(cls, runs: "Iterable[Statistics]") -> "Statistics":
        """Join consecutive runs of dimensions. Only one run's sums are held at a time."""
        kept, start = [], 0
        sums: dict[Hashable, PoolSums] = {}
        members: dict[Hashable, list[np.ndarray]] = {}
        for run in runs:
            kept.append(replace(run, sums={}))
            for name, own in run.sums.items():
                sums[name] = sums[name] + own if name in sums else own
                members.setdefault(name, []).append(start + run.pools[name])
            start += len(run.usable)
        return cls(
            Estimates.concatenate([run.estimates for run in kept]),
            Counts.concatenate([run.counts for run in kept]),
            OrderEffects.concatenate([run.order for run in kept]),
            np.concatenate([run.clear for run in kept]),
            np.concatenate([run.usable for run in kept]),
            {name: np.concatenate(parts) for name, parts in members.items()},
            sums,
            kept[0].stimuli,
        )

    def only(self, pool: Hashable, renamed: str) -> "Statistics":
        """Keep one pool and its dimensions."""
        inside = self.pools[pool]
        return Statistics(
            self.estimates.rows(inside),
            self.counts.rows(inside),
            self.order.rows(inside),
            self.clear[inside],
            self.usable[inside],
            {renamed: np.arange(len(inside))},
            {renamed: self.sums[pool]},
            self.stimuli,
        )

    def doubting_drift(self, share: float) -> "Statistics":
        """Record that this share of each r_yy may be owed to the order of the trials."""
        possible = share * self.order.r_yy_measured
        return replace(self, order=replace(self.order, drift_possible=possible))

    def pool_means(self) -> Influence:
        """Give a row for each pool."""
        return Influence.concatenate([self.sums[name].mean(0) for name in self.pools])


def correlate_dimensions(
    views: Sequence[Aligned],
    stimuli: Stimuli,
    pools: Mapping[Any, np.ndarray],
    *,
    subjects: bool = False,
) -> Statistics:
    """Find r_xx, r_xy and r_yy of aligned arrays.

    Args:
        views: arrays whose statistics are averaged by dimension, such as one for each reference.
        stimuli: the folds and clusters of the stimulus axis.
        pools: for each pool's name, its members' rising positions, or a mask of them.
        subjects: whether brain instances are subjects rather than trials.
    """
    seeds, length, dimensions = views[0].models.shape
    step = max(1, _CHUNK // (length * max(seeds, len(views[0].brains))))
    has_r_yy = _has_pair(views[0].brains, stimuli) or views[0].reliability is not None
    expected = np.array([_has_pair(views[0].models, stimuli), True, has_r_yy])

    def correlate_chunk(start: int, members: Mapping[Any, np.ndarray]) -> Statistics:
        chunk = slice(start, start + step)
        influence, counts, order = _average_views(views, chunk, stimuli, subjects)
        return Statistics.of(influence, counts, expected, members, stimuli, order)

    return Statistics.concatenate(
        starmap(correlate_chunk, in_runs(pools, dimensions, step).items())
    )


def in_runs(
    pools: Mapping[Any, np.ndarray], dimensions: int, step: int
) -> dict[int, dict[Any, np.ndarray]]:
    """Give each run of `step` dimensions, by its start, the pools' members counted from there."""
    runs: dict[int, dict[Any, np.ndarray]] = {start: {} for start in range(0, dimensions, step)}
    positions = np.arange(dimensions)
    for name, members in pools.items():
        own = positions[members]
        starts, first = np.unique(own - own % step, return_index=True)
        for start, part in zip(starts.tolist(), np.split(own, first[1:]), strict=False):
            runs[start][name] = part - start
    return runs


def _has_pair(instances: np.ndarray, stimuli: Stimuli) -> bool:
    """Whether some fold has enough stimuli of two instances. A reference seed has none."""
    for fold in stimuli.folds:
        # One at a time, since the first two mostly settle it.
        enough = (((~np.isnan(one[fold])).sum(axis=0) >= FEWEST_STIMULI).any() for one in instances)
        if 2 in accumulate(map(int, enough)):
            return True
    return False


def _average_views(
    views: Sequence[Aligned], chunk: slice, stimuli: Stimuli, subjects: bool
) -> tuple[Influence, Counts, OrderEffects]:
    results = []
    for view in views:
        models, brains = view.models[..., chunk], view.brains[..., chunk]
        influence, counts = correlate(models, brains, stimuli, subjects=subjects)
        if view.reliability is not None:
            influence = with_given(influence, brains, view.reliability[chunk], stimuli)
        order = OrderEffects.none(influence.values[:, YY])
        if view.nearby:
            influence, order = without_drift(influence, brains, view.nearby.columns(chunk), stimuli)
        results.append((influence, counts, order))
    if len(results) == 1:
        return results[0]
    parts = zip(*(influence.parts() for influence, _, _ in results), strict=True)
    order = OrderEffects(*np.mean([order.parts() for _, _, order in results], axis=0))
    return Influence(*(np.mean(part, axis=0) for part in parts)), results[0][1], order
