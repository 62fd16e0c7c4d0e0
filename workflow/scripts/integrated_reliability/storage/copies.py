"""Tell copies from real replicates, by their content."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

# Enough rows that two unrelated units, even sparse ones, do not agree by chance.
_ROWS = 256
_PROBED_UNITS = 32
# Rounding can wipe out a few faint units, so a copy need not match in every one.
_MISSES_ALLOWED = 0.2
# Rounding to a tenth of a standard deviation leaves 0.001 of a unit's variance unexplained.
# Real replicates that correlate at 0.995 leave 0.01.
_UNEXPLAINED = 0.005
# A variance below this share of a unit's is the rounding error of float32.
_ROUNDING = 1e-13
# The most that visible rounding may excuse: half of what replicates that correlate at 0.98 leave.
_COARSEST = 0.02


def evenly(length: int, count: int) -> np.ndarray:
    """Index up to `count` of `length` items, evenly spread."""
    return np.linspace(0, length - 1, min(count, length)).astype(int)


def unit_vectors(values: np.ndarray) -> np.ndarray:
    """Turn the columns of (rows, units) that vary into centred (units, rows) of length 1."""
    units = np.array(values.T, np.float64, order="C")
    units = units[np.fmax.reduce(units, axis=1) > np.fmin.reduce(units, axis=1)]
    units = np.nan_to_num(units - np.nanmean(units, axis=1, keepdims=True), copy=False)
    return units / np.linalg.norm(units, axis=1, keepdims=True)


def _rounding_allowance(unit: np.ndarray) -> float:
    """Give twice the variance, step^2 / 12, that rounding took from a unit that lies on a grid."""
    gaps = np.diff(np.unique(unit))
    steps = gaps / gaps.min()
    # A few values lie on some grid by chance.
    if len(gaps) < 5 or np.abs(steps - steps.round()).max() > 0.05 or np.median(steps) > 4:
        return 0.0
    return min(len(unit) * gaps.min() ** 2 / 6, _COARSEST)


class Sample:
    """Some rows of a (rows, units) array, free of each unit's offset and scale."""

    def __init__(self, values: np.ndarray) -> None:
        self.units = unit_vectors(values[evenly(len(values), _ROWS)])
        self.probes = self.units[evenly(len(self.units), _PROBED_UNITS)]
        variances = np.linalg.svd(self.probes, compute_uv=False) ** 2
        variances = variances[variances > _ROUNDING]
        # Against the median direction, since one large shared direction makes all units agree.
        least = _UNEXPLAINED * variances[len(variances) // 2] if variances.size else 0
        rounding = [_rounding_allowance(probe) for probe in self.probes]
        self.tolerances = np.maximum(rounding, max(least, _ROUNDING))

    def is_in(self, other: "Sample") -> bool:
        """Whether nearly every probed unit has a twin in `other`: 1 - r^2 below the tolerance."""
        if not (len(self.units) and len(other.units)):
            return False
        misses = 0
        # A few at a time, since real replicates fail at once.
        for start in range(0, len(self.probes), 8):
            best = np.square(self.probes[start : start + 8] @ other.units.T).max(axis=1)
            misses += int(np.count_nonzero(1 - best > self.tolerances[start : start + 8]))
            if misses > _MISSES_ALLOWED * len(self.probes):
                return False
        return True

    def copies(self, other: "Sample") -> bool:
        """Whether either holds the other's units."""
        return self.is_in(other) or other.is_in(self)


def find_originals(arrays: Sequence[np.ndarray]) -> list[int]:
    """Give, for each (images, units) array, the position of the first one that it copies.

    An array that copies no earlier one gets its own position. A copy may be rounded, and its units
    reordered, shifted or rescaled. All arrays hold the same images in the same order, 16 or more.
    """
    originals: dict[int, Sample] = {}
    found = []
    for position, values in enumerate(arrays):
        sample = Sample(values)
        found.append(next((at for at, one in originals.items() if one.copies(sample)), position))
        originals.setdefault(found[-1], sample)
    return found


def copied_seeds(seeds: Sequence[str], originals: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """Name the seeds that are copies in every layer, given each layer's `find_originals`."""
    named = set()
    for first, second in combinations(range(len(seeds)), 2):
        same = [layer[first] == layer[second] for layer in originals.values()]
        if same and all(same) and second not in named:
            named.add(second)
            yield (
                f"The seeds {seeds[first]!r} and {seeds[second]!r} are identical in the chosen "
                "layers, but for rounding, scale or the order of units, which would give r_xx = 1. "
                "Remove the copy, or check that the seed reached the training."
            )
