"""The control: the corrected score that a right model would get on data of this size and noise.

Fitting error is common to all seeds, so it lowers r_xy and not r_xx. Even a model that is exactly
right then scores below 1, and a mismatch is judged against the control.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from integrated_reliability.reliability.uncertainty import Estimates

# The methods, as stored scores name them.
PLANTED_CHANNELS, PLANTED_REGION = "planted channels", "planted region"
NOTHING_FITTED, ABSENT = "nothing fitted", "absent"
# The signal's shares of the training variance at which a curve is given; closer where it is steep.
SHARES = np.array([0.01, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.7, 0.85, 1.0])


@dataclass(frozen=True)
class ControlScores:
    """A right model's corrected scores. All arrays but `curve` are (dimensions,).

    Attributes:
        method: how they were found.
        score: NaN if there is no control.
        error: the score's standard deviation.
        slope: its derivative in r_yy, through which it shares r_yy's error.
        training_share: the signal's share of the training variance, if `curve` is read at it.
        curve: the score at each of SHARES, or empty.
    """

    method: str
    score: np.ndarray
    error: np.ndarray
    slope: np.ndarray
    training_share: np.ndarray
    curve: np.ndarray

    @classmethod
    def without_curve(cls, method: str, score: np.ndarray, error: np.ndarray) -> Self:
        """Record scores that do not follow r_yy."""
        return cls(method, score, error, 0 * score, np.full(len(score), np.nan), np.empty(0))

    @classmethod
    def absent(cls, dimensions: int) -> Self:
        """Record that there is no control."""
        return cls.without_curve(ABSENT, *np.full((2, dimensions), np.nan))

    def columns(self) -> dict[str, np.ndarray]:
        """Name what a verdict reads, as the tables do."""
        return {"control": self.score, "control_error": self.error, "control_slope": self.slope}

    def pooled(
        self, members: np.ndarray, weights: np.ndarray, clear: np.ndarray
    ) -> tuple[float, float]:
        """Give sum(w_d score_d) over the `members` of a pool, and its standard deviation.

        That is sum(w_d error_d): the dimensions share one planted brain, so their errors do not
        average out. `weights` sum to 1, and `clear` marks the members whose ceiling is.
        """
        score, error, doubtful = self.score[members], weights @ self.error[members], ~clear
        if self.curve.size and doubtful.any():
            # The curve is steep near 0 and never below it, so noisy shares are averaged first.
            shares = self.training_share[members][doubtful]
            steps = np.array([0, shares.std() / len(shares) ** 0.5])
            at_mean, below = read_curve(self.curve, shares.mean() - steps)
            score[doubtful] = min(score[doubtful].mean(), at_mean)
            error = np.hypot(error, weights[doubtful].sum() * (at_mean - below))
        return weights @ score, error

    def gain_from_trials(
        self, usable: np.ndarray, factors: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Give how much a refit on more trials would multiply the control, as (designs,).

        With f times the trials, a share s becomes f s / (f s + 1 - s). `factors` has f, and
        `weights` each dimension's weight, both as (designs, usable dimensions).
        """
        if not (self.curve > 0).any():
            return np.ones(len(factors))
        share = np.maximum(self.training_share[usable], 0)
        signal = share * factors
        then, now = (read_curve(self.curve, at) for at in (signal / (signal + 1 - share), share))
        return np.nan_to_num((then * weights).sum(axis=1) / (now * weights).sum(axis=1), nan=1)


class Control(Protocol):
    """The control of one layer against one region."""

    def scores(self, estimates: Estimates) -> ControlScores:
        """Say what a right model would score on the dimensions that have these `estimates`."""


class NothingFitted:
    """The control of a basis without a fit, and so without fitting error."""

    def scores(self, estimates: Estimates) -> ControlScores:
        """Give exactly 1."""
        count = len(estimates.values)
        return ControlScores.without_curve(NOTHING_FITTED, np.ones(count), np.zeros(count))


def read_curve(
    curve: Sequence[float] | np.ndarray, shares: np.ndarray, at_zero: float = 0
) -> np.ndarray:
    """Interpolate a curve over SHARES, linearly in the root of the share."""
    return np.interp(np.sqrt(np.maximum(shares, 0)), np.sqrt([0, *SHARES]), [at_zero, *curve])
