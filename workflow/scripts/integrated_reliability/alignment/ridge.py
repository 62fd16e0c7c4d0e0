"""Ridge from one decomposition, with an alpha per target by generalised cross-validation."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

# Multiples of the mean eigenvalue, so that the units of the predictors do not matter.
RELATIVE_ALPHAS = np.logspace(-5, 4, 19)


@dataclass(frozen=True)
class Spectrum:
    """The principal components of centred training predictors, largest first.

    Attributes:
        eigenvalues: (rank,) sums of squares along each component, in float64.
        left: (samples, rank) orthonormal scores of the training samples.
    """

    eigenvalues: np.ndarray
    left: np.ndarray

    @property
    def singular_values(self) -> np.ndarray:
        """(rank,) in the precision of the scores."""
        return np.sqrt(self.eigenvalues).astype(self.left.dtype)


def centre(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (samples, columns) `values` less their mean, and that mean."""
    # From the first row, so that an offset costs no precision and a constant becomes exactly 0.
    centred = values - values[0]
    shift = np.ones(len(values), values.dtype) @ centred / len(values)
    centred -= shift
    return centred, values[0] + shift


class Targets:
    """(samples, targets) values, centred once for any number of fits."""

    def __init__(self, values: np.ndarray) -> None:
        self.centred, self.mean = centre(values)
        self.power = np.einsum("ij,ij->j", self.centred, self.centred).astype(np.float64)

    def along(self, spectrum: Spectrum) -> np.ndarray:
        """Give the (rank, targets) coordinates u_j'y."""
        return spectrum.left.T @ self.centred


def _eigenpairs(gram: np.ndarray, largest_rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Decompose in float64, and drop what is only the rounding error of `gram`."""
    values, vectors = scipy.linalg.eigh(
        gram.astype(np.float64).T, driver="evd", overwrite_a=True, check_finite=False
    )
    floor = max(np.finfo(gram.dtype).eps, len(gram) * np.finfo(np.float64).eps) * values[-1]
    rank = min(int((values > floor).sum()), largest_rank)
    return values[::-1][:rank].copy(), vectors[:, ::-1][:, :rank].astype(gram.dtype)


def decompose(centred: np.ndarray) -> tuple[Spectrum, np.ndarray | None]:
    """Decompose (samples, features) predictors in the primal or dual form, whichever is smaller.

    Returns:
        The spectrum and, from the primal form, the components as (features, rank).
    """
    samples, features = centred.shape
    components = None
    if features < samples:
        eigenvalues, components = _eigenpairs(centred.T @ centred, samples - 1)
        left = centred @ (components / np.sqrt(eigenvalues).astype(centred.dtype))
    else:
        eigenvalues, left = _eigenpairs(centred @ centred.T, samples - 1)
    return Spectrum(eigenvalues, left), components


def default_alphas(spectrum: Spectrum) -> np.ndarray:
    """Span the penalties from next to none to next to total."""
    return RELATIVE_ALPHAS * (spectrum.eigenvalues.mean() if spectrum.eigenvalues.size else 1.0)


def solve(
    spectrum: Spectrum, coordinates: np.ndarray, totals: np.ndarray, alphas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each target y by ridge: minimise |y - X w|^2 + alpha |w|^2.

    With eigenvalues l_j and scores u_j, the weight on component j is sqrt(l_j) u_j'y / (l_j +
    alpha). Each target takes the alpha that minimises generalised cross-validation's
    RSS / (samples - 1 - df)^2, where RSS is the residual sum of squares and df is
    sum_j l_j / (l_j + alpha).

    Args:
        spectrum: of the predictors.
        coordinates: `Targets.along` it. They are overwritten.
        totals: `Targets.power`.
        alphas: the candidates.

    Returns:
        The weights on the components' scores (rank, targets), and the chosen alphas (targets,).
    """
    samples, rank = spectrum.left.shape
    weights = coordinates
    power = np.square(coordinates, dtype=np.float64)
    damped = spectrum.eigenvalues + alphas[:, None]
    # Counted from what is left unfitted, which stays exact as a wide fit nears interpolation.
    unfitted, spare = alphas[:, None] / damped, samples - 1 - rank
    residual = unfitted**2 @ power
    if spare:
        residual += np.maximum(totals - power.sum(axis=0), 0)
    chosen = (residual / (spare + unfitted.sum(axis=1))[:, None] ** 2).argmin(axis=0)
    weights *= (np.sqrt(spectrum.eigenvalues) / damped).T.astype(weights.dtype)[:, chosen]
    return weights, alphas[chosen]
