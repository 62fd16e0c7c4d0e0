"""A subject's trials, arranged by image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from integrated_reliability.alignment.split import Split
from integrated_reliability.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.responses import Responses


@dataclass(frozen=True)
class Trials:
    """Access by image to (trials, channels) `values`.

    Attributes:
        rows: (repeats, images) the trial of each image's first, second... showing, or -1.
    """

    values: np.ndarray
    rows: np.ndarray
    split: Split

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
        return cls(responses.values, rows, split)

    @property
    def repeats(self) -> np.ndarray:
        """(images,) the number of trials of each."""
        return (self.rows >= 0).sum(axis=0)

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


def filled(averages: np.ndarray) -> np.ndarray:
    """Put each channel's mean where (images, channels) `averages` lack a value."""
    missing = np.isnan(averages)
    if not missing.any():
        return averages
    present = np.maximum((~missing).sum(axis=0), 1)
    means = np.nansum(averages, axis=0, dtype=np.float64) / present
    return np.where(missing, means.astype(averages.dtype), averages)
