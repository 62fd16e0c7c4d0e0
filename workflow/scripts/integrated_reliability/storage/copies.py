"""Tell copies from real replicates, by their content."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from integrated_reliability.storage.blocks import BLOCK_UNITS, Matrix, unit_blocks

# Enough rows that two unrelated units, even sparse ones, do not agree by chance.
_ROWS = 256
_PROBED_UNITS = 32
_FIRST_PROBES = 8
# Spread out, since seeds may share one part of a layer, such as a frozen stem that is concatenated.
_PROBED_RUNS = 32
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
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    units = np.array(values if varies.all() else values[:, varies], np.float64)
    mean = units.mean(axis=0)
    if np.isfinite(mean).all():
        units -= mean
    else:
        with np.errstate(invalid="ignore"):
            units = np.nan_to_num(units - np.nanmean(units, axis=0), posinf=0, neginf=0)
    units /= np.maximum(np.sqrt(np.einsum("ij,ij->j", units, units)), 1e-300)
    return units.T


def _rounding_allowance(unit: np.ndarray) -> float:
    """Give twice the variance, step^2 / 12, that rounding took from a unit that lies on a grid."""
    gaps = np.diff(np.unique(unit))
    # A few values lie on some grid by chance.
    if len(gaps) < 5:
        return 0.0
    steps = gaps / gaps.min()
    if np.abs(steps - steps.round()).max() > 0.05 or np.median(steps) > 4:
        return 0.0
    return min(len(unit) * gaps.min() ** 2 / 6, _COARSEST)


def _some_units(values: Matrix, rows: np.ndarray) -> np.ndarray:
    """Read these rows of a block's worth of units, in short runs from all over the layer."""
    units, run = values.shape[1], BLOCK_UNITS // _PROBED_RUNS
    if units <= BLOCK_UNITS:
        return values[rows, :]
    return np.hstack([values[rows, at : at + run] for at in evenly(units - run + 1, _PROBED_RUNS)])


class Sample:
    """Some rows of (rows, units) values, free of each unit's offset and scale."""

    def __init__(self, values: Matrix) -> None:
        self._values, self._rows = values, evenly(values.shape[0], _ROWS)
        self._some = unit_vectors(_some_units(values, self._rows))
        self.probes = self._some[evenly(len(self._some), _PROBED_UNITS)]
        variances = np.linalg.svd(self.probes, compute_uv=False) ** 2
        variances = variances[variances > _ROUNDING]
        # Against the median direction, since one large shared direction makes all units agree.
        least = _UNEXPLAINED * variances[len(variances) // 2] if variances.size else 0
        rounding = [_rounding_allowance(probe) for probe in self.probes]
        self.tolerances = np.maximum(rounding, max(least, _ROUNDING))

    def _unexplained(self, probes: np.ndarray) -> np.ndarray:
        """Give 1 - r^2 between each of (probes, rows) and the unit that is most like it."""
        if self._values.shape[1] <= BLOCK_UNITS:
            return 1 - np.square(probes @ self._some.T).max(axis=1, initial=0)
        best = np.zeros(len(probes))
        for block in unit_blocks(self._values.shape[1]):
            fits = np.square(probes @ unit_vectors(self._values[self._rows, block]).T)
            np.maximum(best, fits.max(axis=1, initial=0), out=best)
        return 1 - best

    def holds(self, others: "Sequence[Sample]") -> np.ndarray:
        """Say for each of `others` whether nearly every one of its probes has a twin here."""
        sizes = np.array([len(other.probes) for other in others])
        misses, held = np.zeros(len(others)), sizes > 0
        # A few at first, since real replicates fail at once. One pass serves all of `others`.
        for turn in (slice(_FIRST_PROBES), slice(_FIRST_PROBES, None)):
            if not (left := np.flatnonzero(held).tolist()):
                break
            tolerances = [others[at].tolerances[turn] for at in left]
            unexplained = self._unexplained(np.vstack([others[at].probes[turn] for at in left]))
            owners = np.repeat(left, list(map(len, tolerances)))
            np.add.at(misses, owners, unexplained > np.concatenate(tolerances))
            held &= misses <= _MISSES_ALLOWED * sizes
        return held

    def copies(self, other: "Sample") -> bool:
        """Whether either holds the other's units."""
        return bool(self.holds([other])[0] or other.holds([self])[0])


def find_originals(arrays: Sequence[Matrix]) -> list[int]:
    """Give, for each (images, units) array, the position of the first one that it copies.

    An array that copies no earlier one gets its own position. A copy may be rounded, and its units
    reordered, shifted or rescaled. All arrays hold the same images in the same order, 16 or more.
    """
    samples = [Sample(values) for values in arrays]
    holds = np.zeros((len(samples), len(samples)), bool)
    for position, sample in enumerate(samples):
        others = [at for at in range(len(samples)) if at != position]
        holds[position, others] = sample.holds([samples[at] for at in others])
    found: list[int] = []
    for position, same in enumerate(holds | holds.T):
        found.append(next((at for at in sorted(set(found)) if same[at]), position))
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
