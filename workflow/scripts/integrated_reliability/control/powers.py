"""The three powers behind an asymptote, with their errors, for dimensions and for pools.

All are shares of the trial means' variance:

    signal  what repeats agree on
    held    the part of it that one seed's features hold
    shared  the same without seed variation

brain_asymptote = sqrt(held / signal), and asymptote = sqrt(shared / signal). The powers are
unbiased and unclipped, so they can be averaged over dimensions, layers and subjects.
"""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy import special

from integrated_reliability.reliability.intervals import Columns, with_bounds
from integrated_reliability.reliability.uncertainty import LEVEL

# The part of the signal that each asymptote counts.
PARTS = {"brain_asymptote": "held", "asymptote": "shared"}
# Averaged with the powers. `room` is by how much `shared` may be too low, and `between_groups` by
# how much both parts may be too high. `extrapolated` is 1 in a wide layer. `loudness` is the share
# of missed signal that may pass for held, and `absent` the share of images without a trial.
_NOTES = (
    *("room", "between_groups", "noise_doubt", "readout_exponent", "extrapolated"),
    *("loudness", "absent"),
)
COLUMNS = (
    *("signal", "signal_variance"),
    *(part + end for part in PARTS.values() for end in ("", "_variance", "_covariance")),
    *_NOTES,
    # The part of each variance that is the same error in every subject: doubts, and the seeds.
    *(f"{part}_common" for part in ("signal", *PARTS.values())),
)
_QUANTILE = special.ndtri((1 + LEVEL) / 2)


@dataclass(frozen=True)
class Powers:
    """Signal, held and shared, along each axis of length 3. The last axis is the dimensions.

    Attributes:
        values: (seeds, 3, dimensions).
        influence: (3, units, dimensions) of each independent image.
        chance: (3, dimensions) standard deviations that no single image's influence shows.
        doubt: (3, dimensions) standard deviations of what the method leaves open.
        squares: (units, dimensions) the squared residuals, centred and scaled to a norm of 1.
        notes: (notes, dimensions).
        counts: (dimensions,) 1, or the number of dimensions that were summed.
    """

    values: np.ndarray
    influence: np.ndarray
    chance: np.ndarray
    doubt: np.ndarray
    squares: np.ndarray
    notes: np.ndarray
    counts: np.ndarray

    def _parts(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def summed(self, members: np.ndarray) -> "Powers":
        """Sum the dimensions of a mask into one."""
        parts = [part if members.all() else part[..., members] for part in self._parts()]
        return Powers(*(part.sum(axis=-1, keepdims=True) for part in parts))

    def __add__(self, other: "Powers") -> "Powers":
        return Powers(*(a + b for a, b in zip(self._parts(), other._parts(), strict=True)))

    @np.errstate(divide="ignore", invalid="ignore")
    def table(self) -> pd.DataFrame:
        """Give COLUMNS, as means if dimensions were summed.

        Doubts are common to all dimensions. Chance errors average out as far as the dimensions'
        squared residuals do.
        """
        counts, influence = self.counts, self.influence
        chance = self.chance * np.sqrt(np.einsum("ud,ud->d", self.squares, self.squares)) / counts
        covariance = np.einsum("kud,ud->kd", influence, influence[0])
        common = self.doubt**2
        if len(self.values) > 1:
            common += self.values.var(axis=0, ddof=1) / len(self.values)
        variance = np.einsum("kud,kud->kd", influence, influence) + chance**2 + common
        values = self.values.mean(axis=0) / counts
        variance, covariance = variance / counts**2, covariance / counts**2
        columns = [values[0], variance[0]]
        columns += [each[part] for part in (1, 2) for each in (values, variance, covariance)]
        columns += [*self.notes / counts, *common / counts**2]
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def signed_root(values: np.ndarray) -> np.ndarray:
    """Take roots that keep the sign, since an unbiased estimate of a square can be negative."""
    return np.sign(values) * np.sqrt(np.abs(values))


@dataclass(frozen=True)
class Share:
    """A part of the signal, over the signal. All arrays are (rows,).

    Attributes:
        covariance: of the part and the signal.
        below: by how much the part may be too high, besides its variance.
        above: by how much it may be too low.
    """

    part: np.ndarray
    variance: np.ndarray
    covariance: np.ndarray
    signal: np.ndarray
    signal_variance: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, shared: np.ndarray | bool) -> "Share":
        """Read `shared` from the rows of that mask, and `held` from the others."""

        def column(name: str) -> np.ndarray:
            return rows[name].to_numpy(float)

        part, variance, covariance = (
            np.where(shared, column(f"shared{end}"), column(f"held{end}"))
            for end in ("", "_variance", "_covariance")
        )
        # If the share B of the missed signal passes for held, the missed is 1 / (1 - B) times what
        # is measured. That cannot be known to be less than its standard error.
        missed = np.maximum(column("signal") - part, np.sqrt(variance))
        found, loudness = np.maximum(part, 0), column("loudness")
        doubts = column("between_groups") + missed * loudness / (1 - loudness)
        below = np.minimum(doubts + column("absent") * found, found)
        above = np.where(shared, column("room"), 0)
        return cls(
            part, variance, covariance, column("signal"), column("signal_variance"), below, above
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def columns(self, name: str) -> Columns:
        """Give the root of the share, and its bounds by Fieller's method.

        The interval holds every s for which part - s x signal is not credibly different from 0.
        It is infinite if the signal may be zero.
        """
        a = self.signal**2 - _QUANTILE**2 * self.signal_variance
        bounds = []
        for sign, part in ((-1, self.part - self.below), (1, self.part + self.above)):
            b = part * self.signal - _QUANTILE**2 * self.covariance
            half = np.sqrt(np.maximum(b**2 - a * (part**2 - _QUANTILE**2 * self.variance), 0))
            bounds.append(signed_root(np.where(a > 0, (b + sign * half) / a, sign * np.inf)))
        share = self.part / np.where(self.signal > 0, self.signal, np.nan)
        return with_bounds(name, signed_root(share), *bounds)

    @np.errstate(divide="ignore", invalid="ignore")
    def chances(self, level: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Give the p-values for a root below `level`, and for one above it.

        Either claim needs a signal, so neither is surer than that.
        """
        share = level**2
        distance = self.part - share * self.signal
        variance = self.variance - 2 * share * self.covariance + share**2 * self.signal_variance
        error = np.sqrt(np.maximum(variance, 0))
        no_signal = special.ndtr(-self.signal / np.sqrt(self.signal_variance))
        return (
            np.maximum(special.ndtr((distance + self.above) / error), no_signal),
            np.maximum(special.ndtr((self.below - distance) / error), no_signal),
        )
