"""What a right model scores, by the share of signal that it is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The signal's share of a planted channel's training variance. Real dimensions are interpolated.
SHARES = np.array([0.01, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.7, 0.85, 1.0])


@dataclass(frozen=True)
class ControlCurve:
    """A right model's corrected score and its spread between readouts, each (shares,).

    The readouts left out the features' first `passed_over` PCs.
    """

    scores: np.ndarray
    spread: np.ndarray
    passed_over: int = 0

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Interpolate the score, which falls to 0 with the signal."""
        return _interpolate(shares, [0, *self.scores])

    def spread_at(self, shares: np.ndarray) -> np.ndarray:
        """Interpolate the spread."""
        return _interpolate(shares, [self.spread[0], *self.spread])


def _interpolate(shares: np.ndarray, values: Sequence[float]) -> np.ndarray:
    return np.interp(np.sqrt(np.maximum(shares, 0)), np.sqrt([0, *SHARES]), values)
