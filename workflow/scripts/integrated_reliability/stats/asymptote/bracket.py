"""From the leave-out products of some families of dimensions to their powers and brackets.

The dimensions of a family share one choice of readouts: those of a region, or a bin of its PCs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from integrated_reliability.stats.asymptote.control import RightModel
from integrated_reliability.stats.asymptote.powers import Bracket, PooledPowers, Powers
from integrated_reliability.stats.asymptote.products import Products, multiply
from integrated_reliability.stats.asymptote.readouts import EXPONENTS, readings
from integrated_reliability.stats.asymptote.sample import Sample
from integrated_reliability.stats.asymptote.seeds import seed_gains
from integrated_reliability.stats.fit.ridge import Spectrum
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.standardise import sum_clusters
from integrated_reliability.stats.reliability.uncertainty import (
    CROSS_VALIDATED,
    NORMAL_QUANTILE,
    Estimates,
)

# In a smaller sample, errors cannot be estimated.
FEWEST_STIMULI = 40
# The three tuned constants. An interval reaches beyond each reading by a share of what that
# extrapolates: far on the side where the method is known to err, and less far on the other.
_FAR, _NEAR = 0.5, 0.2
# And by this share of the signal in any case.
_LEAST_DOUBT = 0.04


@dataclass(frozen=True)
class Family:
    """The asymptotes of some dimensions, and of their pool, unless none of them is defined."""

    dimensions: Powers
    pooled: PooledPowers | None = None
    right_model: RightModel | None = None


def _overshoot(
    products: np.ndarray, weight: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, float]:
    """Give the factors by which the fits' predictions are too large, and the first one's error.

    A fit gives loud stimuli little weight. If the brain does not grow with them as the features
    do, its slope suits the quiet ones, and overshoots on the rest. The factor is the slope of the
    brain on the prediction under the fit's weights, over that under equal weights. All arguments
    are (penalties, stimuli).
    """
    share = expected / expected.sum(axis=1, keepdims=True)
    weight = weight / np.vecdot(weight, share)[:, None]
    total = products.sum(axis=1)
    factors = np.where(total > 0, np.vecdot(weight, products) / total, 1)
    error = np.linalg.norm((weight[0] - 1) * (products[0] - total[0] * share[0])) / share.shape[1]
    return np.clip(np.nan_to_num(factors, nan=1), 1, 2), float(error)


def _bracket(
    rows: Estimates, weights: np.ndarray, gain: float, doubt: np.ndarray, **rest: np.ndarray | float
) -> Bracket:
    """Span all readings of some rows, whose `values` and `stimuli` are those of the terms.

    `weights` is (readings, terms): first the estimate, and last the floor. `doubt` is a further
    (rows,) half-width.
    """
    signal, held = rows.values[:, -1:], rows.values @ weights.T
    floor, possible = held[:, -1:], np.minimum(held, signal)
    directions = weights - np.clip(held / signal, 0, 1)[..., None] * np.eye(weights.shape[1])[-1]
    variance = np.maximum(np.vecdot(directions @ rows.stimuli, directions), 0)
    error = NORMAL_QUANTILE * np.sqrt(variance)
    wider = np.hypot(error, np.hypot(doubt[:, None], _LEAST_DOUBT * signal))
    lows = possible - np.hypot(wider, _FAR * np.maximum(possible - floor, 0))
    highs = held + np.hypot(wider, _NEAR * np.maximum(held - floor, 0))
    # The estimate's own error is added when the interval is made.
    below = np.maximum(held[:, 0] - error[:, 0] - lows[:, :-1].min(axis=1), 0)
    above = highs[:, :-1].max(axis=1) - held[:, 0] - error[:, 0]
    # Where reliability falls with rank, the seeds' gain is too small.
    restored = (gain - 1) * np.maximum(held[:, 0], 0)
    return Bracket(
        floor=floor[:, 0],
        floor_low=possible[:, -1] - wider[:, -1],
        below=np.c_[np.hypot(gain * below, _NEAR * restored), below],
        above=np.c_[np.hypot(gain * above, _FAR * restored), above],
        **{name: np.broadcast_to(value, len(held)) for name, value in rest.items()},
    )


def _weights(
    found: Products, terms: np.ndarray, covariance: np.ndarray, least_exponent: float
) -> tuple[np.ndarray, float, float]:
    """Give a family's weights for `_bracket`, its exponent, and the error of its `_overshoot`."""
    mean, floor = terms.mean(axis=1), np.eye(len(terms) - 1)[0]
    overshoot, error = _overshoot(terms[:-1], found.weight, found.expected)
    less_signal = (
        np.c_[np.eye(len(floor)), -np.clip(mean[:-1] / mean[-1], 0, 1)] / overshoot[:, None]
    )
    errors = less_signal @ covariance @ less_signal.T
    allowed, exponent = readings(mean[:-1] / overshoot, errors, found.learnt, least_exponent)
    weights = np.pad(np.vstack([allowed, floor]) / overshoot, [(0, 0), (0, 1)])
    # No more can be held than there is, so the estimate stops extrapolating there.
    best, least = weights[[0, -1]] @ mean
    stretch = max(mean[-1] - least, 0) / (best - least) if best > max(mean[-1], least) else 1
    return np.vstack([weights[-1] + stretch * (weights[0] - weights[-1]), weights]), exponent, error


@dataclass(frozen=True)
class _Measured:
    """All samples' products and `seed_gains`, with the (stimuli,) `clusters` and their names."""

    found: Products
    gains: np.ndarray
    clusters: np.ndarray
    names: list[str]
    noise_doubt: np.ndarray
    least_exponent: float

    @np.errstate(divide="ignore", invalid="ignore")
    def family(self, position: int, members: np.ndarray, defined: np.ndarray) -> Family:
        """Finish one family, of whose `members` these are `defined`."""
        if not defined.any():
            return Family(Powers.unknown(len(members)))
        found, by_seed = self.found, self.found.pooled[position]
        terms, (seeds, size, count) = by_seed.mean(axis=0, dtype=float), by_seed.shape
        mean, cells = terms.mean(axis=1), (terms - terms.mean(axis=1, keepdims=True)) / count
        stimuli = sum_clusters(cells, self.clusters)
        # Two stimuli meet twice, as under cross-validation. And twins are no independent evidence.
        floor = cells[0] - np.clip(mean[0] / mean[-1], 0, 1) * cells[-1]
        twins = (
            floor @ (found.together @ floor) / np.square(sum_clusters(floor, self.clusters)).sum()
        )
        inflation = CROSS_VALIDATED * np.fmax(twins, 1)
        covariance = inflation * stimuli @ stimuli.T
        weights, exponent, error = _weights(found, terms, covariance, self.least_exponent)

        spectrum = found.first.spectrum
        right = RightModel.of(spectrum, found.power[position], weights[0] @ mean, self.gains)
        to_powers = np.array([right.gain * weights[0], weights[0], np.eye(size)[-1]])
        unknown = np.where([seeds == 1, False, False], np.nan, 0)
        values = np.where(defined[:, None], found.means[members], np.nan)
        own, doubt = inflation * found.covariance[members], self.noise_doubt[members]
        # The pool is bracketed as one more row.
        doubt = np.append(doubt, doubt[defined].mean())
        bracket = _bracket(
            Estimates.of(np.vstack([values, mean]), np.vstack([own, covariance[None]]), 1),
            weights,
            right.gain,
            np.hypot(NORMAL_QUANTILE * error, doubt),
            noise_doubt=doubt,
            exponent=exponent,
            rate=right.rate,
            stimuli=right.stimuli,
        )
        errors = to_powers @ own @ to_powers.T
        each = Estimates.of(values @ to_powers.T + unknown, errors, len(self.names) - 1)
        # Two seeds cannot show how seeds vary.
        spread = (seeds > 2) / count / np.sqrt(seeds * max(seeds - 1, 1))
        of_seeds = sum_clusters(to_powers @ (by_seed - terms) * spread, self.clusters)
        influence = Influence(
            (to_powers @ mean + unknown)[None],
            (np.sqrt(inflation) * to_powers @ stimuli).astype(np.float32)[None],
            of_seeds.swapaxes(0, 1).astype(np.float32)[None],
            np.empty((1, 3, 0, len(self.names)), np.float32),
        )
        pooled = PooledPowers(influence, self.names, bracket.rows([-1]))
        return Family(Powers(each, bracket.rows(slice(-1))), pooled, right)


def asymptotes(
    samples: Sequence[Sample],
    spectra: Sequence[Iterable[Spectrum]],
    units: int,
    families: Sequence[np.ndarray],
    cluster_names: list[str],
    least_exponent: float,
) -> list[Family]:
    """Measure one layer's asymptotes.

    Args:
        samples: the same dimensions on different stimuli. Each sample is fitted by itself.
        spectra: for each sample, each seed's decomposition of its stimuli.
        units: the layer's width; 0 if it is constant in some sample.
        families: for each, the positions of its dimensions.
        cluster_names: one for each number in the samples' `clusters`.
        least_exponent: readouts whiter than this are ruled out.
    """
    defined = np.all([one.defined for one in samples], axis=0)
    weights = np.hstack([defined[own] / max(defined[own].sum(), 1) for own in families])
    layout = weights, np.hstack(families), np.cumsum([0, *map(len, families)])
    shares, found = sparse.csc_array(layout, (len(defined), len(families)), "f4").tocsr(), None
    if units and defined.any() and min(len(one.clusters) for one in samples) >= FEWEST_STIMULI:
        for sample, own in zip(samples, spectra, strict=True):
            more = multiply(sample, own, units, shares, found)
            found = found.beside(more) if found else more
    # Features that predict nothing of themselves in other groups say nothing about a brain.
    if found is None or found.learnt[EXPONENTS == 1, 0] <= 0.01:
        return [Family(Powers.unknown(len(members))) for members in families]
    used, clusters = np.unique(np.hstack([one.clusters for one in samples]), return_inverse=True)
    names, doubt = [cluster_names[at] for at in used], np.mean([s.noise_doubt for s in samples], 0)
    gains = seed_gains(found.pairs, len(found.first.spectrum.eigenvalues))
    measured = _Measured(found, gains, clusters, names, doubt, least_exponent)
    return [measured.family(at, members, defined[members]) for at, members in enumerate(families)]
