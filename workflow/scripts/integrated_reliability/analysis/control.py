"""The control: the corrected score that a right model would get on data of this size and noise.

Fitting error is common to all seeds, so it lowers r_xy and not r_xx. Even a model that is exactly
right then scores below 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from integrated_reliability.stats.asymptote.bracket import Family
from integrated_reliability.stats.asymptote.control import SHARES, grown, read_curve
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED

# Right models' scores on real features scatter about the control by this share of its shortfall.
_ERROR = 0.15


@dataclass(frozen=True)
class Control:
    """A right model's corrected scores, and what else is known of the fitting error.

    Attributes:
        method: how they were found. It also decides how a verdict is reached.
        score: (dimensions,); NaN if there is no control.
        error: (dimensions,) the score's standard deviation.
        curve: the score at each of SHARES, or empty.
        rate: see `learning_rate`.
        learning: (2, points) numbers of training images, and the score there over the full one.
    """

    method: str
    score: np.ndarray
    error: np.ndarray
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))
    rate: float = np.nan
    learning: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))

    @classmethod
    def of(cls, method: str, count: int, runs: Sequence[Family], training: float) -> Self:
        """Read each of `count` dimensions' score off the curve of its run, at its own signal."""
        # Without a fit there is no fitting error, so a right model scores exactly 1.
        score = np.full(count, 1 if method == NOTHING_FITTED else np.nan, float)
        curve, rate, total, end = np.zeros(len(SHARES)), 0.0, 1e-9, 0
        for family in runs:
            end += (size := len(family.dimensions.signal))
            if right := family.right_model:
                own = np.sqrt(grown(right.curve**2, training / right.stimuli, right.rate))
                score[end - size : end] = read_curve(own, family.dimensions.signal)
                curve, rate, total = curve + size * own, rate + size * right.rate, total + size
        return cls(method, score, _ERROR * (1 - score), curve / total, rate / total)
