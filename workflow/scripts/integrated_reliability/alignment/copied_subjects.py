"""Refuse two subjects that are one recording."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from integrated_reliability.storage.copies import Sample, evenly, unit_vectors
from integrated_reliability.storage.image_names import bare_name
from integrated_reliability.storage.responses import Responses

# With fewer rows, unrelated channels agree by chance.
_FEWEST_ROWS = 16
_ROWS = 256
_PROBED_CHANNELS = 16
# The quantiles of two real channels differ by more than 1 / trials of their variance.
_SAME_QUANTILES = 0.01
# Counts with fewer levels than this can have the same histogram by chance.
_FEWEST_LEVELS = 50
# Values sorted at once.
_BLOCK = 2**22


class _Signature:
    """What is kept of a subject, so that only one is in memory at a time.

    A copy shows in at least one of three views: the mean response to each image, which no order
    of the trials changes; the rows as they stand, whatever the trial table says; and each
    channel's quantiles, if the rows were shuffled without the table.
    """

    def __init__(self, responses: Responses) -> None:
        values = responses.values
        trials: dict[str, list[int]] = {}
        for trial, image in enumerate(responses.images):
            trials.setdefault(bare_name(image), []).append(trial)
        # By a hash of the name, so that all subjects keep the same images.
        kept = sorted(trials, key=lambda name: zlib.crc32(name.encode()))[:_ROWS]
        self.means = {name: values[trials[name]].mean(axis=0) for name in kept}
        self.trials = len(values)
        rows = evenly(len(values), _ROWS)
        self.rows = values[rows]
        blocks = np.array_split(values, 1 + values.size // _BLOCK, axis=1)
        self.quantiles = np.hstack([np.sort(block, axis=0)[rows] for block in blocks])

    def copies(self, other: "_Signature") -> bool:
        shared = sorted(self.means.keys() & other.means.keys())
        if len(shared) >= _FEWEST_ROWS:
            first, second = (np.array([one.means[at] for at in shared]) for one in (self, other))
            if Sample(first).copies(Sample(second)):
                return True
        if self.trials != other.trials or self.trials < _FEWEST_ROWS:
            return False
        return Sample(self.rows).copies(Sample(other.rows)) or self._same_quantiles(other)

    def _same_quantiles(self, other: "_Signature") -> bool:
        probes = unit_vectors(self.quantiles[:, evenly(self.quantiles.shape[1], _PROBED_CHANNELS)])
        tolerance = _SAME_QUANTILES / self.trials
        # Ranks, or values mapped to fixed quantiles, are the same set in every channel.
        if len(probes) < 2 or 1 - (probes[0] @ probes[1]) ** 2 < tolerance:
            return False
        if any(len(np.unique(probe)) < _FEWEST_LEVELS for probe in probes):
            return False
        fits = np.square(probes @ unit_vectors(other.quantiles).T)
        return bool((1 - fits.max(axis=1, initial=0) < tolerance).all())


def copied_subjects(subjects: Iterable[tuple[str, Responses]]) -> Iterator[str]:
    """Name each subject that copies an earlier one, even rounded, rescaled or reordered."""
    earlier: dict[str, _Signature] = {}
    for name, responses in subjects:
        own = _Signature(responses)
        original = next((other for other, theirs in earlier.items() if own.copies(theirs)), None)
        if original is None:
            earlier[name] = own
        else:
            yield (
                f"The subjects {original!r} and {name!r} have the same responses, but for "
                "rounding, scale or order, and would agree perfectly. Remove the copy, or give "
                "each its own recording."
            )
