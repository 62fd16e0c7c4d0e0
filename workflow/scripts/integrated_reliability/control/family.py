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
from integrated_reliability.control.samples import Sample, column_squares
from integrated_reliability.control.seeds import Gains, room_for_falling_reliability
from integrated_reliability.storage.blocks import as_index

# Standard deviations of what the method leaves open, set on the development designs of
# docs/validation.md. In a wide layer, as a share of the signal that is held but not learnt:
_EXTRAPOLATION_DOUBT = 0.13
# The same for a single dimension, whose readout need not be that of its family.
_OWN_READOUT_DOUBT = 0.2
# As a share of the missed signal, which is not quite flat: unusual images have more of it.
_UNEVEN_DOUBT = 0.02
# As a share of what the seeds' reliabilities restore.
_SEED_DOUBT = 0.1
# At 1, nothing would be left to measure.
_MOST_LOUDNESS = 0.99
# Values that stay in the processor's cache between passes.
_CACHED = 32_000


class Along(NamedTuple):
    """A sample's trial means along one seed's PCs.

    Attributes:
        spectrum: the seed's decomposition of the sample.
        leverages: (images, rank) the squares of its scores, which say how much noise each PC gets.
        coordinates: (rank, dimensions) u_j'y.
    """

    spectrum: Spectrum
    leverages: np.ndarray
    coordinates: np.ndarray


@dataclass(frozen=True)
class FamilyResult:
    """What is kept of a family.

    Attributes:
        dimensions: a row for each, with `powers.COLUMNS`.
        sums: over those that are defined.
        curve: a right model's corrected score at each of `scores.SHARES`.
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

    def __init__(self, samples: Sequence[Sample], seeds: int, units: int, gains: Gains) -> None:
        """Start, for this many `seeds` and independent `units`."""
        self._samples, self._gains = samples, gains
        sizes, dimensions = np.array([len(one.values) for one in samples]), len(samples[0].scale)
        self._weights = sizes / sizes.sum()
        # Held and shared. The noise is taken off at the end, in one pass for all seeds.
        self._parts = np.zeros((seeds, 2, dimensions))
        self._noise_weights = [np.zeros((seeds, 2, size), np.float32) for size in sizes]
        self._influence = np.zeros((3, units, dimensions), np.float32)
        self._exponents: list[float] = []
        self._first_seed: dict[int, tuple[Directions, Readout]] = {}
        self._is_wide = False

    def add(self, position: int, seed: int, along: Along, least: float) -> None:
        """Take a seed's view of a sample; `least` is the lowest readout exponent."""
        sample, spectrum = self._samples[position], along.spectrum
        directions = Directions.of(spectrum.eigenvalues, len(sample.values))
        power, varies = np.square(along.coordinates), np.isfinite(sample.scale)
        per_variance = 1 / sample.scale**2
        mean = (power @ per_variance).astype(float) / max(varies.sum(), 1)
        spare = max(directions.counts[-1], 1)
        rest = max(directions.total - mean.sum(), 0) / spare
        readout = fit_readout(directions, np.append(mean, rest), least)

        # The spare directions' power is the total less that of the others.
        of_total = readout.flat[-1] / spare
        gains = self._gains.by_rank(len(power))
        sums = np.array([gains**0, gains, readout.flat[:-1] - of_total], np.float32)
        measured = (sums @ power * per_variance).astype(float)
        measured[-1] += of_total * directions.total * (varies - sample.mean_noise)
        of_noise = sums @ along.leverages.T
        # Each of the two sums loses the flat level once for each of its terms.
        less_flat = np.c_[np.eye(2), -sums[:2].sum(axis=1, dtype=float)]
        less_flat *= self._weights[position] / directions.total
        self._parts[seed] += less_flat @ measured
        self._noise_weights[position][seed] = less_flat @ of_noise
        self._exponents.append(readout.exponent)
        self._is_wide |= directions.is_wide
        if seed == 0:
            self._first_seed[position] = directions, readout
            missed = measured[-1] - of_noise[-1] @ sample.noise
            self._add_influence(position, along, directions, missed)

    def _add_influence(
        self, position: int, along: Along, directions: Directions, missed: np.ndarray
    ) -> None:
        """Add each image's y^2 - noise for signal, y^2 - residual^2 for held, and residual^2."""
        sample, inverse = self._samples[position], directions.inverse.astype(np.float32)
        fitted = along.coordinates / sample.scale * (inverse[:-1] - inverse[-1])[:, None]
        residuals, count = along.spectrum.left @ fitted, len(sample.values)
        step = max(1, _CACHED // residuals.shape[1])
        runs = [slice(start, start + step) for start in range(0, count, step)]
        for run in runs:
            residuals[run] += inverse[-1] * sample.values[run]
        found = column_squares(residuals) / count
        factor = np.maximum(missed + sample.mean_noise, 1e-6) / (found + 1e-30)
        total, level = np.isfinite(sample.scale) * (count - 1) / count, factor * found
        means = np.array([total - sample.mean_noise, total - level, level], np.float32)[:, None]
        factor, weight = factor.astype(np.float32), float(self._weights[position] / count)
        for run in runs:
            terms = np.empty((3, *residuals[run].shape), np.float32)
            np.square(sample.values[run], out=terms[0])
            np.multiply(np.square(residuals[run]), factor, out=terms[2])
            np.subtract(terms[0], terms[2], out=terms[1])
            terms[0] -= sample.noise[run]
            terms -= means
            terms *= weight
            self._influence[:, as_index(sample.units[run])] += terms

    def _mean(self, values: Sequence[Any]) -> Any:
        """Average something that each sample has."""
        return np.tensordot(self._weights, np.array(values), axes=1)

    def _loudness(self) -> float:
        """Give the share of missed signal that would pass for held, if loud images had more of it.

        Images that drive the features strongly make up their leading directions. If they drive the
        brain strongly too, as high contrast does, even unrelated signal favours those directions.
        That is the estimate for a brain with the same power in each image, and random signs.
        """
        credited = total = 0.0
        for share, weights, sample in zip(
            self._weights, self._noise_weights, self._samples, strict=True
        ):
            power = np.vecdot(sample.values, sample.values) - sample.noise.sum(axis=1)
            credited += weights[:, 1].mean(axis=0) @ (power - power.mean())
            total += share * power.mean()
        return float(np.clip(credited / total, 0, _MOST_LOUDNESS)) if total > 0 else 0.0

    def _overlap(self) -> float:
        """Give the mean share of pairs of images that two samples have in common."""
        sets = [set(sample.units.tolist()) for sample in self._samples]
        shares = [[len(a & b) ** 2 / (len(a) * len(b)) for a in sets] for b in sets]
        return float(self._weights @ np.array(shares) @ self._weights)

    def _expected(self, position: int, held: np.ndarray) -> _Expected:
        directions, readout = self._first_seed[position]
        shape = learning.readout_shape(directions, readout.power)
        gains = self._gains.by_rank(len(shape))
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
    def finish(self) -> FamilyResult:
        """Finish. A single network has no `shared`."""
        for weights, sample in zip(self._noise_weights, self._samples, strict=True):
            self._parts -= np.tensordot(weights, sample.noise, axes=1)
        noise, present, borrowed, noise_doubt, between, scale = (
            self._mean([getattr(sample, name) for sample in self._samples])
            for name in (
                *("mean_noise", "present", "borrowed", "noise_doubt", "between_groups", "scale"),
            )
        )
        signal, (held, shared) = 1 - noise, self._parts.swapaxes(0, 1)
        found = np.clip(held.mean(axis=0), 0, 1)
        each = (self._expected(position, found) for position in range(len(self._samples)))
        expected = _Expected(*map(self._mean, zip(*each, strict=True)))
        gain, ones = float(expected.gain), np.ones(len(signal))
        uneven = _UNEVEN_DOUBT * expected.fullness * np.maximum(signal - found, 0)
        doubt = np.hypot(_EXTRAPOLATION_DOUBT * expected.unlearnt, uneven)
        shared_doubt = np.hypot(gain * doubt, _SEED_DOUBT * (gain - 1) * found)

        # An image without a trial is set to the mean, which spreads part of the signal flat.
        dilution = np.array([ones, present, present])
        defined = np.isfinite(borrowed + scale)
        values = np.stack([np.tile(signal, (len(held), 1)), held, shared], axis=1)
        values[..., ~defined] = np.nan
        if len(held) == 1:
            values[:, 2] = np.nan
        squares = self._influence[2] / np.sqrt(column_squares(self._influence[2]), dtype="f4")
        self._influence[1] /= present.astype(np.float32)
        np.multiply(self._influence[1], gain, out=self._influence[2])
        notes = [expected.room * found / present, between, noise_doubt]
        notes += [np.mean(self._exponents) * ones, self._is_wide * ones]
        notes += [self._loudness() * ones, 1 - present]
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
