"""What ridge learns of a given readout from these many images.

Generalised cross-validation turns the expected power m_j along each direction into the expected
error on new images, mean(q^2 m) / mean(q)^2 with q_j = alpha / (l_j + alpha). So no brain needs to
be planted and fitted.
"""

import numpy as np

from integrated_reliability.alignment.ridge import RELATIVE_ALPHAS
from integrated_reliability.control.readout import Directions
from integrated_reliability.control.scores import SHARES

# A readout that was not found at all counts as random weights on the units. This share of the
# variance is small beside any readout that was found.
FAINT = 0.02


def readout_shape(directions: Directions, power: np.ndarray) -> np.ndarray:
    """Scale a readout's (rank + 1,) power, in units of the total variance, to a mean of 1."""
    shape = power + FAINT * directions.eigenvalues
    return shape / directions.mean(shape)


def _fit(directions: Directions, shape: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit dimensions whose variance is 1, of which the features hold the (dimensions,) shares.

    Returns:
        The variance that is predicted on new images (dimensions,), and the part of each direction
        that the fit keeps (dimensions, rank + 1).
    """
    alphas = RELATIVE_ALPHAS[:, None] * directions.eigenvalues[:-1].mean()
    left = alphas / (directions.eigenvalues + alphas)
    errors = np.outer(held, directions.mean(left**2 * shape))
    errors += np.outer(1 - held, directions.mean(left**2))
    errors /= directions.mean(left) ** 2
    return np.maximum(1 - errors.min(axis=1), 0), 1 - left[errors.argmin(axis=1)]


def unlearnt(directions: Directions, shape: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Give the part of the (dimensions,) `held` shares of variance that ridge fails to predict."""
    grid = np.append(0, SHARES)
    return np.interp(held, grid, grid - _fit(directions, shape, grid)[0])


def control_curve(directions: Directions, shape: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Give a right model's corrected score at each of SHARES; `gains` are 1 / rho by direction.

    One seed holds the share 1 / mean(shape / rho) of a right brain's signal. Two seeds' fits of
    that signal correlate rho, and their fits of all else rho^2, which gives the model's r_xx.
    """
    held = SHARES / directions.mean(shape * gains)
    learnt, kept = _fit(directions, shape, held)
    signal, rest = kept**2 * held[:, None] * shape, kept**2 * (1 - held[:, None])
    r_xx = directions.mean(signal / gains + rest / gains**2) / directions.mean(signal + rest)
    return np.minimum(np.sqrt(learnt / SHARES / r_xx), 1)


def learning_rate(directions: Directions, shape: np.ndarray, held: float) -> float:
    """Give the slope of log(learnt / unlearnt) against log(images): 1 in a very narrow layer.

    For the best linear fit, the error on new images is v = 1 / mean(1 / m), and it falls by
    v (v^2 mean(1 / m^2) - 1) for each unit of log(images).
    """
    held = float(np.clip(held, SHARES[1], 0.99))
    power = held * shape + 1 - held
    error = 1 / directions.mean(1 / power)
    fall = error * (error**2 * directions.mean(1 / power**2) - 1)
    return float(np.clip(fall / (error - (1 - held)) + fall / max(1 - error, 1e-9), 0, 1))
