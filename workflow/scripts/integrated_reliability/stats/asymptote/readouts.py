"""Extrapolate from what the fits predict to what the features hold.

A fit to few stimuli learns only a share t of what the features hold, and a stronger penalty learns
less. If a PC of variance v carries signal in proportion to v^b, t follows from the features alone.
So for each readout exponent b, the signal that the fits predict is a line in t,

    predicted(penalty) = c + a t_b(penalty),

and its value at t = 1 is one reading of the signal that is held. c is signal on PCs so strong that
every fit learns them.
"""

import numpy as np

from integrated_reliability.stats.reliability.uncertainty import NORMAL_QUANTILE

# From a white readout, through random weights on the units (1), to the leading PCs alone.
EXPONENTS = np.append(np.arange(0, 1, 0.125), [1, 1.25, 1.5, 2, 3])


def learnt_shares(eigenvalues: np.ndarray, predicted: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Give t as (EXPONENTS, penalties).

    A white readout spreads its signal over all units, of which a fit learns as many as it has
    degrees of freedom. Exponents between 0 and 1 lie between those two cases on a log scale.

    Args:
        eigenvalues: (rank,).
        predicted: (penalties, rank) the share of each PC that a leave-out fit predicts.
        white: (penalties,) its degrees of freedom, over the number of units.
    """
    values, exponents = eigenvalues / np.median(eigenvalues), EXPONENTS[:, None]
    # Below the median, a sample's PCs are mixtures of many, and any readout is linear in v.
    shapes = values * (values + 1) ** (np.maximum(exponents, 1) - 1)
    steep = np.maximum(shapes @ predicted.T / shapes.sum(axis=1, keepdims=True), 1e-4)
    return steep ** np.minimum(exponents, 1) * white ** np.maximum(1 - exponents, 0)


def readings(
    predicted: np.ndarray, covariance: np.ndarray, learnt: np.ndarray, least_exponent: float
) -> tuple[np.ndarray, float]:
    """Fit each exponent's line by generalised least squares, and keep those that fit, and b = 1.

    Args:
        predicted: (penalties,) a family's mean predicted signal.
        covariance: (penalties, penalties) its error.
        learnt: from `learnt_shares`.
        least_exponent: readouts whiter than this are ruled out.

    Returns:
        The (readings, penalties) weights that turn predicted into held signal, of which the first
        is the estimate, and its exponent; NaN if nothing is extrapolated.
    """
    if len(predicted) == 1:
        return 1 / learnt[EXPONENTS == 1], np.nan
    allowed = min(least_exponent, 1) <= EXPONENTS
    exponents, learnt = EXPONENTS[allowed], learnt[allowed]
    precision = np.linalg.pinv(covariance, hermitian=True)

    def solver(design: np.ndarray) -> np.ndarray:
        return np.linalg.pinv(design.mT @ precision @ design) @ design.mT @ precision

    design = np.stack([np.ones_like(learnt), learnt], axis=-1)
    # c is a power, so where it comes out negative the line goes through 0.
    design[solver(design)[:, 0] @ predicted < 0, :, 0] = 0
    solvers = solver(design)
    errors = predicted - design @ solvers @ predicted
    misfit = np.vecdot(errors @ precision, errors)
    fitting = np.flatnonzero(misfit <= misfit.min() + NORMAL_QUANTILE**2)
    # A whiter readout multiplies any noise, so the estimate leaves b = 1 only as far as it must.
    order = np.r_[fitting[np.argsort(abs(exponents[fitting] - 1))], np.flatnonzero(exponents == 1)]
    return solvers.sum(axis=1)[order], float(exponents[order[0]])
