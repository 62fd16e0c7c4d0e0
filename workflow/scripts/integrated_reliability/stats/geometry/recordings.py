"""A region's recordings as matrices: one for each repeat, and one for their mean."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from integrated_reliability.stats.blocks import evenly
from integrated_reliability.stats.design.trials import Trials
from integrated_reliability.stats.fit.gram import InnerProducts
from integrated_reliability.stats.geometry.measures import Measure, ScoredCells, row_blocks
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI

# Channels that are converted to float64 at once.
_CHANNEL_BLOCK = 256
# Halves of the channels are compared on this many stimuli at most, for this many random halvings.
_HALVED_STIMULI, _HALVINGS = 400, 8
# Noise within runs is sought in this many repeats and stimuli at most.
_PAIRED_REPEATS, _PAIRED_STIMULI = 4, 600
# Standard errors from which it counts.
_CREDIBLE = 3


@dataclass(frozen=True)
class Recordings:
    """One region of a subject. Each channel is z-scored over all trials, so its unit is gone.

    Attributes:
        region: the positions of its channels.
    """

    trials: Trials
    region: np.ndarray
    measure: Measure

    @cached_property
    def _scales(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The channels that vary, their means and their standard deviations."""
        values, channels = self.trials.values, self.region
        found = []
        for block in np.array_split(channels, 1 + len(channels) // _CHANNEL_BLOCK):
            own = values[:, block].astype(np.float64)
            varies = np.fmax.reduce(own) > np.fmin.reduce(own)
            own = own[:, varies]
            found.append((block[varies], np.nanmean(own, axis=0), np.nanstd(own, axis=0)))
        kept, means, spreads = map(np.concatenate, zip(*found, strict=True))
        return kept, means.astype(np.float32), spreads.astype(np.float32)

    @property
    def channels(self) -> int:
        """Count the channels that vary."""
        return len(self._scales[0])

    @cached_property
    def _repeats(self) -> np.ndarray:
        """(repeats, stimuli) the trials of the repeats that have enough stimuli; -1 for none."""
        rows = self.trials.rows
        return rows[(rows >= 0).sum(axis=1) >= FEWEST_STIMULI]

    def _scores(self, trials: np.ndarray) -> np.ndarray:
        """Give (trials, channels) z-scores, with NaN where missing."""
        channels, means, spreads = self._scales
        values = self.trials.values[np.ix_(trials, channels)]
        values -= means
        values /= spreads
        return values

    def _mean(self, repeats: np.ndarray) -> np.ndarray:
        """Average (repeats, stimuli) trials to (stimuli, channels); NaN where there is none."""
        total, counts = np.zeros((2, repeats.shape[1], self.channels), np.float32)
        for trials in repeats:
            scores = self._scores(trials[trials >= 0])
            counts[trials >= 0] += ~np.isnan(scores)
            total[trials >= 0] += np.nan_to_num(scores, copy=False)
        total[counts == 0] = np.nan
        total /= np.maximum(counts, 1, out=counts)
        return total

    def _cells(self, scores: np.ndarray) -> np.ndarray:
        """Measure (stimuli, channels) z-scores, each pair of stimuli on the channels it has."""
        missing = np.isnan(scores)
        present = None
        if missing.any():
            scores, present = np.nan_to_num(scores), (~missing).astype(np.float32)
        # Z-scores have no mean pattern to keep apart.
        means = scores.mean(axis=1, dtype=np.float64)
        products = InnerProducts(scores @ scores.T, 0 * means, 0.0, means, scores.shape[1])
        if present is not None:
            for rows in row_blocks(len(scores), 2**22):
                shared = present[rows] @ present.T
                products.gram[rows] *= scores.shape[1] / np.where(shared > 0, shared, np.nan)
        return self.measure.cells(products)

    def _matrix(self, scores: np.ndarray, stimuli: np.ndarray) -> ScoredCells:
        clusters = self.trials.split.cluster_numbers[stimuli]
        return self.measure.standardise(self._cells(scores), stimuli, clusters)

    def _repeat(self, number: int) -> ScoredCells:
        stimuli = np.flatnonzero(self._repeats[number] >= 0)
        return self._matrix(self._scores(self._repeats[number, stimuli]), stimuli)

    @property
    def makers(self) -> list[Callable[[], ScoredCells]]:
        """What makes each repeat's matrix."""
        return [partial(self._repeat, at) for at in range(len(self._repeats)) if self.channels]

    def patterns(self, number: int) -> np.ndarray:
        """Give one repeat's (own stimuli, channels) z-scores, with 0 where missing."""
        trials = self._repeats[number]
        return np.nan_to_num(self._scores(trials[trials >= 0]), copy=False)

    def mean_cells(self, stimuli: np.ndarray) -> np.ndarray:
        """Give the (stimuli, stimuli) cells of the trial-averaged responses; NaN where unknown."""
        return self._cells(self._mean(self.trials.rows[:, stimuli]))

    @property
    def predecessors(self) -> np.ndarray:
        """(stimuli,) the stimulus that was shown before each one's first trial, or -1."""
        return self.trials.first_predecessors

    @cached_property
    def shared_noise(self) -> float:
        """The share of r_yy that may be noise which the repeats have in common."""
        return max(self.trials.drift.geometry_share, self._run_share())

    def _run_share(self) -> float:
        """Give the share of r_yy that is noise which the trials of a run have in common.

        That noise makes two stimuli alike within a repeat. If the same stimuli go together in the
        next repeat, the two matrices agree on it. Products of one repeat's patterns with the
        other's are free of it, so the share is how much less those agree with their own transpose.
        It is 0 unless that is credible.
        """
        clusters = self.trials.split.cluster_numbers
        within, across = np.zeros((2, len(clusters)))
        for pair in pairwise(self._repeats[:_PAIRED_REPEATS]):
            stimuli = np.flatnonzero((np.array(pair) >= 0).all(axis=0))
            stimuli = stimuli[evenly(len(stimuli), _PAIRED_STIMULI)]
            one, other = (np.nan_to_num(self._scores(trials[stimuli])) for trials in pair)
            # On the channels that both have, or different channels would pass for such noise.
            one, other = one * (other != 0), other * (one != 0)
            one, other = one - one.mean(axis=0), other - other.mean(axis=0)
            apart, crossed = clusters[stimuli, None] != clusters[stimuli], one @ other.T
            within[stimuli] += np.vecdot(one @ one.T * apart, other @ other.T)
            across[stimuli] += np.vecdot(crossed * apart, crossed.T)
        excess = (within - across)[within != 0]
        if not excess.size or excess.sum() <= _CREDIBLE * 2 * excess.std() * np.sqrt(excess.size):
            return 0.0
        return float(excess.sum() / max(within.sum(), excess.sum()))

    @cached_property
    def channel_ceiling(self) -> float:
        """The corrected score, against these channels, of a model with the whole region's geometry.

        Odd and even repeats agree less on different halves of the channels than on the same half.
        With q the ratio of the two, Spearman and Brown's formula gives sqrt(2 q / (1 + q)).
        """
        stimuli = np.flatnonzero((self._repeats >= 0).sum(axis=0) > 1)
        if self.channels < 2 or not len(stimuli):
            return 0.0
        stimuli = stimuli[evenly(len(stimuli), _HALVED_STIMULI)]
        odd, even = (self._mean(self._repeats[first::2, stimuli]) for first in range(2))
        rng, products = np.random.default_rng(0), np.zeros((2, 2))
        unranked = replace(self, measure=Measure(self.measure.kind))
        for _ in range(_HALVINGS):
            halves = np.array_split(rng.permutation(self.channels), 2)
            first, second = (
                np.array([unranked._matrix(mean[:, own], stimuli).scores.ravel() for own in halves])
                for mean in (odd, even)
            )
            products += first @ second.T
        same = np.trace(products)
        ratio = np.clip((products.sum() - same) / same, 0, 1) if same > 0 else 0
        return float(np.sqrt(2 * ratio / (1 + ratio)))
