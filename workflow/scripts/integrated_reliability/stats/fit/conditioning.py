"""Keep a few very large directions of the features from drowning the rest.

Some transformers have units that are thousands of times larger than the others. Beside them, the
other dimensions fall below float32's precision and below the smallest ridge penalty. Shrinking
them is an invertible linear map, so what the features can predict stays the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from integrated_reliability.stats.blocks import LazyMatrix, unit_blocks

# A direction is large against the one of this rank, or of the middle rank in a narrow layer.
_REFERENCE_RANK = 32
# Up to this ratio of variances the smallest penalty, 1e-5 of the mean, is still small.
_HARMLESS = 1e5
# Real spectra seldom start higher than this above the reference.
_LARGE = 1e3
# Large directions end at a step in the spectrum that is this many times its usual one.
_STEP = 4
# A direction with less variance than this many float32 rounding errors is not in the features.
_ROUNDING_ERRORS = 100
# How far a sketch of a float32 Gram matrix may understate the ratio of variances.
_SKETCH_MARGIN = 10


@dataclass(frozen=True)
class Shrinkage:
    """The map x - x V diag(1 - factors) V' of centred features x.

    Attributes:
        directions: V, (units, large) orthonormal; with no columns for ordinary features.
        factors: (large,) what each direction's amplitude is multiplied by.
    """

    directions: np.ndarray
    factors: np.ndarray

    @classmethod
    def none(cls) -> Self:
        """Leave the features as they are."""
        return cls(np.empty((0, 0)), np.empty(0))

    def blocks(self, features: LazyMatrix, fitted: int) -> Iterator[np.ndarray]:
        """Yield shrunk float32 blocks of units, less the mean of the first `fitted` stimuli."""
        large = sum(block @ self.directions[units] for units, block in _centred(features, fitted))
        removed = large * (1 - self.factors)
        for units, block in _centred(features, fitted):
            yield (block - removed @ self.directions[units].T).astype(np.float32)


def _centred(features: LazyMatrix, fitted: int | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    for units in unit_blocks(features.shape[1]):
        block = features[:, units].astype(np.float64)
        block -= block[:fitted].mean(axis=0)
        yield units, block


@np.errstate(over="ignore", invalid="ignore")
def is_ordinary(products: np.ndarray) -> bool:
    """Whether X X' or X'X of centred features shows, cheaply, that nothing needs shrinking."""
    # Beyond this the sketch itself would overflow.
    if not np.trace(products) < 1e30:
        return False
    width = min(2 * _REFERENCE_RANK, len(products))
    mixtures = np.random.default_rng(0).standard_normal((len(products), width), np.float32)
    span, _ = np.linalg.qr(products @ mixtures)
    variances = np.linalg.eigvalsh(span.T @ products @ span)
    return bool(variances[-1] < _HARMLESS / _SKETCH_MARGIN * variances[-1 - width // 2])


def _sketch(features: LazyMatrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make a randomised SVD in float64, updating its orthonormal span block by block.

    Returns:
        The directions' (stimuli, rank) orthonormal scores, their variances, and the variance that
        rounding alone would give each.
    """
    stimuli, width = features.shape[0], min(2 * _REFERENCE_RANK, *features.shape)
    mixtures = np.random.default_rng(0).standard_normal((stimuli, width))
    triangle, scores, squares = np.empty((0, width)), np.empty((stimuli, 0)), np.empty((0, 0))
    total = spread_out = 0.0
    for units in unit_blocks(features.shape[1]):
        block = features[:, units].astype(np.float64)
        own = np.einsum("ij,ij->j", block, block)
        block -= block.mean(axis=0)
        span, triangle = np.linalg.qr(np.vstack([triangle, block.T @ mixtures]))
        earlier, span = np.split(span, [scores.shape[1]])
        scores = scores @ earlier + block @ span
        squares = earlier.T @ squares @ earlier + (span.T * own) @ span
        total += own.sum()
        # In a wide layer, all ordinary units' rounding adds up in each of the stimuli's directions.
        spread_out += np.median(own) * len(own) / stimuli
    left, amplitudes, axes = np.linalg.svd(scores, full_matrices=False)
    rounding = np.finfo(np.float32).eps ** 2 * (
        np.abs(np.vecdot(axes @ squares, axes)) + spread_out
    )
    return left, amplitudes**2, rounding + np.finfo(np.float64).eps ** 2 * total


def find_shrinkage(features: LazyMatrix) -> Shrinkage:
    """Find the large directions of (stimuli, units).

    If the first variance is over 1e5 times the reference's, those over 1e3 times are large, down to
    the last sudden step among them. A spectrum that falls smoothly has none: ridge does best on it
    as it is. Each large variance v becomes c (1 + log(v / c)), where c is the largest of the
    others. That keeps the order of the PCs.
    """
    left, variances, rounding = _sketch(features)
    real = variances[variances > _ROUNDING_ERRORS * rounding]
    if not real.size or real[0] <= _HARMLESS * real[len(real) // 2]:
        return Shrinkage.none()
    steps = real[:-1] / real[1:]
    # Two or three directions have no usual step.
    usual = np.median(steps) if len(steps) > 2 else 1
    caps = real[1:][(steps > _STEP * usual) & (real[:-1] > _LARGE * real[len(real) // 2])]
    if not caps.size:
        return Shrinkage.none()
    cap = caps[-1]
    excess = variances[variances > cap] / cap
    loadings = [block.T @ left[:, : len(excess)] for _, block in _centred(features)]
    return Shrinkage(np.linalg.qr(np.vstack(loadings))[0], np.sqrt((1 + np.log(excess)) / excess))
