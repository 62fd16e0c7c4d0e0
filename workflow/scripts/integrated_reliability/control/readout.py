"""How a brain's power falls along the spectrum of one seed's features.

With u_j and l_j the eigenvectors and eigenvalues of the centred features' Gram matrix, and y a
dimension's trial means,

    E (u_j'y)^2 = a g_j + c,    g_j = l_j (l_j + m)^(b - 1),    m = the median of all l_j.

Signal that the features hold favours their strong directions. Signal that they lack is flat, like
noise, and so is part of c. Above m the curve is the power law l^b. Below it, the sample's
directions are mixtures of many weak ones, and the power of any readout is close to linear in l.
"""

from dataclasses import dataclass

import numpy as np

# With this share of directions outside the features, their mean power gives c well enough alone.
_SPARE_SHARE = 0.2
# The strongest directions are measured one by one, and a brain may favour or ignore any of them.
_FREE_SHARE = 0.05
# From a whitened readout to one that has next to nothing of the weak directions.
_EXPONENTS = np.append(np.arange(0, 1.6, 0.125), [1.75, 2, 2.5, 3, 4])
# The reweighted fit has settled to three digits by then.
_ITERATIONS = 6


@dataclass(frozen=True)
class Directions:
    """The directions of a sample: the features' PCs, then as one entry all that they leave spare.

    Attributes:
        eigenvalues: (rank + 1,) ending in 0.
        counts: (rank + 1,) how many directions each entry stands for; images - 1 in all.
    """

    eigenvalues: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, eigenvalues: np.ndarray, images: int) -> "Directions":
        """Complete (rank,) eigenvalues, largest first, and scale them to a mean of 1."""
        counts = np.append(np.ones(len(eigenvalues)), images - 1 - len(eigenvalues))
        return cls(np.append(eigenvalues, 0) * (images - 1) / eigenvalues.sum(), counts)

    @property
    def total(self) -> int:
        """The number of directions."""
        return int(self.counts.sum())

    @property
    def is_wide(self) -> bool:
        """Whether too few directions are spare, so that c must be read off the curve."""
        return bool(self.counts[-1] < _SPARE_SHARE * self.total)

    @property
    def median(self) -> float:
        """The median eigenvalue; 0 if over half of the directions are spare."""
        return float(self.eigenvalues[min(self.total // 2, len(self.eigenvalues) - 1)])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average (..., rank + 1) values over all directions."""
        return values @ self.counts / self.total

    @property
    def inverse(self) -> np.ndarray:
        """(rank + 1,) how much of each direction a fit leaves, scaled to a mean of 1.

        The fit is least squares in a narrow layer, and ridge with the penalty m in a wide one.
        """
        left = 1 / (self.eigenvalues + self.median) if self.is_wide else self.eigenvalues == 0
        return left / self.mean(left)


@dataclass(frozen=True)
class Readout:
    """The fitted curve.

    Attributes:
        exponent: b; 1 for random weights on the units, 0 for a whitened readout.
        power: (rank + 1,) the signal along each direction: a g_j, or as measured on the strongest.
        flat: (rank + 1,) the weights that turn any dimension's mean power per entry into its c.
    """

    exponent: float
    power: np.ndarray
    flat: np.ndarray


def fit_readout(directions: Directions, power: np.ndarray, least_exponent: float) -> Readout:
    """Fit the curve to (rank + 1,) `power`, the mean over dimensions, by maximum likelihood.

    Args:
        directions: the seed's spectrum.
        power: (u_j'y)^2, and last its mean over the spare directions.
        least_exponent: the lower limit of b in a wide layer. Near b = 0 the curve is as flat as c,
            and any features could be credited with any signal.
    """
    free = min(int(_FREE_SHARE * directions.total), (len(power) - 1) // 2)
    counts = np.where(np.arange(len(power)) < free, 0, directions.counts)
    exponents = _EXPONENTS
    if directions.is_wide:
        exponents = np.append(least_exponent, exponents[exponents > least_exponent])
    values = directions.eigenvalues
    shapes = values * np.maximum(values + directions.median, 1e-30) ** (exponents[:, None] - 1)
    shapes /= (shapes @ counts)[:, None]

    # A squared coordinate has a variance of twice its squared mean, so weighted least squares with
    # the weights 1 / mean^2 solves the likelihood equations.
    level = max(power @ counts / counts.sum(), 1e-12)
    fitted = np.full(shapes.shape, level)
    for _ in range(_ITERATIONS):
        weights = counts / fitted**2
        weights /= weights.sum(axis=1, keepdims=True)
        centre = np.vecdot(weights, shapes)[:, None]
        slope = weights * (shapes - centre)
        slope /= np.maximum(np.vecdot(slope, shapes), 1e-300)[:, None]
        flat = weights - centre * slope
        signal = np.maximum(slope @ power, 0)[:, None] * shapes
        fitted = np.maximum(signal + (flat @ power)[:, None], 1e-3 * level)
    best = ((np.log(fitted) + power / fitted) @ counts).argmin()

    weights = flat[best] if directions.is_wide else (values == 0).astype(float)
    curve = signal[best]
    curve[:free] = np.maximum(power[:free] - weights @ power, 0)
    return Readout(float(exponents[best]), curve, weights)
