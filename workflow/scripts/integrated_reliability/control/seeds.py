"""How reliable a layer is between seeds, by the rank of its PCs.

If two seeds' versions of a dimension correlate rho, one seed explains the share rho of a brain
that reads it, and the share rho^2 of the other seed's version. So the brain's power along a bin of
ranks, divided by that bin's rho, is what it would be without seed variation.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from integrated_reliability.alignment.ridge import Spectrum
from integrated_reliability.control.readout import Directions

# A less reliable dimension is credited as if it had this much: its noise grows by the same factor.
_LEAST_RELIABILITY = 0.1
# A PC counts as well measured if a fit keeps at least half of it.
_RESOLVED = 0.5
# Fewer PCs than this show too little scatter to give their mean an error.
_SMALLEST_BIN = 4


def rank_bin_starts(directions: int) -> np.ndarray:
    """Give the first index of each bin of ranks: 0, 4, 8, 12, 16, 23, 32, 45..., two per octave."""
    octaves = np.geomspace(16, 2**20, 33).round().astype(int)
    starts = np.append(np.arange(0, 16, _SMALLEST_BIN), octaves)
    return starts[: max(1, np.searchsorted(starts, directions - _SMALLEST_BIN, side="right"))]


def bin_of(starts: np.ndarray, count: int) -> np.ndarray:
    """Give the bin of each of the first `count` ranks."""
    return np.searchsorted(starts, np.arange(count), side="right") - 1


def squared_reliability(own: Spectrum, other: Spectrum, starts: np.ndarray) -> np.ndarray:
    """Measure rho^2 of one seed's PCs against another seed on the same images.

    With R a seed's residual-making matrix, scaled to a mean eigenvalue of 1, 1 - u_j'R u_j is the
    share of PC j that the seed explains beyond chance. The other seed's share is rho^2 times the
    own seed's. In a wide layer the weak PCs' shares pass through 0, so those bins take one slope.

    Returns:
        (2, bins) the estimates and their variances; NaN for a bin beyond the seed's rank.
    """
    images, rank = own.left.shape
    kept = 1 - Directions.of(own.eigenvalues, images).inverse[:-1]
    inverse = Directions.of(other.eigenvalues, images).inverse
    overlap = np.square(own.left.T @ other.left)
    explained = 1 - inverse[-1] - overlap @ (inverse[:-1] - inverse[-1])

    found = np.full((2, len(starts)), np.nan)
    for position, (start, end) in enumerate(zip(starts, [*starts[1:], rank], strict=True)):
        x, y = kept[start:end], explained[start:end]
        if len(x) and x.mean() < _RESOLVED:
            x, y = kept[start:] - kept[start:].mean(), explained[start:] - explained[start:].mean()
            found[:, position:] = _slope(x, y)[:, None]
            break
        if len(x):
            found[:, position] = _slope(x, y)
    return found


def _slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Regress through the origin, and give the slope with its variance."""
    size = max(x @ x, 1e-12)
    slope = x @ y / size
    return np.array([slope, np.square(y - slope * x).sum() / max(len(x) - 1, 1) / size])


def seed_gains(pairs: list[np.ndarray]) -> np.ndarray:
    """Give each bin's factor 1 / rho, from `squared_reliability` of some pairs of seeds.

    Where seeds share nothing measurable, there is nothing to restore, and the factor falls to 1:
    it is full from four standard errors above zero, and gone at one.
    """
    squared, variance = np.ma.masked_invalid(pairs).mean(axis=0).filled(0)
    error = np.sqrt(variance / len(pairs)) + 1e-12
    shared = np.clip((squared / error - 1) / 3, 0, 1)
    return 1 + shared * (1 / np.sqrt(np.clip(squared, _LEAST_RELIABILITY**2, 1)) - 1)


@dataclass(frozen=True)
class Gains:
    """The factors 1 / rho of the bins of ranks that begin at `starts`."""

    starts: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, spectra: Iterable[Spectrum], directions: int) -> Self:
        """Set each seed against the one before it, in a ring, so that few are held at once."""
        starts, others = rank_bin_starts(directions), iter(spectra)
        first, pairs = next(others), []
        last = first
        for spectrum in others:
            pairs.append(squared_reliability(spectrum, last, starts))
            last = spectrum
        if not pairs:
            return cls(starts, np.ones(len(starts)))
        return cls(starts, seed_gains([*pairs, squared_reliability(first, last, starts)]))

    def by_rank(self, count: int) -> np.ndarray:
        """Give the factor of each of the first `count` ranks."""
        return self.factors[bin_of(self.starts, count)]


def room_for_falling_reliability(gains: np.ndarray) -> np.ndarray:
    """Give the factor by which each direction's held signal may be restored too little.

    Where reliability falls steeply, a bin's mean overstates its weakest ranks, and the last ranks
    cannot be measured at all. The room is 0 if reliability is even, and nears twice the restored
    signal as it vanishes. That covers reliabilities which fall exponentially to 0.02.
    """
    steepest = np.maximum.accumulate(gains)
    return 2 * steepest * (1 - steepest[0] / steepest) ** 3
