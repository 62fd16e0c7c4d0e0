"""The sampling error of any smooth function of the three correlations."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.stats.rows import RowArrays

LEVEL = 0.95
NORMAL_QUANTILE = float(special.ndtri((1 + LEVEL) / 2))
# Every two stimuli in different folds meet twice, each training the fit that the other tests.
# Without signal that doubles the variance of r_xy, and with signal it adds less.
CROSS_VALIDATED = 2.0
# A negative excess counts as none, which would widen intervals on average. Discounting a little
# more than the expected noise keeps coverage under 97% for three seeds of equal quality.
_NOISE_DISCOUNT = 1.25
# Student's quantiles are slow to compute for every row, so they are interpolated from a table.
_FREEDOMS = np.geomspace(1e6, 1, 400)
_QUANTILES = special.stdtrit(_FREEDOMS, (1 + LEVEL) / 2)


@dataclass(frozen=True)
class Error(RowArrays):
    """Standard errors and their degrees of freedom, each (rows,)."""

    standard: np.ndarray
    freedom: np.ndarray

    @property
    def half_width(self) -> np.ndarray:
        """Half the width of the interval."""
        return self.standard * np.interp(1 / self.freedom, 1 / _FREEDOMS, _QUANTILES)

    def probability_below(self, values: np.ndarray) -> np.ndarray:
        """Give the chance of an estimate below `values` if the truth is 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return special.stdtr(self.freedom, values / self.standard)

    def __add__(self, other: "Error") -> "Error":
        """Add independent errors so that their half-widths add in squares.

        Satterthwaite's degrees of freedom cover too little when one part rests on a few seeds.
        """
        standard = np.hypot(self.standard, other.standard)
        with np.errstate(divide="ignore", invalid="ignore"):
            quantile = np.hypot(self.half_width, other.half_width) / standard
        freedom = 1 / np.interp(quantile, _QUANTILES, 1 / _FREEDOMS)
        return Error(standard, np.where(other.standard > 0, freedom, self.freedom))


@dataclass(frozen=True)
class Estimates(RowArrays):
    """Correlations with their covariances.

    Attributes:
        values: (rows, 3) r_xx, r_xy and r_yy.
        stimuli: (rows, 3, 3) the covariance from sampling stimuli.
        excess: (rows, 2, 3, 3) for seeds and for subjects, how much more they differ than their
            noise on these stimuli explains. That noise is already in `stimuli`.
        freedom: (rows, 3) degrees of freedom of stimuli, seeds and subjects.
        overlap: (rows,) the factor on variances that involve r_xy, for folds that share stimuli.
    """

    values: np.ndarray
    stimuli: np.ndarray
    excess: np.ndarray
    freedom: np.ndarray
    overlap: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, stimuli: np.ndarray, freedom: float) -> "Estimates":
        """Take (rows, 3) values whose only error is the (rows, 3, 3) covariance from stimuli."""
        rows = len(values)
        excess = np.zeros((rows, 2, *stimuli.shape[1:]))
        return cls(values, stimuli, excess, np.full((rows, 3), float(freedom)), np.ones(rows))

    def where_unknown(self, which: int, rows: np.ndarray) -> "Estimates":
        """Take one of the three correlations as exactly 1 in the rows of a mask."""
        values, stimuli, excess = self.values.copy(), self.stimuli.copy(), self.excess.copy()
        values[rows, which] = 1
        for covariance in (stimuli, excess):
            covariance[rows, ..., which, :] = covariance[rows, ..., which] = 0
        return Estimates(values, stimuli, excess, self.freedom, self.overlap)

    def error(self, gradient: np.ndarray) -> Error:
        """Find the error of a function with this (rows, 3) gradient g.

        Each source adds the variance g' C g, where C is its covariance (the delta method).
        """
        variance = quadratic(self.stimuli, gradient)
        variance *= np.where(gradient[:, XY] != 0, self.overlap, 1)
        total = Error(np.sqrt(np.maximum(variance, 0)), self.freedom[:, 0])
        for side in range(2):
            excess = np.maximum(quadratic(self.excess[:, side], gradient), 0)
            total += Error(np.sqrt(excess), self.freedom[:, 1 + side])
        return total

    def radius(self, gradient: np.ndarray) -> np.ndarray:
        """Give an interval's half-width in units of the standard error from stimuli alone."""
        plain = np.sqrt(np.maximum(quadratic(self.stimuli, gradient), 1e-300))
        return self.error(gradient).half_width / plain


def quadratic(covariance: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Give the (rows,) variances along (rows, 3) gradients."""
    return np.einsum("ri,rij,rj->r", gradient, covariance, gradient)


def _products(values: np.ndarray) -> np.ndarray:
    """Sum (rows, 3, ...) products over the trailing axes, to (rows, 3, 3)."""
    flat = values.reshape(*values.shape[:2], int(np.prod(values.shape[2:])))
    return np.vecdot(flat[:, :, None], flat[:, None]).astype(np.float64)


def _excess(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the excess covariance of (rows, 3, instances, clusters), and its degrees of freedom."""
    clusters = cells.shape[-1]
    effects = cells.sum(axis=-1)
    between = _products(effects)
    noise = (_products(cells) - between / clusters) * clusters / max(clusters - 1, 1)
    instances = np.count_nonzero(effects[:, XY], axis=-1)
    return between - _NOISE_DISCOUNT * noise, np.maximum(instances - 1, 1)


def summarise(influence: Influence, folds: int) -> Estimates:
    """Reduce influences to covariances. `folds` is 1 for a fixed test set."""
    clusters = influence.stimuli.shape[-1]
    squares = np.square(influence.stimuli[:, XY], dtype=np.float64)
    # A variance that rests on a few large responses is known less well than their number says.
    doubt = clusters * squares.var(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = np.fmin(2 * squares.sum(axis=1) ** 2 / doubt, max(clusters - 1, 1))
    seeds, seed_freedom = _excess(influence.seeds)
    subjects, subject_freedom = _excess(influence.subjects)
    return Estimates(
        values=influence.values,
        stimuli=_products(influence.stimuli)
        * clusters
        / (clusters - 2 if clusters > 2 else np.nan),
        excess=np.stack([seeds, subjects], axis=1),
        freedom=np.stack([freedom, seed_freedom, subject_freedom], axis=1),
        overlap=np.full(len(freedom), CROSS_VALIDATED if folds > 1 else 1.0),
    )
