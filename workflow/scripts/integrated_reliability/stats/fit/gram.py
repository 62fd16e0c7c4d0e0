"""The products of a layer's stimuli with each other, summed over blocks of units."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas

from integrated_reliability.stats.blocks import LazyMatrix, unit_blocks
from integrated_reliability.stats.fit.ridge import centre

# Values within this many powers of two from 1 can be squared and summed in float32.
_SAFE_EXPONENT = 20
# Rows of a triangle mirrored at once, which stay in the processor's cache.
_MIRRORED = 256


class GramSum:
    """Adds up X X' over float32 (stimuli, units) blocks of X, filling one triangle only."""

    def __init__(self, stimuli: int) -> None:
        self._sum = np.zeros((stimuli, stimuli), np.float32)

    def add(self, block: np.ndarray) -> None:
        """Add a block's products."""
        blas.ssyrk(1, block.T, beta=1, c=self._sum.T, trans=True, overwrite_c=True)

    def finish(self) -> np.ndarray:
        """Give the whole matrix."""
        for start in range(0, len(self._sum), _MIRRORED):
            run = slice(start, start + _MIRRORED)
            self._sum[:start, run] = self._sum[run, :start].T
            self._sum[run, run] += np.tril(self._sum[run, run], -1).T
        return self._sum


def centred_blocks(features: LazyMatrix, fitted: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of units less the mean of the first `fitted` stimuli, and that mean.

    Very large or small features are all scaled by one power of two, so that their squares fit.
    """
    exponent = None
    for units in unit_blocks(features.shape[1]):
        centred, mean = centre(np.asarray(features[:, units], np.float32), fitted)
        if exponent is None and (largest := np.abs(centred[:fitted]).max()):
            exponent = -int(np.frexp(largest)[1])
        if exponent and abs(exponent) > _SAFE_EXPONENT:
            centred, mean = np.ldexp(centred, exponent), np.ldexp(mean, exponent)
        yield centred, mean


def gram_of(blocks: Iterable[np.ndarray], stimuli: int) -> np.ndarray:
    """Give X X' from (stimuli, units) blocks of X."""
    total = GramSum(stimuli)
    for block in blocks:
        total.add(block)
    return total.finish()


@dataclass(frozen=True)
class InnerProducts:
    """The products of (stimuli, units) patterns x, whose mean pattern is m.

    The mean pattern is kept apart, because its products would use up float32's digits.

    Attributes:
        gram: float32 (stimuli, stimuli), (x_i - m) . (x_j - m).
        along_mean: (stimuli,) (x_i - m) . m.
        mean_square: m . m.
        stimulus_means: (stimuli,) each stimulus's mean over the units.
        units: their number.
    """

    gram: np.ndarray
    along_mean: np.ndarray
    mean_square: float
    stimulus_means: np.ndarray
    units: int

    @classmethod
    @np.errstate(invalid="ignore", over="ignore")
    def of(cls, patterns: LazyMatrix) -> Self:
        """Multiply (stimuli, units) in one pass. A value that is not finite shows in the trace."""
        stimuli, units = patterns.shape
        total, along, of_mean = GramSum(stimuli), np.zeros((stimuli, 2)), np.zeros(2)
        for centred, mean in centred_blocks(patterns, stimuli):
            total.add(centred)
            mean_and_ones = np.stack([mean, np.ones_like(mean)], axis=1)
            along += centred @ mean_and_ones
            of_mean += mean.astype(np.float64) @ mean_and_ones
        stimulus_means = (along[:, 1] + of_mean[1]) / units
        return cls(total.finish(), along[:, 0], float(of_mean[0]), stimulus_means, units)
