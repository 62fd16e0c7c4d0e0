"""What a right model would score, if the brain read it as it reads this one.

Generalised cross-validation turns the power m_j along each PC into ridge's expected error on new
stimuli, mean(q^2 m) / mean(q)^2 with q_j = alpha / (l_j + alpha). So no brain needs to be planted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from integrated_reliability.stats.asymptote.seeds import bins_of
from integrated_reliability.stats.fit.ridge import RELATIVE_ALPHAS, Spectrum

# The signal's share of the training variance, at which the score is tabulated.
SHARES = np.array([0.003, 0.01, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.7, 0.85, 1.0])
# A readout that was not found at all counts as random weights on the units. This share of the
# variance is small beside any readout that was found.
_FAINT = 0.02


def read_curve(curve: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """Interpolate a curve over SHARES, linearly in the root of the share."""
    return np.interp(np.sqrt(np.maximum(shares, 0)), np.sqrt([0, *SHARES]), [0, *curve])


def grown(learnt: ArrayLike, factor: ArrayLike, rate: ArrayLike) -> np.ndarray:
    """Give the share that is learnt from `factor` times the stimuli: its odds grow as a power."""
    odds = np.multiply(learnt, np.power(factor, rate))
    return odds / (odds + 1 - np.asarray(learnt))


def _curve(values: np.ndarray, shape: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Give a right model's corrected score at each of SHARES. All arguments are (directions,).

    One seed holds the share 1 / mean(shape / rho) of a right brain's signal. Two seeds' fits of
    that signal correlate rho, and their fits of all else rho^2, which gives the model's r_xx.
    """
    held = SHARES[:, None] / np.mean(shape * gains)
    left = 1 / (1 + values / (RELATIVE_ALPHAS[:, None] * values[values > 0].mean()))
    errors = held * np.mean(left**2 * shape, axis=1) + (1 - held) * np.mean(left**2, axis=1)
    errors /= left.mean(axis=1) ** 2
    kept = (1 - left[errors.argmin(axis=1)]) ** 2
    signal, rest = kept * held * shape, kept * (1 - held)
    r_xx = (signal @ gains**-1 + rest @ gains**-2) / np.sum(signal + rest, axis=1)
    return np.minimum(np.sqrt(np.maximum(1 - errors.min(axis=1), 0) / SHARES / r_xx), 1)


def learning_rate(shape: np.ndarray, held: float) -> float:
    """Give the slope of log(learnt / unlearnt) against log(stimuli): 1 in a very narrow layer.

    For the best linear fit, the error on new stimuli is v = 1 / mean(1 / m), and it falls by
    v (v^2 mean(1 / m^2) - 1) for each unit of log(stimuli).
    """
    held = float(np.clip(held, SHARES[1], 0.99))
    power = held * shape + 1 - held
    error = 1 / np.mean(1 / power)
    fall = error * (error**2 * np.mean(1 / power**2) - 1)
    return float(np.clip(fall / (error - (1 - held)) + fall / max(1 - error, 1e-9), 0, 1))


@dataclass(frozen=True)
class RightModel:
    """What follows from the way in which a family of dimensions reads a layer's PCs.

    Attributes:
        gain: the factor by which seed variation lowers the signal that is held.
        rate: see `learning_rate`.
        curve: a right model's corrected score at each of SHARES, from this many `stimuli`.
    """

    gain: float
    rate: float
    curve: np.ndarray
    stimuli: int

    @classmethod
    def of(cls, spectrum: Spectrum, power: np.ndarray, held: float, gains: np.ndarray) -> Self:
        """Take the (rank,) `power` along the PCs, of which the share `held` is signal.

        The rest is flat. `gains` has each PC's 1 / rho.
        """
        bins, held = bins_of(len(power)), float(np.clip(held, 0, 1))
        read = np.maximum(np.bincount(bins, power) / np.bincount(bins) - (1 - held), 0)[bins]
        stimuli = len(spectrum.left)
        spare = 0, max(stimuli - 1 - len(power), 0)
        values, shape = np.pad(spectrum.eigenvalues, spare), np.pad(read, spare)
        shape += _FAINT * values / values.mean()
        shape, gains = shape / shape.mean(), np.pad(gains, spare, constant_values=1)
        curve = _curve(values, shape, gains)
        return cls(float(np.mean(shape * gains)), learning_rate(shape, held), curve, stimuli)
