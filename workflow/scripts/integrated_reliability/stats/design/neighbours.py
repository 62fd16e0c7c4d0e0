"""For each pair of repeats, a pair of trials of different stimuli that lie as close in time.

Such a pair shares the repeats' slow noise, and not their signal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

# With more repeats than this, each trial is paired with a sample of the others.
_MOST_PARTNERS = 16
# A pair's lag may change by one part in so many; it is lengthened as often as it is shortened.
_STRETCH = 8


def _repeat_pairs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List ordered pairs of trials of one stimulus, and how many pairs each stands for."""
    repeat, stimulus = np.nonzero(rows >= 0)
    others = (rows >= 0).sum(axis=0)[stimulus] - 1
    taken = np.minimum(others, _MOST_PARTNERS)
    own, turn = np.nonzero(np.arange(_MOST_PARTNERS) < taken[:, None])
    repeat, stimulus, others, weight = (
        repeat[own],
        stimulus[own],
        others[own],
        others[own] / taken[own],
    )
    offset = 1 + ((turn + np.random.default_rng(0).random(len(own))) * weight).astype(int)
    return rows[repeat, stimulus], rows[(repeat + offset) % (others + 1), stimulus], weight


@dataclass(frozen=True)
class Neighbours:
    """The trials that stand in for each trial's repeats.

    Attributes:
        pairs: (trials, trials) how many pairs of repeats a trial and a neighbour stand for.
    """

    pairs: sparse.csr_array

    @classmethod
    def find(cls, rows: np.ndarray, trials: int) -> Self:
        """Move each pair of the (repeats, stimuli) `rows` until one end is on another stimulus.

        A pair in a run of repeats slides along whole, which keeps its lag. Else one end moves, by
        enough to pass similar stimuli in a sorted list, and too little to leave most blocks.
        Moves are all forward, so that no product of two trials counts for both of their stimuli.
        """
        shown = np.full(trials, -1)
        shown[rows[rows >= 0]] = np.nonzero(rows >= 0)[1]
        first, second, weight = _repeat_pairs(rows)
        is_followed_by_other = np.diff(shown, append=-1) != 0
        found = [(weight[:0], first[:0], second[:0])]
        for attempt in range(2 * _STRETCH + len(rows)):
            lag = np.abs(second - first)
            step = np.maximum(lag // (2 * _STRETCH), 1) + attempt
            slides = _STRETCH * step > lag
            if attempt == 0:
                # Between other stimuli, one step changes the lag as little as it can be changed.
                slides &= ~(is_followed_by_other[first] & is_followed_by_other[second])
            first, second = np.where(slides & (second < first), (second, first), (first, second))
            own, other = first + slides * step, second + step
            at_own, at_other = shown.take(own, mode="clip"), shown.take(other, mode="clip")
            inside = other < trials
            fits = inside & (at_own == shown[first]) & (at_other != at_own) & (at_other >= 0)
            found.append((weight[fits], own[fits], other[fits]))
            first, second, weight = (part[inside & ~fits] for part in (first, second, weight))
        weight, own, other = map(np.concatenate, zip(*found, strict=True))
        return cls(sparse.csr_array((weight, (own, other)), (trials, trials), np.float32))

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """Count the pairs that each of the trials `rows` is in; 0 for the row -1."""
        return np.where(rows >= 0, self.pairs.sum(axis=1)[rows], 0)

    def responses(self, values: np.ndarray, rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Average the neighbours of the trials `rows`, to (*rows.shape, channels); NaN for none."""
        pairs = self.pairs[rows[rows >= 0]]
        used = np.unique(pairs.indices)
        pairs, theirs = pairs[:, used], values[np.ix_(used, channels)].astype(np.float32)
        present = ~np.isnan(theirs)
        theirs[~present] = 0
        counts = pairs @ present.astype(np.float32)
        means = np.full((*rows.shape, len(channels)), np.nan, np.float32)
        means[rows >= 0] = pairs @ theirs / np.where(counts > 0, counts, np.nan)
        return means
