"""A subject's trials, arranged by image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from integrated_reliability.alignment.drift import Drift, screen
from integrated_reliability.alignment.split import Split
from integrated_reliability.reliability.shared_noise import Nearby
from integrated_reliability.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.responses import Responses

# Trials times channels that are compared with their neighbours at once.
_BLOCK = 4_000_000


@dataclass(frozen=True)
class TrialMeans:
    """Each image's mean response, all (images, dimensions).

    Attributes:
        values: NaN where there is no trial.
        counts: the number of trials.
        scatter: the sum of the trials' squared deviations from their mean.
        drift: an unbiased estimate of the noise variance that the repeats share, and that `scatter`
            therefore misses. It has no rows unless the subject drifts.
    """

    values: np.ndarray
    counts: np.ndarray
    scatter: np.ndarray
    drift: np.ndarray

    @classmethod
    def of(cls, trials: np.ndarray) -> "TrialMeans":
        """Summarise (repeats, images, dimensions) trials, with NaN for those that are missing."""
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


def _shared_with(trials: np.ndarray, nearby: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each image's mean product of centred trials and neighbours, as (images, dimensions)."""
    weights = weights[..., None] * ~np.isnan(trials + nearby)
    products = weights / np.maximum(weights.sum(axis=0), 1e-30)
    for side in map(np.nan_to_num, (trials, nearby)):
        total = np.maximum(weights.sum(axis=(0, 1)), 1e-30)
        centre = (weights * side).sum(axis=(0, 1), dtype=float) / total
        products *= side - centre.astype(np.float32)
    return products.sum(axis=0)


@dataclass(frozen=True)
class Trials:
    """Access by image to (trials, channels) `values`.

    Attributes:
        rows: (repeats, images) the trial of each image's first, second... showing, or -1.
        may_be_in_time: False if the order of the trials is known to mean nothing.
    """

    values: np.ndarray
    rows: np.ndarray
    split: Split
    may_be_in_time: bool = True

    @classmethod
    def arrange(cls, responses: Responses, split: Split) -> "Trials":
        """Number each image's repeats in the order of the trials."""
        position = {image: column for column, image in enumerate(split.images)}
        columns = np.array([position[image] for image in responses.images])
        # A trial with no value at all is no repeat.
        recorded = np.flatnonzero(~np.isnan(np.fmax.reduce(responses.values, axis=1)))
        order = recorded[np.argsort(columns[recorded], kind="stable")]
        repeats = np.arange(len(order)) - np.searchsorted(columns[order], columns[order])
        rows = np.full((repeats.max(initial=0) + 1, len(split.images)), -1)
        rows[repeats, columns[order]] = order
        return cls(responses.values, rows, split, responses.metadata.get("trial_order", True))

    @cached_property
    def drift(self) -> Drift:
        """Whether repeats share slow noise."""
        if not self.may_be_in_time:
            return Drift()
        return screen(self.values, self.rows, self.split.cluster_numbers)

    def nearby(self, images: np.ndarray, channels: np.ndarray) -> np.ndarray | None:
        """Give the neighbours of the trials that `single` gives; None if nothing drifts."""
        if not self.drift.neighbours:
            return None
        rows = self.rows[: self.scored_repeats, images]
        return self.drift.neighbours.responses(self.values, rows, channels)

    def as_nearby(self, values: np.ndarray | None) -> Nearby | None:
        """Describe the test images' `nearby`, or a projection of them, to the estimator."""
        if values is None or not self.drift.neighbours:
            return None
        weights = self.drift.neighbours.weights(self.rows[: self.scored_repeats, self.split.tested])
        pairs = self.drift.neighbours.between_images(self.split.tested)
        return Nearby(values, weights, pairs, self.drift.is_certain)

    @cached_property
    def scored_repeats(self) -> int:
        """Count the repeats that hold enough test images to be instances."""
        return max(1, int(((self.rows[:, self.split.tested] >= 0).sum(1) >= FEWEST_STIMULI).sum()))

    def single(self, images: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Give (repeats, images, channels), with NaN where an image has no such repeat."""
        rows = self.rows[: self.scored_repeats, images]
        values = self.values[rows[..., None], channels].astype(np.float32, copy=False)
        values[rows < 0] = np.nan
        return values

    def averaged(self, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each image's mean and number of trials, both (images, channels); NaN for none."""
        total = np.zeros((self.rows.shape[1], len(channels)), np.float32)
        counts = np.zeros(total.shape, np.int32)
        for rows in self.rows:
            shown = np.flatnonzero(rows >= 0)
            values = self.values[np.ix_(rows[shown], channels)]
            present = ~np.isnan(values)
            counts[shown] += present
            # A running mean, which leaves a constant channel exactly constant.
            step = np.where(present, values - total[shown], 0)
            total[shown] += step / np.maximum(counts[shown], 1).astype(np.float32)
        total[counts == 0] = np.nan
        return total, counts

    def means(self, channels: np.ndarray) -> TrialMeans:
        """Summarise channels, each scaled by a power of two so that float32 can square it."""
        averages, counts = self.averaged(channels)
        exponents = -np.frexp(np.fmax.reduce(np.abs(averages)))[1]
        np.ldexp(averages, exponents, out=averages)
        scatter = np.zeros_like(averages)
        for rows in self.rows:
            shown = np.flatnonzero(rows >= 0)
            deviations = np.ldexp(self.values[np.ix_(rows[shown], channels)], exponents)
            deviations -= averages[shown]
            scatter[shown] += np.fmax(np.square(deviations, out=deviations), 0)
        counts = counts.astype(np.min_scalar_type(len(self.rows)))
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
    """Put each channel's mean where (images, channels) `averages` lack a value."""
    missing = np.isnan(averages)
    if not missing.any():
        return averages
    present = np.maximum((~missing).sum(axis=0), 1)
    means = np.nansum(averages, axis=0, dtype=np.float64) / present
    return np.where(missing, means.astype(averages.dtype), averages)
