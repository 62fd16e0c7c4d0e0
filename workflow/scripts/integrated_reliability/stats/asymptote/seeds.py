"""How reliable a layer is between seeds, by the rank of its PCs.

If two seeds' versions of a dimension correlate rho, one seed explains the share rho of a brain
that reads it, and the share rho^2 of the other seed's version. So the brain's power along a bin of
ranks, divided by that bin's rho, is what it would be without seed variation.
"""

import numpy as np

# A less reliable dimension is credited as if it had this much: its noise grows by the same factor.
_LEAST_RELIABILITY = 0.1
# A PC counts as well measured if its own seed's fit predicts at least half of it.
_RESOLVED = 0.5
# The first index of each bin of ranks: 0, 4, 8, 12, 16, 23, 32, 45..., two for each doubling.
_STARTS = np.append([0, 4, 8, 12], np.geomspace(16, 2**20, 33).round().astype(int))


def bins_of(rank: int) -> np.ndarray:
    """Give the bin of each of `rank` PCs. The last bin has at least four."""
    starts = _STARTS[: max(1, np.searchsorted(_STARTS, rank - 4, side="right"))]
    return np.searchsorted(starts, np.arange(rank), side="right") - 1


def squared_reliability(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Measure rho^2 from the (rank,) shares of a seed's PCs that it and another seed predict.

    The other seed's share is rho^2 times the own. In a wide layer the weak PCs' shares pass
    through 0, so their bins take one slope.

    Returns:
        (2, all bins) the estimates and their variances; NaN for a bin beyond the seed's rank.
    """
    bins, found = bins_of(len(own)), np.full((2, len(_STARTS)), np.nan)
    for position in range(bins[-1] + 1):
        if own[bins == position].mean() < _RESOLVED:
            x, y = own[bins >= position], other[bins >= position]
            found[:, position : bins[-1] + 1] = _slope(x - x.mean(), y - y.mean())[:, None]
            break
        found[:, position] = _slope(own[bins == position], other[bins == position])
    return found


def _slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Regress through the origin, and give the slope with its variance."""
    size = max(x @ x, 1e-12)
    slope = x @ y / size
    return np.array([slope, np.square(y - slope * x).sum() / max(len(x) - 1, 1) / size])


def seed_gains(pairs: list[np.ndarray], rank: int) -> np.ndarray:
    """Give the (rank,) factors 1 / rho, from `squared_reliability` of any pairs of seeds.

    Where seeds share nothing measurable, there is nothing to restore, and the factor falls to 1:
    it is full from four standard errors above zero, and gone at one.
    """
    if not pairs:
        return np.ones(rank)
    squared, variance = np.ma.masked_invalid(pairs).mean(axis=0).filled(0)
    error = np.sqrt(variance / len(pairs)) + 1e-12
    shared = np.clip((squared / error - 1) / 3, 0, 1)
    gains = 1 + shared * (1 / np.sqrt(np.clip(squared, _LEAST_RELIABILITY**2, 1)) - 1)
    return gains[bins_of(rank)]
