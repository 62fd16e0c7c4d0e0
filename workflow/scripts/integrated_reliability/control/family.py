"""Measure the powers of a family: dimensions that get one fit of the readout's curve.

For one seed, let P_j be (u_j'y)^2 less the noise along u_j, and c the flat level of P. Then

    signal = the mean of P over all directions
    held   = the sum of P_j - c over the features' directions, over the number of all directions
    shared = the same, with each term divided by the seeds' reliability at its rank
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.alignment.ridge import Spectrum
from integrated_reliability.control import learning
from integrated_reliability.control.powers import Powers
from integrated_reliability.control.readout import Directions, Readout, fit_readout
from integrated_reliability.control.samples import Sample
from integrated_reliability.control.seeds import bin_of, room_for_falling_reliability

# Standard deviations of what the method leaves open, set on the development designs of
# docs/validation.md. In a wide layer, as a share of the signal that is held but not learnt:
_EXTRAPOLATION_DOUBT = 0.13
# The same for a single dimension, whose readout need not be that of its family.
_OWN_READOUT_DOUBT = 0.2
# As a share of the missed signal, which is not quite flat: unusual images have more of it.
_UNEVEN_DOUBT = 0.02
# As a share of what the seeds' reliabilities restore.
_SEED_DOUBT = 0.1


@dataclass(frozen=True)
class FamilyResult:
    """What is kept of a family.

    Attributes:
        dimensions: a row for each, with `powers.COLUMNS`.
        sums: over those that are defined.
        curve: a right model's corrected score at each of `learning.SHARES`.
        rate: see `learning.learning_rate`.
    """

    dimensions: pd.DataFrame
    sums: Powers
    curve: np.ndarray
    rate: float


class _Expected(NamedTuple):
    """What one sample's readout implies. Arrays end in the dimensions, but for the curve."""

    chance: np.ndarray
    unlearnt: np.ndarray
    fullness: float
    gain: float
    room: float
    curve: np.ndarray
    rate: float


class Family:
    """Takes each seed's decomposition of each sample in turn, and keeps only sums.

    Errors are found from the first seed. Other seeds see the same noise, so they lower them little.
    """

    def __init__(
        self, samples: Sequence[Sample], seeds: int, units: int, starts: np.ndarray
    ) -> None:
        """Start, for this many `seeds` and independent `units`, and bins of ranks at `starts`."""
        self._samples, self._starts = samples, starts
        sizes, dimensions = np.array([len(one.values) for one in samples]), len(samples[0].scale)
        self._weights = sizes / sizes.sum()
        self._held = np.zeros((seeds, len(starts), dimensions))
        self._influence = np.zeros((3, units, dimensions), np.float32)
        self._exponents: list[float] = []
        self._first_seed: dict[int, tuple[Directions, Readout]] = {}
        self._is_wide = False

    def add(
        self, position: int, seed: int, spectrum: Spectrum, coordinates: np.ndarray, least: float
    ) -> None:
        """Take a sample's (rank, dimensions) u_j'y; `least` is the lowest readout exponent."""
        sample = self._samples[position]
        directions = Directions.of(spectrum.eigenvalues, len(sample.values))
        coordinates = coordinates / sample.scale
        power, varies = np.square(coordinates), np.isfinite(sample.scale)
        mean = power.sum(axis=1, dtype=float) / max(varies.sum(), 1)
        spare = max(directions.counts[-1], 1)
        rest = max(directions.total - mean.sum(), 0) / spare
        readout = fit_readout(directions, np.append(mean, rest), least)

        # The spare directions' power is the total less that of the others.
        of_total = readout.flat[-1] / spare
        members = bin_of(self._starts, len(power)) == np.arange(len(self._starts))[:, None]
        sums = np.vstack([members, readout.flat[:-1] - of_total]).astype(np.float32)
        measured = sums @ power - (sums @ np.square(spectrum.left).T) @ sample.noise
        missed = measured[-1] + of_total * directions.total * (varies - sample.mean_noise)
        excess = measured[:-1] - members.sum(axis=1)[:, None] * missed
        self._held[seed] += self._weights[position] * excess / directions.total
        self._exponents.append(readout.exponent)
        self._is_wide |= directions.is_wide
        if seed == 0:
            self._first_seed[position] = directions, readout
            self._add_influence(position, spectrum, directions, coordinates, missed)

    def _add_influence(
        self,
        position: int,
        spectrum: Spectrum,
        directions: Directions,
        coordinates: np.ndarray,
        missed: np.ndarray,
    ) -> None:
        """Add each image's y^2 - noise for signal, y^2 - residual^2 for held, and residual^2."""
        sample, inverse = self._samples[position], directions.inverse.astype(np.float32)
        squares = inverse[-1] * sample.values
        squares -= spectrum.left @ (coordinates * (inverse[-1] - inverse[:-1])[:, None])
        np.square(squares, out=squares)
        level = np.maximum(missed + sample.mean_noise, 1e-6)
        squares *= (level / (squares.mean(axis=0) + 1e-30)).astype(np.float32)
        total, weight = np.square(sample.values), float(self._weights[position] / len(squares))
        for sums, term in zip(
            self._influence, (total - sample.noise, total - squares, squares), strict=True
        ):
            term -= term.mean(axis=0)
            term *= weight
            sums[sample.units] += term

    def _mean(self, values: Sequence[Any]) -> Any:
        """Average something that each sample has."""
        return np.tensordot(self._weights, np.array(values), axes=1)

    def _overlap(self) -> float:
        """Give the mean share of pairs of images that two samples have in common."""
        sets = [set(sample.units.tolist()) for sample in self._samples]
        shares = [[len(a & b) ** 2 / (len(a) * len(b)) for a in sets] for b in sets]
        return float(self._weights @ np.array(shares) @ self._weights)

    def _expected(self, position: int, gains: np.ndarray, held: np.ndarray) -> _Expected:
        directions, readout = self._first_seed[position]
        shape = learning.readout_shape(directions, readout.power)
        gains = gains[bin_of(self._starts, len(shape))]
        return _Expected(
            np.array([_chance(directions, readout, shape, g, held) for g in (gains**0, gains)]),
            learning.unlearnt(directions, shape, held) if directions.is_wide else 0 * held,
            min(2 * len(shape) / directions.total, 1),
            float(directions.mean(shape * gains)),
            float(directions.mean(readout.power * room_for_falling_reliability(gains)))
            / float(directions.mean(readout.power) + learning.FAINT),
            learning.control_curve(directions, shape, gains),
            learning.learning_rate(directions, shape, float(held.mean())),
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def finish(self, gains: np.ndarray) -> FamilyResult:
        """Finish with each bin's factor 1 / rho. A single network has no `shared`."""
        noise, present, borrowed, noise_doubt, between, scale = (
            self._mean([getattr(sample, name) for sample in self._samples])
            for name in (
                *("mean_noise", "present", "borrowed", "noise_doubt", "between_groups", "scale"),
            )
        )
        signal, held = 1 - noise, self._held.sum(axis=1)
        found = np.clip(held.mean(axis=0), 0, 1)
        each = (self._expected(position, gains, found) for position in range(len(self._samples)))
        expected = _Expected(*map(self._mean, zip(*each, strict=True)))
        gain, ones = float(expected.gain), np.ones(len(signal))
        uneven = _UNEVEN_DOUBT * expected.fullness * np.maximum(signal - found, 0)
        doubt = np.hypot(_EXTRAPOLATION_DOUBT * expected.unlearnt, uneven)
        shared_doubt = np.hypot(gain * doubt, _SEED_DOUBT * (gain - 1) * found)

        # An image without a trial is set to the mean, which spreads part of the signal flat.
        dilution = np.array([ones, present, present])
        defined = np.isfinite(borrowed + scale)
        values = np.stack([np.tile(signal, (len(held), 1)), held, gains @ self._held], axis=1)
        values[..., ~defined] = np.nan
        if len(held) == 1:
            values[:, 2] = np.nan
        squares = self._influence[2] / np.linalg.norm(self._influence[2], axis=0)
        self._influence[2] = gain * self._influence[1]
        self._influence /= dilution[:, None].astype(np.float32)
        notes = [expected.room * found / present, between, noise_doubt]
        notes += [np.mean(self._exponents) * ones, self._is_wide * ones]
        powers = Powers(
            values / dilution,
            self._influence,
            np.sqrt([borrowed, *self._overlap() * expected.chance]) / dilution,
            np.array([noise_doubt, doubt, shared_doubt]) / dilution,
            squares,
            np.where(defined, notes, np.nan),
            ones,
        )
        own = np.outer([0, 1, gain], _OWN_READOUT_DOUBT * expected.unlearnt) / dilution
        single = replace(powers, doubt=np.hypot(powers.doubt, own))
        return FamilyResult(
            single.table(), powers.summed(defined), expected.curve, float(expected.rate)
        )


def _chance(
    directions: Directions, readout: Readout, shape: np.ndarray, gains: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """Give the (dimensions,) variance that comes from pairs of images, not from single ones.

    The estimate is a weighted sum of squared coordinates, each with the variance 2 m_j^2. What a
    fixed readout gives a well-measured direction is no matter of chance, and the part of the
    weights that is alike for all directions is already in the images' influences.
    """
    total, counts = directions.total, directions.counts
    inside = np.append(gains[:-1], 0)
    usual = directions.mean(shape * gains)
    weights = (inside - usual) / total - inside.sum() / total * readout.flat / np.maximum(counts, 1)
    random = np.minimum(directions.inverse, 1)
    squared, level = counts * weights**2, 1 - held
    variance = held**2 * (squared @ (shape**2 * random)) + 2 * held * level * (squared @ shape)
    return 2 * np.maximum(variance + level**2 * (squared.sum() - usual**2 / total), 0)
