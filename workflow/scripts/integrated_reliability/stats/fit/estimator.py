"""The scikit-learn face of the ridge solver."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from integrated_reliability.stats.fit.ridge import (
    Spectrum,
    Targets,
    centre,
    default_alphas,
    eigenpairs,
    exact_eigenpairs,
    solve,
    unit_scores,
)
from integrated_reliability.stats.fit.tridiagonal import Tridiagonal

_PRECISIONS = (np.float64, np.float32)


def _fit(
    centred: np.ndarray, targets: Targets, alphas: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the (targets, features) weights, and each target's alpha."""
    samples, features = centred.shape
    dual = features >= samples
    products = centred @ centred.T if dual else centred.T @ centred
    if dual and (reduced := Tridiagonal.of(products, dual=True)):
        alphas = default_alphas(reduced) if alphas is None else alphas
        weights, chosen = reduced.solve(targets.centred, alphas)
        return reduced.expand(weights).T @ centred, chosen
    eigenvalues, vectors = (
        exact_eigenpairs(products, samples) if dual else eigenpairs(products, samples, dual=False)
    )
    left = vectors if dual else unit_scores(centred, eigenvalues, vectors)
    spectrum = Spectrum(eigenvalues, left)
    alphas = default_alphas(spectrum) if alphas is None else alphas
    weights, chosen = solve(spectrum, targets.along(spectrum), targets.power, alphas)
    if dual:
        return (left @ (weights / spectrum.singular_values[:, None])).T @ centred, chosen
    return weights.T @ vectors.T, chosen


class RidgeGCV(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression with an intercept and one alpha per target, from a single decomposition.

    Alphas are chosen by generalised cross-validation. Products are in float32 if `X` is, and
    otherwise in float64.

    Args:
        alphas: the candidates, as in scikit-learn's `Ridge`. By default 19 values from 1e-5 to 1e4
            times the mean eigenvalue of the centred X'X.

    Attributes:
        coef_: (targets, features), or (features,) for one-dimensional `y`.
        intercept_: (targets,) or a scalar.
        alpha_: (targets,) or a scalar.
    """

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit (samples, features) to (samples, targets) or (samples,)."""
        alphas = None if self.alphas is None else np.asarray(self.alphas, np.float64).ravel()
        if alphas is not None and not (alphas.size and np.all((alphas > 0) & np.isfinite(alphas))):
            raise ValueError(f"alphas must be positive and finite, not {self.alphas!r}.")
        predictors, given = validate_data(
            self, X, y, dtype=_PRECISIONS, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        targets = Targets(given.reshape(len(given), -1).astype(predictors.dtype, copy=False))
        centred, mean = centre(predictors)
        coef, chosen = _fit(centred, targets, alphas)
        intercept = targets.mean - coef @ mean
        which: Any = 0 if given.ndim == 1 else slice(None)
        self.coef_, self.intercept_, self.alpha_ = coef[which], intercept[which], chosen[which]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict (samples, targets), or (samples,) if `y` had one dimension."""
        check_is_fitted(self)
        predictors = validate_data(self, X, dtype=_PRECISIONS, reset=False)
        return np.asarray(predictors @ self.coef_.T + self.intercept_)
