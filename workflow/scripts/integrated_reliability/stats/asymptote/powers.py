"""The three powers behind an asymptote, and its interval.

All are shares of the trial means' variance:

    SIGNAL  what repeats agree on
    HELD    the part of it that one seed's features hold
    SHARED  the same without seed variation

brain_asymptote = sqrt(HELD / SIGNAL), and asymptote = sqrt(SHARED / SIGNAL). The powers take the
place of the three correlations in an `Influence` or `Estimates`, so they are pooled, averaged over
subjects and compared by the same code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import (
    NORMAL_QUANTILE,
    Estimates,
    summarise,
)
from integrated_reliability.stats.rows import Interval, RowArrays

SHARED, HELD, SIGNAL = range(3)


@dataclass(frozen=True)
class Bracket(RowArrays):
    """What sampling errors leave out. All are (rows,) unless stated, and can be averaged.

    Attributes:
        floor: the power that the weakest penalty's fit predicts, with nothing extrapolated.
        floor_low: the lower end of its interval.
        below: (rows, 2) by how much SHARED and HELD may be too high.
        above: (rows, 2) by how much they may be too low.
        noise_doubt: see `Sample`. It is part of `below` and `above`.
        exponent: that of the best readout; NaN if nothing is extrapolated.
        rate: see `control.learning_rate`.
        stimuli: how many were fitted at once.
    """

    floor: np.ndarray
    floor_low: np.ndarray
    below: np.ndarray
    above: np.ndarray
    noise_doubt: np.ndarray
    exponent: np.ndarray
    rate: np.ndarray
    stimuli: np.ndarray

    @classmethod
    def unknown(cls, rows: int) -> Self:
        """Give rows of NaN."""
        one, two = np.full(rows, np.nan), np.full((rows, 2), np.nan)
        return cls(one, one, two, two, one, one, one, one)

    def spanning(self, values: np.ndarray, r_xx: np.ndarray) -> "Bracket":
        """Let SHARED of (rows, 3) `values` reach down to HELD / r_xx, the paper's correction.

        The seeds' gain is too large where a fit can leave out what each seed has of its own.
        """
        least = (values[:, HELD] - self.below[:, HELD]) / np.clip(np.nan_to_num(r_xx), 0.1, 1)
        below = np.fmax(self.below[:, SHARED], values[:, SHARED] - least)
        return replace(self, below=np.c_[below, self.below[:, HELD]])

    def mean(self) -> "Bracket":
        """Average the rows into one."""
        mean = Bracket(*(part.mean(axis=0, keepdims=True) for part in self.parts()))
        known = np.ma.masked_invalid(self.exponent).mean(keepdims=True)
        return replace(mean, exponent=np.ma.filled(known, np.nan))


@dataclass(frozen=True)
class Powers:
    """The powers of some rows. A single network has no SHARED."""

    estimates: Estimates
    bracket: Bracket

    @classmethod
    def unknown(cls, rows: int) -> Self:
        """Give rows without an asymptote."""
        nothing = np.full((rows, 3, 3), np.nan)
        return cls(Estimates.of(nothing[:, 0], nothing, 1), Bracket.unknown(rows))

    @classmethod
    def concatenate(cls, blocks: "Sequence[Powers]") -> Self:
        """Join blocks of rows."""
        return cls(
            Estimates.concatenate([one.estimates for one in blocks]),
            Bracket.concatenate([one.bracket for one in blocks]),
        )

    def rows(self, which: np.ndarray | slice) -> "Powers":
        """Select rows."""
        return Powers(self.estimates.rows(which), self.bracket.rows(which))

    @property
    def signal(self) -> np.ndarray:
        """(rows,) SIGNAL."""
        return self.estimates.values[:, SIGNAL]

    @property
    def floor(self) -> np.ndarray:
        """(rows,) the correlation that the features are shown to hold, with no extrapolation."""
        return self.root(np.minimum(self.bracket.floor, self.estimates.values[:, HELD]))

    def root(self, power: np.ndarray) -> np.ndarray:
        """Turn (rows,) power into a correlation, from 0 to 1."""
        return np.sqrt(np.clip(power / np.where(self.signal > 0, self.signal, np.nan), 0, 1))

    @staticmethod
    def gradient(part: int, share: np.ndarray) -> np.ndarray:
        """Give the (rows, 3) gradient of the part less `share` times the signal."""
        return np.eye(3)[part] - share[:, None] * np.eye(3)[SIGNAL]

    @np.errstate(divide="ignore", invalid="ignore")
    def asymptote(self, part: int) -> Interval:
        """Give the root of SHARED or HELD over the signal, and its bounds by Fieller's method.

        They hold every s for which part - s x signal is not credibly different from 0, with the
        part anywhere in its bracket. If the signal may be zero, they are 0 and 1.
        """
        estimates, bracket, signal = self.estimates, self.bracket, self.signal
        power, covariance = estimates.values[:, part], estimates.stimuli
        quantile = estimates.radius(self.gradient(part, np.clip(power / signal, 0, 1))) ** 2
        quantile = np.fmax(quantile, NORMAL_QUANTILE**2)
        a, ends = signal**2 - quantile * covariance[:, SIGNAL, SIGNAL], []
        for sign, edge in (-1, power - bracket.below[:, part]), (1, power + bracket.above[:, part]):
            b = edge * signal - quantile * covariance[:, part, SIGNAL]
            c = edge**2 - quantile * covariance[:, part, part]
            ends.append(signal * (b + sign * np.sqrt(np.maximum(b**2 - a * c, 0))) / a)
        value = self.root(power)
        low = np.where(a > 0, self.root(np.fmax(ends[0], bracket.floor_low)), 0)
        high = np.where(a > 0, self.root(ends[1]), 1)
        return Interval(value, np.minimum(low, value), np.maximum(high, value))

    @np.errstate(divide="ignore", invalid="ignore")
    def chances(self, part: int, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the p-values for an asymptote below the (rows,) `level`, and for one above it.

        Either claim needs a signal, so neither is surer than that.
        """
        estimates, bracket, needed = self.estimates, self.bracket, level**2 * self.signal
        distance = estimates.values[:, part] - needed
        error = estimates.error(self.gradient(part, level**2))
        below = error.probability_below(distance + bracket.above[:, part])
        above = error.probability_below(bracket.below[:, part] - distance)
        of_floor = (needed - bracket.floor) / (bracket.floor - bracket.floor_low)
        above = np.fmin(above, special.ndtr(NORMAL_QUANTILE * of_floor))
        no_signal = special.ndtr(-self.signal / np.sqrt(estimates.stimuli[:, SIGNAL, SIGNAL]))
        return np.maximum(below, no_signal), np.maximum(above, no_signal)


@dataclass(frozen=True)
class PooledPowers:
    """The powers of a pool, as one row whose influences lie on the named `clusters`."""

    influence: Influence
    clusters: list[str]
    bracket: Bracket

    @property
    def powers(self) -> Powers:
        """Reduce the influences to covariances."""
        return Powers(summarise(self.influence, folds=1), self.bracket)

    @classmethod
    def mean(cls, pools: "Sequence[PooledPowers]") -> Self:
        """Average pools. Stimuli of one name count as one."""
        rows, clusters = Influence.aligned([(one.influence, one.clusters) for one in pools])
        bracket = Bracket.concatenate([one.bracket for one in pools]).mean()
        return cls(rows.weighted(np.full((1, len(pools)), 1 / len(pools))), clusters, bracket)
