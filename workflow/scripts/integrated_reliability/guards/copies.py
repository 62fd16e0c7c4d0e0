"""The one test for copies: two arrays that differ by no more than rounding explains.

Each column may have its own offset and gain. Trials, seeds, subjects and dissimilarity matrices
all come here, since a copy of any of them would pass for a replicate without noise.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from integrated_reliability.stats.blocks import evenly

# The share of a typical direction's variance that arithmetic may change, even in half precision.
# Replicates that correlate at 0.999 differ by twenty times as much.
ARITHMETIC = 1e-4
# The most of a column's variance that rounding to a visible grid may excuse.
_COARSEST = 0.02
# Rounding can wipe out a few faint columns, so a copy need not match in every one.
MATCHING = 0.8
_FLOAT32 = 1e-13
_ROWS = 256
_PROBES = 32
_BLOCK = 2048
OVERRIDE = "If they really are separate, set `allow_copies: true`."


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Centre (..., n) vectors and give them length 1. Constant ones and NaN become 0."""
    # Less the least value first, so that a constant becomes exactly 0.
    with np.errstate(invalid="ignore"):
        shifted = np.subtract(vectors, np.fmin.reduce(vectors, -1, keepdims=True), dtype=float)
    known = np.isfinite(shifted)
    shifted[~known] = 0
    shifted -= shifted.sum(-1, keepdims=True) / known.sum(-1, keepdims=True).clip(1)
    shifted[~known] = 0
    return shifted / np.sqrt(np.einsum("...i,...i", shifted, shifted)).clip(1e-300)[..., None]


def unusual_values(vectors: np.ndarray) -> np.ndarray:
    """Count the values of (..., n) vectors that are not their median, such as spikes."""
    return np.count_nonzero(vectors != np.median(vectors, axis=-1, keepdims=True), axis=-1)


def _rounding(units: np.ndarray) -> np.ndarray:
    """Give the variance, step^2 / 12, that rounding took from each unit vector on a grid."""
    gaps = np.diff(np.sort(units))
    step = np.where(gaps > 0, gaps, 2).min(axis=-1, keepdims=True)
    on_grid = np.abs(gaps / step - np.round(gaps / step)).max(axis=-1) < 0.05
    # A few values lie on some grid by chance.
    on_grid &= np.count_nonzero(gaps, axis=-1) >= 5
    return np.asarray(on_grid * units.shape[-1] * step[..., 0] ** 2 / 12)


def agree(first: np.ndarray, second: np.ndarray, closeness: float = ARITHMETIC) -> np.ndarray:
    """Say for each pair of (pairs, n) unit vectors whether they differ only by rounding."""
    variances = np.linalg.svd(first, compute_uv=False) ** 2
    variances = variances[variances > _FLOAT32]
    # Against the median direction, since one large shared direction makes all columns agree.
    typical = variances[len(variances) // 2] if variances.size else 0
    # Values on one grid, such as counts, are copied exactly: only a coarser grid excuses anything.
    rounding = np.minimum(2 * np.abs(_rounding(first) - _rounding(second)), _COARSEST)
    unexplained = 1 - np.einsum("pn,pn->p", first, second) ** 2
    return np.asarray(unexplained <= np.maximum(rounding, max(closeness * typical, _FLOAT32)))


class _Sample:
    """Some rows of (rows, columns) values that may lie on disk, and a few columns as probes."""

    def __init__(self, values: Any) -> None:
        self._values, self._rows = values, evenly(values.shape[0], _ROWS)
        width, run = values.shape[1], _BLOCK // _PROBES
        # From all over a wide layer, since seeds may share a part of it, such as a frozen stem.
        starts = evenly(width - run + 1, _PROBES).tolist() if width > _BLOCK else []
        runs = [slice(at, at + run) for at in starts] or [slice(0, width)]
        self.some = np.hstack([values[self._rows, part] for part in runs])
        self._units = unit_vectors(self.some.T)
        # A column with a spike or two has its like in any sparse array.
        unusual = unusual_values(self._units)
        telling = np.flatnonzero(unusual >= np.clip(unusual.max(), 1, 4))
        self.probes = self._units[telling[evenly(len(telling), _PROBES)]]

    def _blocks(self) -> Iterator[np.ndarray]:
        if (width := self._values.shape[1]) <= _BLOCK:
            yield self._units
            return
        for start in range(0, width, _BLOCK):
            yield unit_vectors(self._values[self._rows, start : min(start + _BLOCK, width)].T)

    def nearest(self, probes: np.ndarray) -> np.ndarray:
        """Give, for each of (probes, rows), the column here that is most like it."""
        best, found = np.zeros(len(probes)), np.zeros_like(probes)
        for block in self._blocks():
            fits = np.abs(probes @ block.T)
            better = fits.max(axis=1) > best
            best[better], found[better] = fits.max(axis=1)[better], block[fits.argmax(1)[better]]
        return found


def find_originals(
    arrays: Sequence[Any], closeness: float = ARITHMETIC, *, exact: bool = False
) -> list[int]:
    """Give, for each (rows, columns) array, the position of the first one that it copies.

    An array that copies no earlier one gets its own position. All have the same 16 or more rows,
    and are read only as `values[rows, start:stop]`. A copy may be rounded, and its columns
    reordered, shifted, rescaled or joined by others; with `exact`, it must be equal.
    """
    samples = [_Sample(values) for values in arrays]
    same = np.array([[np.array_equal(a.some, b.some) for a in samples] for b in samples])
    same &= [len(sample.probes) > 0 for sample in samples]
    probes = np.vstack([sample.probes for sample in samples])
    ends = np.cumsum([len(sample.probes) for sample in samples])
    for holder, sample in enumerate(samples if len(samples) > 1 and not exact else []):
        for other, nearest in enumerate(np.split(sample.nearest(probes), ends[:-1])):
            own = samples[other].probes
            # Most replicates are far apart, which is quicker to see.
            if other != holder and len(own) and np.median(np.sum(own * nearest, 1) ** 2) > 0.9:
                same[holder, other] |= agree(own, nearest, closeness).mean() >= MATCHING
    found: list[int] = []
    for position, copies in enumerate(same | same.T):
        found.append(next((at for at in sorted(set(found)) if copies[at]), position))
    return found


def copied_seeds(seeds: Sequence[str], originals: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """Name the seeds that are copies in every layer, given each layer's `find_originals`."""
    by_seed = list(zip(*originals.values(), strict=True))
    for second, own in enumerate(by_seed):
        if (first := by_seed.index(own)) != second:
            yield (
                f"The seeds {seeds[first]!r} and {seeds[second]!r} are identical in the chosen "
                "layers, but for rounding, scale or the order of units, which would give r_xx = 1. "
                f"Remove the copy, or check that the seed reached the training. {OVERRIDE}"
            )
