"""A subject's trials, arranged by stimulus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from integrated_reliability.stats.blocks import as_index
from integrated_reliability.stats.design.drift import Drift, predecessors, screen
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.reliability.shared_noise import Nearby
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI

# Trials times channels that are compared with their neighbours at once.
_BLOCK = 4_000_000
# Values that stay in the processor's cache between passes.
_CACHED = 65_000


@dataclass(frozen=True)
class TrialMeans:
    """Each stimulus's mean response, all (stimuli, dimensions).

    Attributes:
        values: NaN where there is no trial.
        counts: the number of trials.
        scatter: the sum of the trials' squared deviations from their mean.
        drift: an unbiased estimate of the noise variance that the repeats share, and that `scatter`
            therefore misses. It has no rows unless drift is removed.
    """

    values: np.ndarray
    counts: np.ndarray
    scatter: np.ndarray
    drift: np.ndarray

    @classmethod
    def of(cls, trials: np.ndarray) -> "TrialMeans":
        """Summarise (repeats, stimuli, dimensions) trials, with NaN for those that are missing."""
        counts = (~np.isnan(trials)).sum(axis=0, dtype=np.float32)
        values = np.nansum(trials, axis=0) / np.where(counts > 0, counts, np.nan)
        return cls(values, counts, np.nansum(np.square(trials - values), axis=0), values[:0])

    def with_drift(
        self, trials: np.ndarray, nearby: np.ndarray, weights: np.ndarray
    ) -> "TrialMeans":
        """Add the covariance of `trials` with `nearby` ones; see `Nearby` for the shapes."""
        return replace(self, drift=_shared_with(trials, nearby, weights))

    @classmethod
    def side_by_side(cls, parts: "Sequence[TrialMeans]") -> "TrialMeans":
        """Join the dimensions of several."""
        return cls(*map(np.hstack, zip(*(vars(part).values() for part in parts), strict=True)))

    def columns(self, which: np.ndarray | slice) -> "TrialMeans":
        """Select dimensions."""
        return TrialMeans(*(part[:, which] for part in vars(self).values()))

    def by_showings(self, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Sum each stimulus's mean squared trial about the `centre`, over weighted dimensions.

        Returns:
            (shown once or more often, the sums or their numbers of terms, stimuli).
        """
        squares = (np.square(self.values - centre) + self.scatter / self.counts) * weights
        sides = self.counts == 1, self.counts > 1
        return np.array([[np.where(own, squares, 0).sum(axis=1), own.sum(axis=1)] for own in sides])


def _shared_with(trials: np.ndarray, nearby: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give the (stimuli, dimensions) mean products of centred trials and their neighbours."""
    weights = weights[..., None] * ~np.isnan(trials + nearby)
    products = weights / np.maximum(weights.sum(axis=0), 1e-30)
    for side in map(np.nan_to_num, (trials, nearby)):
        total = np.maximum(weights.sum(axis=(0, 1)), 1e-30)
        centre = (weights * side).sum(axis=(0, 1), dtype=float) / total
        products *= side - centre.astype(np.float32)
    return products.sum(axis=0)


def repeat_rows(values: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Give `Trials.rows` for (trials, channels) `values`, and each trial's stimulus, or -1."""
    # A trial with no value at all is no repeat.
    recorded = np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=1)) & (shown >= 0))
    order = recorded[np.argsort(shown[recorded], kind="stable")]
    repeats = np.arange(len(order)) - np.searchsorted(shown[order], shown[order])
    rows = np.full((repeats.max(initial=0) + 1, shown.max() + 1), -1)
    rows[repeats, shown[order]] = order
    return rows


def scaling_exponents(averages: np.ndarray) -> np.ndarray:
    """Give the power of two that brings each column near 1, so that float32 can square it."""
    largest = np.fmax(np.fmax.reduce(averages), -np.fmin.reduce(averages))
    # Beyond this range the power of two would itself be no float32.
    return np.clip(-np.frexp(largest)[1], -126, 126)


@dataclass(frozen=True)
class Trials:
    """Access by stimulus to (trials, channels) `values`.

    Attributes:
        rows: (repeats, stimuli) the trial of each stimulus's first, second... showing, or -1.
        may_be_in_time: False if the order of the trials is known to mean nothing.
        remove_drift: whether the user set `drift: remove`.
    """

    values: np.ndarray
    rows: np.ndarray
    split: Split
    may_be_in_time: bool = True
    remove_drift: bool = False

    @cached_property
    def drift(self) -> Drift:
        """What the order of the trials may do to r_yy."""
        if not self.may_be_in_time:
            return Drift()
        return screen(self.values, self.rows, remove=self.remove_drift)

    @property
    def first_predecessors(self) -> np.ndarray:
        """(stimuli,) the stimulus shown before each one's first trial; -1 if unknown."""
        return predecessors(self.rows)[0] if self.may_be_in_time else np.full_like(self.rows[0], -1)

    def nearby(self, stimuli: np.ndarray, channels: np.ndarray) -> np.ndarray | None:
        """Give the neighbours of the trials that `single` gives; None if nothing drifts."""
        if not self.drift.neighbours:
            return None
        rows = self.rows[: self.scored_repeats, stimuli]
        return self.drift.neighbours.responses(self.values, rows, channels)

    def as_nearby(self, values: np.ndarray | None) -> Nearby | None:
        """Describe the test stimuli's `nearby`, or a projection of them, to the estimator."""
        if values is None or not self.drift.neighbours:
            return None
        weights = self.drift.neighbours.weights(self.rows[: self.scored_repeats, self.split.tested])
        return Nearby(values, weights, self.drift.is_certain, self.drift.carried)

    @cached_property
    def scored_repeats(self) -> int:
        """Count the repeats that hold enough test stimuli to be instances."""
        return max(1, int(((self.rows[:, self.split.tested] >= 0).sum(1) >= FEWEST_STIMULI).sum()))

    def gather(self, rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Copy trials as float32 (*rows.shape, channels), with NaN for the row -1."""
        columns = as_index(channels)
        values = self.values[rows if isinstance(columns, slice) else rows[..., None], columns]
        values = values.astype(np.float32, copy=False)
        values[rows < 0] = np.nan
        return values

    def single(self, stimuli: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Give (repeats, stimuli, channels), with NaN where a stimulus has no such repeat."""
        return self.gather(self.rows[: self.scored_repeats, stimuli], channels)

    def _runs(self, channels: np.ndarray) -> Iterator[tuple[slice, Iterator[np.ndarray]]]:
        """Yield a few stimuli at a time, with each of their repeats as (stimuli, channels)."""
        step = max(1, _CACHED // max(len(channels), 1))
        for start in range(0, self.rows.shape[1], step):
            run = slice(start, start + step)
            yield run, (self.gather(own, channels) for own in self.rows[:, run] if own.max() >= 0)

    def averaged(self, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the (stimuli, channels) means, with NaN for none, and the numbers of trials."""
        averages = np.zeros((self.rows.shape[1], len(channels)), np.float32)
        counts = np.zeros(averages.shape, np.min_scalar_type(len(self.rows)))
        for run, repeats in self._runs(channels):
            mean, count = averages[run], counts[run]
            for step in repeats:
                missing = np.isnan(step)
                count += ~missing
                # A running mean, which leaves a constant channel exactly constant.
                step -= mean
                step[missing] = 0
                mean += step / np.maximum(count, 1).astype(np.float32)
            mean[count == 0] = np.nan
        return averages, counts

    def means(self, channels: np.ndarray) -> TrialMeans:
        """Summarise channels, each scaled by its `scaling_exponents`."""
        averages, counts = self.averaged(channels)
        exponents = scaling_exponents(averages)
        factors = np.ldexp(np.float32(1), exponents)
        averages *= factors
        scatter = np.zeros_like(averages)
        for run, repeats in self._runs(channels):
            for deviations in repeats:
                deviations *= factors
                deviations -= averages[run]
                scatter[run] += np.fmax(np.square(deviations, out=deviations), 0, out=deviations)
        return TrialMeans(averages, counts, scatter, self._shared(channels, exponents))

    def _shared(self, channels: np.ndarray, exponents: np.ndarray) -> np.ndarray:
        """Give `TrialMeans.drift` for channels that are scaled by these powers of two."""
        neighbours = self.drift.neighbours
        if not neighbours or not self.drift.is_certain:
            return np.empty((0, len(channels)), np.float32)
        weights, parts = neighbours.weights(self.rows), []
        step = max(1, _BLOCK // self.rows.size)
        for block in (slice(start, start + step) for start in range(0, len(channels), step)):
            own = self.values[self.rows[..., None], channels[block]].astype(np.float32)
            nearby = neighbours.responses(self.values, self.rows, channels[block])
            own, nearby = (np.ldexp(part, exponents[block]) for part in (own, nearby))
            parts.append(_shared_with(own, nearby, weights))
        return np.hstack(parts)


def filled(averages: np.ndarray) -> np.ndarray:
    """Put each channel's mean where (stimuli, channels) `averages` lack a value."""
    missing = np.isnan(averages)
    if not missing.any():
        return averages
    present = np.maximum((~missing).sum(axis=0), 1)
    means = np.nansum(averages, axis=0, dtype=np.float64) / present
    return np.where(missing, means.astype(averages.dtype), averages)
