"""What one model, A, adds to another, B, with the noise of both models' seeds taken out.

Write aa for the correlation between two of A's seeds, ab for that between a seed of A and one of B,
and so on, with y for the brain. In each channel, what A's seeds share, less k = ab / bb times what
B's share, is a model of its own. It has

    the reliability                u = aa - 2 k ab + k^2 bb
    the product with the brain     d = ay - k by

So (u, d, r_yy) take the places of (r_xx, r_xy, r_yy), and are pooled and bounded as those are. With
the weight t it explains the share (2 t d - t^2 u) / r_yy of the reliable variance. That is at most
d^2 / (u r_yy), the usual squared semipartial correlation, which is 0 / 0 for two populations of one
recipe. So t may not exceed the weight that would let A explain everything alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from integrated_reliability.stats.geometry.agreement import split_by_stimulus
from integrated_reliability.stats.inference.sketches import BrainSketch, Sketch
from integrated_reliability.stats.reliability.correlations import XX, XY, YY, Influence
from integrated_reliability.stats.reliability.intervals import gradient
from integrated_reliability.stats.reliability.standardise import Stimuli
from integrated_reliability.stats.reliability.uncertainty import summarise
from integrated_reliability.stats.rows import Interval

# The weights at which bounds are sought, as shares of the largest.
_WEIGHTS = np.geomspace(1e-3, 1, 100)


@dataclass(frozen=True)
class Residual:
    """What is left of A beside B, in some channels.

    Attributes:
        row: u, d and a weight, which u is multiplied with. B's seeds stand in `subjects`.
        clusters: the labels along its last axis.
        sampling: the variance of d from the channels that were left out of the sketch.
    """

    row: Influence
    clusters: list[str]
    sampling: float

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Average subjects or bins of time. Those with nothing usable are left out."""
        parts = [one for one in parts if one.row.values[0, YY] > 0] or parts
        if len(parts) == 1:
            return parts[0]
        rows, clusters = Influence.aligned([(one.row, one.clusters) for one in parts])
        row = rows.weighted(np.full((1, len(parts)), 1 / len(parts)))
        return cls(row, clusters, sum(one.sampling for one in parts) / len(parts) ** 2)


class WeighedBrain:
    """A brain's sketch, which weighs each product by the number of trials behind it, as r_xy does.

    A geometry is one dimension. Otherwise each channel is one.
    """

    def __init__(self, brain: BrainSketch) -> None:
        self.sketch, counts = brain, brain.counts.astype(np.float32)
        self.stimuli = Stimuli((len(brain.clusters),), tuple(brain.clusters))
        totals = counts.sum(axis=None if brain.is_geometry else 1, keepdims=True)
        self.roots = np.sqrt(counts / np.maximum(totals, 1))
        self.mean, self.shares = brain.mean * self.roots, self.products(self.roots, self.roots)
        r_yy = np.where(totals[0] > 0, 1, np.nan) if brain.is_geometry else brain.r_yy
        self.usable = np.isfinite(r_yy)
        # As in any pool, a channel counts for the ceiling by the root of its reliability.
        self.weights = np.sqrt(np.fmax(r_yy, 0)) + 1e-6

    def products(self, instances: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Multiply (..., columns, stimuli) by (columns, stimuli), to (..., dimensions, stimuli)."""
        if self.sketch.is_geometry:
            return np.einsum("...cs,cs->...s", instances, other)[..., None, :]
        return instances * other


class SeedProducts:
    """One layer's seeds in a region. Their products are (seeds, dimensions, stimuli)."""

    def __init__(self, sketch: Sketch, region: WeighedBrain) -> None:
        self.region, self.scores = region, sketch.seeds[:, : len(region.roots)] * region.roots
        self.distinct, self.mean, count = sketch.distinct, self.scores.mean(0), len(self.scores)
        self.with_brain = region.products(self.scores, region.mean)
        # A single network stands for itself, so it is its own partner.
        partners = (count * self.mean - self.scores) / (count - 1) if count > 1 else self.scores
        self.with_others = np.array(list(map(region.products, self.scores, partners)))

    @cached_property
    def correlations(self) -> tuple[np.ndarray, np.ndarray]:
        """The (dimensions,) correlations of two seeds, and of a seed with the brain."""
        return _correlation(self.with_others), _correlation(self.with_brain)


def _correlation(products: np.ndarray) -> np.ndarray:
    return products.sum(axis=-1).mean(axis=0, dtype=np.float64)


def _contrast(across: np.ndarray, within: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Give all seeds' cells, scaled as a jackknife would, from (3, seeds, stimuli) products."""
    count = across.shape[1]
    # Two seeds make one pair, which cannot show how reliability varies between them.
    cells = across + within * (2 * (count - 1) / (count - 2) if count > 2 else 0)
    every = np.zeros((3, len(distinct), cells.shape[2]), np.float32)
    every[:, distinct] = cells - cells.mean(axis=1, keepdims=True)
    return every / max(count * (count - 1), 1) ** 0.5


def residual(a: SeedProducts, b: SeedProducts) -> Residual:
    """Take from A, in each dimension, what B predicts of it."""
    region = a.region
    a_with_b, b_with_a = region.products(a.scores, b.mean), region.products(b.scores, a.mean)
    (aa, ay), (bb, by), ab = a.correlations, b.correlations, _correlation(a_with_b)
    share = region.usable / max(region.usable.sum(), 1)
    # A channel on which B's seeds hardly agree takes part of its k from the region.
    pooled = max(share @ bb, 1e-6)
    steady, usual = np.maximum(bb, pooled / 2), share @ ab / pooled
    k = usual + (ab - usual * bb) / steady
    slope, weights = by / steady, share * region.weights
    d, u = ay - k * by, aa - 2 * k * ab + k**2 * bb

    def moved(products: np.ndarray, on_u: np.ndarray | int, on_d: np.ndarray | int) -> np.ndarray:
        """Give (3, seeds, stimuli), from the derivatives of u and d by these products."""
        slopes = np.array([weights * on_u, share * on_d, 0 * share], np.float32)
        return (slopes @ products).swapaxes(0, 1)

    across_a = moved(a.with_brain, 0, 1) + moved(a_with_b, -2 * k, -slope)
    by_brain = moved(b.with_brain, 0, -k)
    across_b = by_brain + moved(b_with_a, -2 * k, -slope)
    within_a, within_b = moved(a.with_others, 1, 0), moved(b.with_others, k**2, slope * k)
    stimuli = sum(part.mean(axis=1) for part in (across_a, by_brain, within_a, within_b))
    stimuli -= moved(region.shares[None], u, d - slope * (ab - k * bb))[:, 0]
    seeds = _contrast(across_a, within_a, a.distinct), _contrast(across_b, within_b, b.distinct)
    cells = [stimuli, *seeds]
    if region.sketch.is_geometry:
        cells = [2 * stimuli, *map(split_by_stimulus, seeds)]
    row = Influence(
        np.array([[weights @ u, share @ d, weights.sum()]]),
        *(region.stimuli.sum_clusters(part)[None] for part in cells),
    )
    sampling = region.sketch.left_out * np.square(share * (d - share @ d)).sum()
    return Residual(row, region.stimuli.cluster_names, float(sampling))


@dataclass(frozen=True)
class Gain:
    """A `Residual` beside the brain's reliability.

    Attributes:
        row: u, d and r_yy, in units in which A's seeds share a variance of 1.
    """

    row: Influence
    sampling: float

    @classmethod
    def of(cls, left: Residual, scored: Influence, clusters: list[str]) -> Self:
        """Join it to A's own row of r_xx, r_xy and r_yy, which is on these `clusters`."""
        none = scored.seeds[:, :, :0]
        blocks = [(replace(scored, seeds=none, subjects=none), clusters), (left.row, left.clusters)]
        rows, _ = Influence.aligned(blocks)
        r_xx = np.nan_to_num(scored.values[0, XX], nan=1)
        scales = np.array([[0, 0, 1], [1 / (r_xx * left.row.values[0, YY]), r_xx**-0.5, 0]])
        parts = (
            np.einsum("rk,rk...->k...", scales.astype(part.dtype), np.nan_to_num(part))[None]
            for part in rows.parts()
        )
        values, *cells = parts
        row = Influence(values, *(part[..., : len(clusters)] for part in cells))
        return cls(row, left.sampling / r_xx)

    @classmethod
    def of_halves(cls, gains: Sequence[Self], signs: np.ndarray) -> Self:
        """Take the first of two on the clusters whose `signs` are 1, and the second on the rest.

        A half's values are the whole ones plus the sum of the influences, with its signs.
        """
        halves, clusters = [], list(map(str, range(len(signs))))
        for row, own in zip((gain.row for gain in gains), (signs, -signs), strict=True):
            values, stimuli = row.values + row.stimuli @ own, row.stimuli * (1 + own)
            halves.append((replace(row, values=values, stimuli=stimuli), clusters))
        mean = Influence.aligned(halves)[0].weighted(np.full((1, 2), 0.5))
        return cls(mean, max(gain.sampling for gain in gains))

    def interval(self, for_fitting: float) -> Interval:
        """Give the share that A adds, with this factor on the variance from the stimuli.

        The share and each bound are the largest over the weights.

        The least weight tests d alone. That test must pass, since a few seeds agree by luck at some
        weight or other.
        """
        u, d, r_yy = np.maximum(self.row.values[0], [1e-12, -np.inf, 1e-12])
        t = np.append(_WEIGHTS * r_yy**0.5, np.clip(d / u, 0, r_yy**0.5))
        shares = (2 * t * d - t**2 * u) / r_yy
        slopes = gradient(-(t**2), 2 * t, -shares) / r_yy
        estimates = summarise(self.row, 1)
        estimates.stimuli[:] *= for_fitting
        estimates.stimuli[0, XY, XY] += self.sampling
        half = estimates.rows(np.zeros(len(shares), int)).error(slopes).half_width
        # Rounding alone must not set two copies of a model apart.
        low = (shares - half - 1e-6) * (shares[0] > half[0])
        ends = np.array([shares, low, shares + half])
        return Interval(*np.clip(ends.max(axis=1, keepdims=True), 0, 1) + 0.0)
