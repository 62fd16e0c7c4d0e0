"""The scikit-learn face of the ridge solver."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from integrated_reliability.alignment.ridge import Targets, centre, decompose, default_alphas, solve

_PRECISIONS = (np.float64, np.float32)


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
        spectrum, components = decompose(centred)
        alphas = default_alphas(spectrum) if alphas is None else alphas
        weights, chosen = solve(spectrum, targets.along(spectrum), targets.power, alphas)
        if components is None:
            coef = (spectrum.left @ (weights / spectrum.singular_values[:, None])).T @ centred
        else:
            coef = weights.T @ components.T
        intercept = targets.mean - coef @ mean
        which: Any = 0 if given.ndim == 1 else slice(None)
        self.coef_, self.intercept_, self.alpha_ = coef[which], intercept[which], chosen[which]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict (samples, targets), or (samples,) if `y` had one dimension."""
        check_is_fitted(self)
        predictors = validate_data(self, X, dtype=_PRECISIONS, reset=False)
        return np.asarray(predictors @ self.coef_.T + self.intercept_)
