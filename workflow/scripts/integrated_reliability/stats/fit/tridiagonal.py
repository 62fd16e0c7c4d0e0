"""A large symmetric matrix as Q T Q', with Q orthogonal and T tridiagonal.

That is the first half of an eigendecomposition. It already gives all eigenvalues, any leading
eigenvectors and ridge at any penalty, and it runs in the matrix's own precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

# A smaller matrix is decomposed in float64 within a few hundredths of a second.
_SMALLEST = 500
# Every eigenvalue must be this many rounding errors of the largest, or the rank is in doubt.
# The small ones are found to about a tenth of such an error.
_ROUNDING_ERRORS = 8
# Reflections applied at once: enough for matrix products to run at full speed.
_PANEL = 256
# Below this share of the eigenvectors, finding them one by one is quicker than finding all.
_FEW = 0.15
# Targets solved at once, which then stay in the processor's cache for all penalties.
_TARGETS = 32


@dataclass(frozen=True)
class Tridiagonal:
    """The reduction of a matrix of full rank; for X X', of its part beside the constant vector.

    Attributes:
        eigenvalues: (rank,) largest first, in float64.
        diagonal: (rank,) of T.
        beside: (rank - 1,) the entries next to it.
        panels: Q is the product of these I - V W V'. Each holds W above V, and acts on the last
            rows only.
    """

    eigenvalues: np.ndarray
    diagonal: np.ndarray
    beside: np.ndarray
    panels: Sequence[np.ndarray]

    @classmethod
    def of(cls, products: np.ndarray, *, dual: bool) -> Self | None:
        """Reduce X X' if `dual`, and else X'X. None if it is small or nearly singular."""
        size = len(products)
        if size < _SMALLEST or not np.isfinite(np.trace(products)):
            return None
        # The first reflection turns the border into the first axis. With a border of ones, the
        # constant vector, which centring has emptied, is thus split off exactly.
        bordered = np.zeros((size + 1, size + 1), products.dtype, order="F")
        bordered[1:, 1:], bordered[1:, 0] = products.T, dual
        (reduce,) = scipy.linalg.get_lapack_funcs(["sytrd"], [bordered])
        packed, diagonal, beside, scales, _ = reduce(
            bordered, lower=True, lwork=64 * len(bordered), overwrite_a=True
        )
        diagonal, beside = diagonal[1 + dual :], beside[1 + dual :]
        eigenvalues = scipy.linalg.eigvalsh_tridiagonal(
            diagonal.astype(np.float64), beside.astype(np.float64), lapack_driver="sterf"
        )[::-1]
        if eigenvalues[-1] <= _ROUNDING_ERRORS * np.finfo(products.dtype).eps * eigenvalues[0]:
            return None
        panels = [
            _panel(packed[1:, :-1][at:, at : at + _PANEL], scales[at : at + _PANEL])
            for at in range(0, size, _PANEL)
        ]
        return cls(eigenvalues.copy(), diagonal, beside, panels)

    def _reflect(self, values: np.ndarray, *, transposed: bool) -> np.ndarray:
        """Overwrite (size, columns) `values` with Q or Q' times them."""
        for panel in self.panels if transposed else self.panels[::-1]:
            weights, vectors = np.split(panel, [panel.shape[1]])
            rows = values[-len(vectors) :]
            along = (weights.T if transposed else weights) @ (vectors.T @ rows)
            (multiply,) = scipy.linalg.get_blas_funcs(["gemm"], [rows])
            multiply(-1, along.T, vectors.T, beta=1, c=rows.T, overwrite_c=True)
        return values

    def reduce(self, values: np.ndarray) -> np.ndarray:
        """Give the (rank, columns) coordinates Q' y of (size, columns) `values`."""
        copy = np.array(values, self.diagonal.dtype, order="C")
        return self._reflect(copy, transposed=True)[-len(self.diagonal) :]

    def expand(self, coordinates: np.ndarray) -> np.ndarray:
        """Give the (size, columns) values that have these (rank, columns) coordinates."""
        size = len(self.panels[0]) - self.panels[0].shape[1]
        values = np.zeros((size, coordinates.shape[1]), self.diagonal.dtype)
        values[-len(coordinates) :] = coordinates
        return self._reflect(values, transposed=False)

    def leading_coordinates(self, count: int | None) -> np.ndarray:
        """Give the (rank, count) coordinates of the leading eigenvectors."""
        rank = len(self.diagonal)
        if count is not None and count < _FEW * rank:
            _, vectors = scipy.linalg.eigh_tridiagonal(
                *(part.astype(np.float64) for part in (self.diagonal, self.beside)),
                select="i",
                select_range=(rank - count, rank - 1),
                lapack_driver="stemr",
            )
        else:
            _, vectors = scipy.linalg.eigh_tridiagonal(
                self.diagonal, self.beside, lapack_driver="stevd"
            )
        return vectors[:, ::-1][:, :count].astype(self.diagonal.dtype, copy=False)

    def leading(self, count: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Give the leading eigenvalues, and their vectors as (size, count)."""
        return self.eigenvalues[:count], self.expand(self.leading_coordinates(count))

    def solve(self, centred: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit (samples, targets) by ridge on X X', choosing alphas as `ridge.solve` does.

        The dual weights are w = (X X' + alpha)^-1 y, and the residuals are alpha w.

        Returns:
            The weights' (rank, targets) coordinates, and the chosen alphas (targets,).
        """
        coordinates = np.ascontiguousarray(self.reduce(centred).T)
        factorise, substitute = scipy.linalg.get_lapack_funcs(["pttrf", "pttrs"], [coordinates])
        # Divided by alpha, so that a solution is the residual itself, whose squares cannot vanish.
        factors = [factorise(self.diagonal / a + 1, self.beside / a)[:2] for a in alphas]
        freedom = (alphas[:, None] / (self.eigenvalues + alphas[:, None])).sum(axis=1)
        chosen = np.empty(len(coordinates))
        for start in range(0, len(coordinates), _TARGETS):
            run = slice(start, start + _TARGETS)
            residuals = np.array([substitute(*own, coordinates[run].T)[0].T for own in factors])
            best = (np.vecdot(residuals, residuals) / freedom[:, None] ** 2).argmin(axis=0)
            chosen[run] = alphas[best]
            coordinates[run] = residuals[best, range(len(best))] / chosen[run, None]
        return coordinates.T, chosen


def _panel(packed: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Join LAPACK's reflections I - t v v' into one: W = (I + diag(t) triu(V'V))^-1 diag(t)."""
    count = len(scales)
    panel = np.empty((count + len(packed), count), packed.dtype)
    vectors = panel[count:]
    vectors[:] = packed
    vectors[:count] = np.tril(vectors[:count], -1) + np.eye(count)
    overlaps = scales[:, None] * (vectors.T @ vectors)
    panel[:count] = scipy.linalg.solve_triangular(overlaps, np.diag(scales), unit_diagonal=True)
    return panel
