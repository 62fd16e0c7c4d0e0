"""NSD's noise-ceiling SNR, and whether two maps of it agree as well as their repeats allow."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# The bar, as a share of the squared expected correlation. Squaring leaves more room where few
# repeats make the forecast itself rough.
_SHARE_OF_EXPECTED = 2 / 3
# A verdict must stand this far from chance, which a wrong one does about once in 700.
_STANDARD_ERRORS = 3
# With fewer, the normal approximations in `compare` do not hold.
_FEWEST_REPEATS = 20
_FEWEST_CHANNELS = 10


class Agreement(NamedTuple):
    """The outcome (`passed`, `failed` or `unchecked`), and the correlations behind it."""

    status: str
    reason: str
    correlation: float | None = None
    expected: float | None = None
    threshold: float | None = None


def count_repeats(images: np.ndarray) -> int:
    """Count the trials that repeat an image: the degrees of freedom of the noise variance."""
    return len(images) - len(np.unique(images))


def signal_share(values: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Give 1 - noise variance, (channels,), of z-scored (trials, channels); it can be negative.

    noise variance = sum over trials of (value - its image's mean)^2 / (trials - images).
    With three trials of each image, that is NSD's own estimate.
    """
    if count_repeats(images) == 0:
        return np.full(values.shape[1], np.nan)
    _, image, counts = np.unique(images, return_inverse=True, return_counts=True)
    weights = (counts[image] ** -0.5).astype(values.dtype)
    scaled_sums = sparse.csr_array((weights, (image, np.arange(len(image))))) @ values
    total, between = (np.einsum("ij,ij->j", a, a, dtype=np.float64) for a in (values, scaled_sums))
    return np.asarray(1 - (total - between) / count_repeats(images))


def to_ncsnr(share: np.ndarray) -> np.ndarray:
    """Give signal SD over noise SD: sqrt(share / (1 - share))."""
    return np.sqrt(np.maximum(share, 0) / np.maximum(1 - share, 1e-12))


def compare(ours: np.ndarray, shipped: np.ndarray, shuffled: np.ndarray, repeats: int) -> Agreement:
    """Compare our signal shares with those of NSD's ncsnr.

    A right reading differs from NSD's shares s by sampling error alone, so the two should correlate
    sqrt(var(s) / (var(s) + e)), where e = 2 mean((1 - s)^2) / repeats.

    Args:
        ours: (channels,) signal shares.
        shipped: (channels,) NSD's ncsnr, all finite.
        shuffled: correlations of the two when trials are given the wrong images. Their spread is
            the chance level, which allows for noise that neighbouring voxels share.
        repeats: the trials that repeat an image.
    """
    if repeats < _FEWEST_REPEATS:
        return Agreement("unchecked", f"only {repeats} trials repeat an image")
    if len(ours) < _FEWEST_CHANNELS or np.ptp(shipped) == 0:
        return Agreement("unchecked", "NSD's map has too few distinct values in these regions")
    theirs = shipped_share(shipped)
    sampling_variance = np.mean((1 - theirs) ** 2) * 2 / repeats
    expected = float(np.sqrt(theirs.var() / (theirs.var() + sampling_variance)))
    threshold = _SHARE_OF_EXPECTED * expected**2
    correlation = correlate(ours, theirs)
    numbers = correlation, expected, threshold
    chance = max(float(np.sqrt(np.mean(shuffled**2))), (len(ours) - 3) ** -0.5)
    room = np.arctanh(min(expected, 0.999)) - np.arctanh(threshold)
    if correlation < threshold and room > _STANDARD_ERRORS * chance:
        return Agreement("failed", "the correlation is too low for this many repeats", *numbers)
    if correlation >= threshold and np.arctanh(min(correlation, 0.999)) > _STANDARD_ERRORS * chance:
        return Agreement("passed", "the correlation is as high as these repeats allow", *numbers)
    reason = "there are too few repeats or voxels to tell a right reading from a wrong one"
    return Agreement("unchecked", reason, *numbers)


def shipped_share(ncsnr: np.ndarray) -> np.ndarray:
    """Invert `to_ncsnr`."""
    return ncsnr.astype(np.float64) ** 2 / (1 + ncsnr.astype(np.float64) ** 2)


def correlate(first: np.ndarray, second: np.ndarray) -> float:
    """Give Pearson's r, and 0 where either side is constant."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
