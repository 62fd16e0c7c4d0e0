"""Keep a few very large directions of the features from drowning the rest.

Some transformers have units that are thousands of times larger than the others. Beside them, the
other dimensions fall below float32's precision and below the smallest ridge penalty. Shrinking
them is an invertible linear map, so what the features can predict stays the same.
"""

from dataclasses import dataclass

import numpy as np

# A direction is large against the one of this rank, or of the middle rank in a narrow layer.
_REFERENCE_RANK = 32
# Up to this ratio of variances the smallest penalty, 1e-5 of the mean, is still small.
_HARMLESS = 1e5
# Real spectra seldom start higher than this above the reference.
_LARGE = 1e3
# A direction with less variance than this many float32 rounding errors is not in the features.
_ROUNDING_ERRORS = 100
# Values converted to float64 at once.
_BLOCK = 2**22


@dataclass(frozen=True)
class Shrinkage:
    """The map x - (x - mean) V diag(1 - factors) V', less the mean.

    Attributes:
        mean: (units,).
        directions: V, (units, large) orthonormal; with no columns for ordinary features.
        factors: (large,) what each direction's amplitude is multiplied by.
    """

    mean: np.ndarray
    directions: np.ndarray
    factors: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        """Map float32 (images, units). Ordinary features are returned as they are."""
        if not self.factors.size:
            return features
        shrunk = np.empty_like(features)
        for rows in _blocks(features):
            centred = features[rows] - self.mean
            large = centred @ self.directions
            shrunk[rows] = centred - (large * (1 - self.factors)) @ self.directions.T
        return shrunk


def _blocks(features: np.ndarray) -> list[slice]:
    step = max(1, _BLOCK // features.shape[1])
    return [slice(start, start + step) for start in range(0, len(features), step)]


def find_shrinkage(features: np.ndarray) -> Shrinkage:
    """Find the large directions of (images, units), by a randomised SVD in float64.

    If the first variance is over 1e5 times the reference's, those over 1e3 times are large.
    Each large variance v becomes c (1 + log(v / c)), where c is the largest of the others. That
    keeps the order of the PCs.
    """
    mean, blocks = features.mean(axis=0, dtype=np.float64), _blocks(features)
    width = min(2 * _REFERENCE_RANK, *features.shape)
    mixtures = np.random.default_rng(0).standard_normal((len(features), width))
    span, _ = np.linalg.qr(sum((features[rows] - mean).T @ mixtures[rows] for rows in blocks))
    scores = np.vstack([(features[rows] - mean) @ span for rows in blocks])
    _, amplitudes, axes = np.linalg.svd(scores, full_matrices=False)
    variances, directions = amplitudes**2, span @ axes.T

    squares = np.einsum("ij,ij->j", features, features, dtype=np.float64)
    rounding = np.finfo(np.float32).eps ** 2 * (squares @ directions**2)
    rounding += np.finfo(np.float64).eps ** 2 * squares.sum()
    real = variances[variances > _ROUNDING_ERRORS * rounding]
    if not real.size or real[0] <= _HARMLESS * real[len(real) // 2]:
        return Shrinkage(mean, directions[:, :0], variances[:0])
    cap = real[real <= _LARGE * real[len(real) // 2]][0]
    excess = variances[variances > cap] / cap
    return Shrinkage(mean, directions[:, : len(excess)], np.sqrt((1 + np.log(excess)) / excess))


def as_float32(values: np.ndarray) -> np.ndarray:
    """Convert (rows, columns), less any offset that would cost a column its digits."""
    if values.dtype == np.float64:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        # Up to a thousand times the range, four of float32's seven digits are left.
        offset = np.abs(low) > 1e3 * (high - low)
        if offset.any():
            values = values - np.where(offset, low, 0)
    return np.ascontiguousarray(values, dtype=np.float32)
