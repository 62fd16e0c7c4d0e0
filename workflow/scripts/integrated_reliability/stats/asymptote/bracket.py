"""From the leave-out products of some families of dimensions to their powers and brackets.

The dimensions of a family share one choice of readouts: those of a region, or a bin of its PCs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from integrated_reliability.stats.asymptote.control import RightModel
from integrated_reliability.stats.asymptote.powers import (
    Bracket,
    PooledPowers,
    Powers,
)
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
_LEAST_DOUBT = 0.02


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


@dataclass(frozen=True)
class _AllProducts:
    """The products of all samples, with their stimuli side by side. See `Products`."""

    parts: Sequence[Products]
    means: np.ndarray
    covariance: np.ndarray
    learnt: np.ndarray
    weight: np.ndarray
    expected: np.ndarray
    twins: sparse.csr_array
    gains: np.ndarray
    clusters: np.ndarray
    names: list[str]
    noise_doubt: np.ndarray

    @classmethod
    def of(
        cls, parts: Sequence[Products], samples: Sequence[Sample], names: list[str]
    ) -> "_AllProducts":
        sizes = np.array([len(one.clusters) for one in samples])
        shares = sizes / sizes.sum()
        used, clusters = np.unique(np.hstack([s.clusters for s in samples]), return_inverse=True)
        return cls(
            parts,
            np.tensordot(shares, [np.mean(one.means, axis=0) for one in parts], axes=1),
            np.tensordot(shares**2, [one.covariance for one in parts], axes=1),
            np.tensordot(shares, [np.mean(one.learnt, axis=0) for one in parts], axes=1),
            np.hstack([one.weight for one in parts]),
            np.hstack([one.expected for one in parts]),
            sparse.block_diag([one.twins for one in parts], format="csr"),
            seed_gains([pair for one in parts for pair in one.pairs], len(parts[0].eigenvalues)),
            clusters,
            [names[number] for number in used],
            shares @ [one.noise_doubt for one in samples],
        )

    def family(
        self, position: int, members: np.ndarray, defined: np.ndarray, least: float
    ) -> Family:
        """Finish one family, of whose `members` some are `defined`."""
        by_seed = np.concatenate([[own[position] for own in one.pooled] for one in self.parts], -1)
        terms, (seeds, size, count) = by_seed.mean(axis=0, dtype=float), by_seed.shape
        overshoot, overshoot_error = _overshoot(terms[:-1], self.weight, self.expected)
        mean, cells = terms.mean(axis=1), (terms - terms.mean(axis=1, keepdims=True)) / count
        stimuli = sum_clusters(cells, self.clusters)
        # Twins in different clusters are no independent evidence.
        floor = np.eye(size)[0] - np.clip(mean[0] / mean[-1], 0, 1) * np.eye(size)[-1]
        shared = floor @ cells @ self.twins @ (floor @ cells) / np.square(floor @ stimuli).sum()
        # Two stimuli meet twice, as under cross-validation.
        inflation = CROSS_VALIDATED * (1 + np.fmax(shared, 0))
        covariance = inflation * stimuli @ stimuli.T

        less_signal = np.c_[np.eye(size - 1), -np.clip(mean[:-1] / mean[-1], 0, 1)]
        less_signal /= overshoot[:, None]
        errors = less_signal @ covariance @ less_signal.T
        found = readings(mean[:-1] / overshoot, errors, self.learnt, least)
        weights = np.c_[np.vstack([found.weights, np.eye(size - 1)[0]]) / overshoot]
        weights = np.c_[weights, np.zeros(len(weights))]
        # No more can be held than there is, so the estimate stops extrapolating there.
        best, least_held = weights[[0, -1]] @ mean
        stretch = np.clip((mean[-1] - least_held) / (best - least_held), 0, 1)
        stretch = stretch if best > max(mean[-1], least_held) else 1
        weights = np.vstack([weights[-1] + stretch * (weights[0] - weights[-1]), weights])

        first = self.parts[0]
        right = RightModel.of(
            first.eigenvalues, first.power[position], weights[0] @ mean, self.gains, first.stimuli
        )
        to_powers = np.array([right.gain * weights[0], weights[0], np.eye(size)[-1]])
        unknown = np.where([seeds == 1, False, False], np.nan, 0)

        def bracket(values: np.ndarray, covariance: np.ndarray, doubt: np.ndarray) -> Bracket:
            of_overshoot = NORMAL_QUANTILE * overshoot_error
            return _bracket(
                Estimates.of(values, covariance, 1),
                weights,
                right.gain,
                np.hypot(of_overshoot, doubt),
                noise_doubt=doubt,
                exponent=found.exponent,
                rate=right.rate,
                stimuli=first.stimuli,
            )

        values = np.where(defined[:, None], self.means[members], np.nan)
        own = inflation * self.covariance[members]
        dimensions = Powers(
            Estimates.of(
                values @ to_powers.T + unknown, to_powers @ own @ to_powers.T, len(self.names) - 1
            ),
            bracket(values, own, self.noise_doubt[members]),
        )
        # Two seeds cannot show how seeds vary.
        spread = (seeds > 2) / count / np.sqrt(seeds * max(seeds - 1, 1))
        of_seeds = sum_clusters(to_powers @ (by_seed - terms) * spread, self.clusters)
        influence = Influence(
            (to_powers @ mean + unknown)[None],
            (np.sqrt(inflation) * to_powers @ stimuli).astype(np.float32)[None],
            of_seeds.swapaxes(0, 1).astype(np.float32)[None],
            np.empty((1, 3, 0, len(self.names)), np.float32),
        )
        doubt = self.noise_doubt[members[defined]].mean(keepdims=True)
        pooled = PooledPowers(influence, self.names, bracket(mean[None], covariance[None], doubt))
        return Family(dimensions, pooled, right)


def asymptotes(
    samples: Sequence[Sample],
    spectra: Sequence[Iterable[Spectrum]],
    units: int,
    families: Sequence[np.ndarray],
    cluster_names: list[str],
    least_exponent: float,
) -> Iterator[Family]:
    """Measure one layer's asymptotes.

    Args:
        samples: the same dimensions on different stimuli. Each sample is fitted by itself.
        spectra: for each sample, each seed's decomposition of its stimuli.
        units: the layer's width.
        families: for each, the positions of its dimensions.
        cluster_names: one for each number in the samples' `clusters`.
        least_exponent: readouts whiter than this are ruled out.
    """
    defined = np.all([one.defined for one in samples], axis=0)
    usable = [members[defined[members]] for members in families]
    joined = None
    if defined.any() and min(len(one.clusters) for one in samples) >= FEWEST_STIMULI:
        parts: list[Products] = []
        for sample, own in zip(samples, spectra, strict=True):
            parts.append(
                multiply(sample, own, units, usable, parts[0].penalties if parts else None)
            )
        joined = _AllProducts.of(parts, samples, cluster_names)
    for position, members in enumerate(families):
        # Features that predict nothing of themselves on other groups say nothing of a brain.
        if joined and len(usable[position]) and joined.learnt[EXPONENTS == 1, 0] > 0.01:
            with np.errstate(divide="ignore", invalid="ignore"):
                family = joined.family(position, members, defined[members], least_exponent)
            yield family
        else:
            yield Family(Powers.unknown(len(members)))
