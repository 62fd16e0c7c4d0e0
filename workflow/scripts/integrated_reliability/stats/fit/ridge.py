"""Ridge from one decomposition, with an alpha per target by generalised cross-validation."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from integrated_reliability.stats.fit.tridiagonal import Tridiagonal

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


def centre(values: np.ndarray, fitted: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return (samples, columns) `values` less the mean of all or the first `fitted`, and it."""
    # From the first row, so that an offset costs no precision and a constant becomes exactly 0.
    centred = values - values[0]
    count = fitted or len(values)
    shift = np.ones(count, values.dtype) @ centred[:count] / count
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


def eigenpairs(
    products: np.ndarray, samples: int, *, dual: bool, limit: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Decompose the products of centred predictors: X X' if `dual`, and else X'X.

    Returns:
        Up to `limit` eigenvalues, largest first and in float64, and their vectors as columns.
        What is only the rounding error of `products` is dropped.
    """
    if reduced := Tridiagonal.of(products, dual=dual):
        return reduced.leading(limit)
    return exact_eigenpairs(products, samples, limit)


def exact_eigenpairs(
    products: np.ndarray, samples: int, limit: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the same in float64, for a matrix that is small or may be singular."""
    values, vectors = scipy.linalg.eigh(
        products.astype(np.float64).T, driver="evd", overwrite_a=True, check_finite=False
    )
    precision = max(np.finfo(products.dtype).eps, len(products) * np.finfo(np.float64).eps)
    rank = min(int((values > precision * values[-1]).sum()), samples - 1, limit or samples)
    return values[::-1][:rank].copy(), vectors[:, ::-1][:, :rank].astype(products.dtype)


def decompose(centred: np.ndarray, limit: int | None = None) -> tuple[Spectrum, np.ndarray | None]:
    """Decompose (samples, features) predictors in the primal or dual form, whichever is smaller.

    Returns:
        The spectrum and, from the primal form, the components as (features, rank).
    """
    samples, features = centred.shape
    if features >= samples:
        return Spectrum(*eigenpairs(centred @ centred.T, samples, dual=True, limit=limit)), None
    eigenvalues, components = eigenpairs(centred.T @ centred, samples, dual=False, limit=limit)
    return Spectrum(eigenvalues, unit_scores(centred, eigenvalues, components)), components


def unit_scores(centred: np.ndarray, eigenvalues: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Give `Spectrum.left` from the (features, rank) components."""
    return centred @ (components / np.sqrt(eigenvalues).astype(centred.dtype))


def usual_signs(left: np.ndarray) -> np.ndarray:
    """Give a sign for each component. Separate jobs must agree, and the solver leaves it open."""
    return np.where(np.einsum("ij,ij->j", left, np.abs(left)) < 0, -1, 1).astype(left.dtype)


def default_alphas(spectrum: Spectrum | Tridiagonal) -> np.ndarray:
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
    power = np.square(coordinates)
    damped = spectrum.eigenvalues + alphas[:, None]
    # Counted from what is left unfitted, which stays exact as a wide fit nears interpolation.
    unfitted, spare = alphas[:, None] / damped, samples - 1 - rank
    residual = (np.square(unfitted).astype(power.dtype) @ power).astype(np.float64)
    if spare:
        residual += np.maximum(totals - power.sum(axis=0, dtype=np.float64), 0)
    chosen = (residual / (spare + unfitted.sum(axis=1))[:, None] ** 2).argmin(axis=0)
    factors = np.ascontiguousarray((np.sqrt(spectrum.eigenvalues) / damped).T, weights.dtype)
    weights *= factors.take(chosen, axis=1, out=power, mode="clip")
    return weights, alphas[chosen]
