"""The z-scores that a score was made of, cut to a size that can be kept for every layer.

Two models are scored apart, so their correlation with each other has to come from these. A column
is a channel or, in a geometry, another stimulus. All stimuli are kept, and a sample of the columns.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from integrated_reliability.stats.geometry.agreement import Side
from integrated_reliability.stats.geometry.measures import ScoredCells
from integrated_reliability.stats.reliability.standardise import Stimuli, standardise

# Values that are kept of one seed's layer in one region, of two bytes each.
_VALUES = 400_000
_FEWEST_COLUMNS = 16
# A geometry's error comes from its stimuli, so more cells for each would add next to nothing.
_MOST_PARTNERS = 320


@dataclass(frozen=True)
class BrainSketch:
    """The brain's side, which is the same for all models.

    Attributes:
        mean: (columns, stimuli) the mean z-score of the instances; 0 where there is none.
        counts: (columns, stimuli) their number.
        r_yy: (columns,) of each channel. In a geometry it is empty.
        trials: (repeats, stimuli) the mean of the channels, or NaN. In a geometry it is empty.
        names: (stimuli,) text.
        clusters: (stimuli,) the label of each one's cluster.
        left_out: () the share of the region's channels that is not here.
    """

    mean: np.ndarray
    counts: np.ndarray
    r_yy: np.ndarray
    trials: np.ndarray
    names: np.ndarray
    clusters: np.ndarray
    left_out: np.ndarray

    @property
    def is_geometry(self) -> bool:
        """Whether the columns are other stimuli."""
        return not self.r_yy.size

    @classmethod
    def of_channels(
        cls, trials: np.ndarray, r_yy: np.ndarray, stimuli: Stimuli, names: list[str], among: int
    ) -> "BrainSketch":
        """Summarise (repeats, stimuli, channels) `trials`, of some `among` a region's channels."""
        scores, mask = standardise(trials, stimuli)
        counts, channels = mask.sum(axis=1), mask.sum(axis=0)
        return cls(
            (scores.sum(axis=1) / np.maximum(counts, 1)).astype(np.float16),
            counts.astype(np.min_scalar_type(len(trials))),
            r_yy,
            scores.sum(axis=0) / np.where(channels > 0, channels, np.nan),
            np.array(names, object),
            np.array(stimuli.clusters, object),
            np.array(1 - len(r_yy) / among),
        )

    @classmethod
    def of_cells(cls, brains: Side, stimuli: Stimuli) -> "BrainSketch":
        """Summarise the matrices of a brain's instances."""
        counts, clusters = _sampled(brains.count), np.array(stimuli.clusters, object)
        mean = (_sampled(brains.total) / np.maximum(counts, 1)).astype(np.float16)
        return cls(
            mean, counts, np.empty(0), np.empty((0, 0)), clusters[:0], clusters, np.zeros(())
        )


@dataclass(frozen=True)
class Sketch:
    """One layer against one region.

    Attributes:
        seeds: (seeds, columns, stimuli) z-scores in float16, of the seeds that differ in it.
        distinct: (all seeds,) which seeds these are.
    """

    seeds: np.ndarray
    distinct: np.ndarray
    brain: BrainSketch


def sampled_channels(channels: np.ndarray, values: int, time: float | None) -> np.ndarray:
    """Draw those of a region's `channels` that are kept, if each has this many `values`.

    Each bin of time has its own draw. A smaller sample is the start of a larger one.
    """
    rng = np.random.default_rng(round(abs(time or 0)))
    return rng.permutation(channels)[: max(_FEWEST_COLUMNS, _VALUES // values)]


def sketched_predictions(predictions: np.ndarray, brain: BrainSketch, of: Stimuli) -> np.ndarray:
    """Give `Sketch.seeds` of (seeds, stimuli, channels), scaled on what each channel was shown."""
    if not brain.counts.all():
        predictions = np.where(brain.counts.T > 0, predictions, np.nan)
    return standardise(predictions, of)[0].swapaxes(0, 1).astype(np.float16, order="C")


@lru_cache(1)
def _cells(count: int) -> np.ndarray:
    """Deal stimuli into random sets, and index each one's cells with the others of its set."""
    sets = -(-count // int(np.clip(_VALUES // count, _FEWEST_COLUMNS, _MOST_PARTNERS)))
    # A smaller set is filled up with the diagonal, which never counts.
    partners = np.tile(np.arange(count), (-(-count // sets), 1))
    for members in np.array_split(np.random.default_rng(0).permutation(count), sets):
        partners[: len(members), members] = np.sort(members)[:, None]
    return partners * count + np.arange(count)


def _sampled(matrix: np.ndarray) -> np.ndarray:
    """Cut (stimuli, stimuli) to (columns, stimuli). Each cell is there for both of its stimuli."""
    return matrix.take(_cells(len(matrix)))


def sketched_cells(matrix: ScoredCells) -> np.ndarray:
    """Give one of `Sketch.seeds` in a geometry."""
    return _sampled(matrix.scores).astype(np.float16)
