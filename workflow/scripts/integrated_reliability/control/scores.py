"""The control: the corrected score that a right model would get on data of this size and noise.

Fitting error is common to all seeds, so it lowers r_xy and not r_xx. Even a model that is exactly
right then scores below 1.
"""

from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.reliability.uncertainty import Estimates

# The methods, as stored scores name them.
READOUT, NOTHING_FITTED, DECODED, ABSENT = "readout", "nothing fitted", "decoded", "absent"


@dataclass(frozen=True)
class ControlScores:
    """A right model's corrected scores, and what else is known of the fitting error.

    Attributes:
        method: how they were found. It also decides how a verdict is reached.
        score: (dimensions,); NaN if there is no control.
        error: (dimensions,) the score's standard deviation.
        curve: the score at each of `control.SHARES`, or empty.
        rate: see `control.learning_rate`.
        learning: (2, points) numbers of training images, and the score there over the full one.
        powers: a row for each dimension, with anything else that its verdict needs.
    """

    method: str
    score: np.ndarray
    error: np.ndarray
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))
    rate: float = np.nan
    learning: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    powers: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def constant(cls, method: str, dimensions: int, score: float) -> Self:
        """Record one exact score for all dimensions."""
        return cls(method, np.full(dimensions, score), np.full(dimensions, 0 * score))

    def columns(self) -> dict[str, ArrayLike]:
        """Name what a table reads."""
        powers = {str(name): values.to_numpy() for name, values in self.powers.items()}
        return {"control": self.score, "control_error": self.error, **powers}


class Control(Protocol):
    """The control of one layer against one region."""

    def scores(self, estimates: Estimates) -> ControlScores:
        """Say what a right model would score on the dimensions that have these `estimates`."""

    def pooled_powers(self, name: str) -> dict[str, float]:
        """Give the powers behind the named pool's asymptotes, if it has any."""


@dataclass(frozen=True)
class FixedControl:
    """The control of a basis that measures no fitting error."""

    method: str
    score: float = np.nan

    def scores(self, estimates: Estimates) -> ControlScores:
        """Give every dimension the same."""
        return ControlScores.constant(self.method, len(estimates.values), self.score)

    def pooled_powers(self, name: str) -> dict[str, float]:
        """Give none."""
        return {}


# Without a fit there is no fitting error, so a right model scores exactly 1.
NO_FIT = FixedControl(NOTHING_FITTED, 1.0)
NO_CONTROL = FixedControl(ABSENT)
