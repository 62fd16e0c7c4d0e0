"""The outcome of an analysis, before any verdict."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.analysis.control import Control
from integrated_reliability.stats.asymptote.powers import PooledPowers, Powers
from integrated_reliability.stats.inference.sketches import Sketch
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import Estimates

ALL_RANKS, ALL_LAYERS, ALL_SUBJECTS = "all", "all layers", "all subjects"
# The layer that `joint: true` adds. It has no depth.
JOINT = "joint"
COUNTS = ["n_stimuli", "n_models", "n_brains", "repeats"]
Arrays = Mapping[str, np.ndarray]
# A region, and the time of one bin. Without a time axis, the time is None.
Site = tuple[str, float | None]


class Key(NamedTuple):
    """What was compared with what. `time` is a bin's, in ms, or None."""

    subject: str
    region: str
    population: str
    layer: str
    basis: str
    replicates: str
    time: float | None = None


@dataclass(frozen=True)
class Pools:
    """Means over dimensions: all of them first, then any bins of ranks.

    Attributes:
        rows: for each pool, its `ranks`, counts and control.
        influence: a row for each pool.
        clusters: the labels along the influence's last axis.
        method: that of the control.
        features: says what the layer's units are.
        images: the number of images that the subject saw; NaN if it was not stored.
        powers: for each pool, those behind its asymptotes, if it has any.
        window: names the bins that were averaged, if any were. The key then has no time.
    """

    key: Key
    rows: pd.DataFrame
    influence: Influence
    clusters: list[str]
    folds: int
    synthetic: bool
    method: str
    features: str
    images: float
    powers: list[PooledPowers | None]
    window: str = ""

    @property
    def labels(self) -> dict[str, Any]:
        """The key as a table's cells."""
        return self.key._asdict() | {"time": np.nan if self.key.time is None else self.key.time}

    @property
    def asymptotes(self) -> Powers:
        """The powers with their covariances, as a row for each pool."""
        return Powers.concatenate([one.powers if one else Powers.unknown(1) for one in self.powers])


@dataclass(frozen=True)
class LayerScores:
    """One layer against one site. All but `pools` have a row for each dimension.

    Attributes:
        dimensions: their names and counts.
        estimates: their correlations and covariances.
        control: what a right model would score.
        powers: those behind their asymptotes.
        sketch: see `Measurement`. Stored ones are read by `store.sketch_readers` alone.
    """

    dimensions: pd.DataFrame
    estimates: Estimates
    control: Control
    pools: Pools
    powers: Powers
    sketch: Sketch | None = None


def by_layer(scores: Iterable[LayerScores]) -> Iterator[list[LayerScores]]:
    """Collect the consecutive scores of one layer: those of all its regions and bins."""
    layers = groupby(scores, lambda one: one.pools.key._replace(region="", time=None))
    return (list(sites) for _, sites in layers)


def one_pool(count: int) -> dict[str, np.ndarray]:
    """Pool all of `count` dimensions, and nothing else."""
    return {ALL_RANKS: np.ones(count, bool)}


def rank_bins(count: int) -> dict[str, np.ndarray]:
    """Pool all of `count` PCs, and then the ranks 1, 2-3, 4-7 and so on."""
    ranks, pools = np.arange(1, count + 1), one_pool(count)
    for power in range(count.bit_length()):
        first, last = 2**power, min(2 ** (power + 1) - 1, count)
        pools[str(first) if first == last else f"{first}-{last}"] = (ranks >= first) & (
            ranks <= last
        )
    return pools


def rank_names(count: int) -> list[str]:
    """Name PCs by their rank, from 1."""
    return [str(rank + 1) for rank in range(count)]


@dataclass(frozen=True)
class SubjectSummary:
    """One subject's `Measurement.summary` by site and layer, and its `Inputs.test_pictures`."""

    pictures: list[str]
    arrays: dict[tuple[Site, str], Arrays]
