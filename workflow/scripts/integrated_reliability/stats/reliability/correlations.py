"""The three correlations, with the influence of each stimulus and instance on them.

With z_a(s) the z-score of instance a on stimulus s, each correlation is the mean of z_a(s) z_b(s)
over stimuli and pairs of instances: two seeds for r_xx, a seed and a brain instance for r_xy, and
two brain instances for r_yy.

An influence is how far an estimate moves, to first order, when one stimulus or instance is drawn
once more. Sums of squared influences are the variances that endless resampling would give.
Influences are linear, so they also add over dimensions, layers and subjects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from integrated_reliability.stats.reliability.standardise import Stimuli, all_clusters, standardise
from integrated_reliability.stats.rows import RowArrays

# The order of the correlations along every axis of length 3.
XX, XY, YY = range(3)


@dataclass(frozen=True)
class Influence(RowArrays):
    """Correlations for some rows (dimensions, or pools of them), and what moves them.

    Attributes:
        values: (rows, 3) r_xx, r_xy and r_yy; NaN where undefined.
        stimuli: (rows, 3, clusters) the influence of each stimulus, or cluster of stimuli.
        seeds: (rows, 3, seeds, clusters) the influence of each seed, split by stimulus.
        subjects: (rows, 3, subjects, clusters) likewise; no subjects if instances are trials.
    """

    values: np.ndarray
    stimuli: np.ndarray
    seeds: np.ndarray
    subjects: np.ndarray

    def weighted(self, weights: np.ndarray) -> "Influence":
        """Sum rows by (pools, rows) `weights`. Rows without any weight may be undefined."""
        used = weights.any(axis=0)
        parts = (part if used.all() else part[used] for part in self.parts())
        return Influence(
            *(np.tensordot(weights[:, used].astype(part.dtype), part, axes=1) for part in parts)
        )

    def combined(self, weights: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> "Influence":
        """Give `transformed(values, slopes).weighted(weights)`, in one pass."""
        used = weights.any(axis=0)
        mixing = np.einsum("pr,rij->pirj", weights[:, used], slopes[used])
        parts = (
            np.tensordot(mixing.astype(part.dtype), part if used.all() else part[used], axes=2)
            for part in self.parts()[1:]
        )
        return Influence(weights[:, used] @ values[used], *parts)

    def times(self, factor: float) -> "Influence":
        """Multiply by a constant."""
        return Influence(*(part * float(factor) for part in self.parts()))

    def transformed(self, values: np.ndarray, slopes: np.ndarray) -> "Influence":
        """Give the influence on three functions with these values and (rows, 3, 3) derivatives."""
        parts = (
            (slopes.astype(part.dtype) @ part.reshape(len(part), 3, prod(part.shape[2:]))).reshape(
                part.shape
            )
            for part in self.parts()[1:]
        )
        return Influence(values, *parts)

    @classmethod
    def aligned(
        cls, blocks: "Sequence[tuple[Influence, list[str]]]"
    ) -> tuple["Influence", list[str]]:
        """Join blocks of rows, each on its own named clusters, and name all their clusters.

        A block has no influence from clusters and instances that it lacks.
        """
        position = all_clusters(own for _, own in blocks)
        names = list(position)
        values = np.concatenate([block.values for block, _ in blocks])
        seeds, subjects = np.max([[b.seeds.shape[2], b.subjects.shape[2]] for b, _ in blocks], 0)
        shapes = [(len(values), 3, *n, len(names)) for n in ([], [seeds], [subjects])]
        joined, start = cls(values, *(np.zeros(shape, np.float32) for shape in shapes)), 0
        for block, own in blocks:
            rows = joined.rows(slice(start, start := start + len(block.values)))
            columns = slice(None) if own == names else [position[name] for name in own]
            rows.stimuli[..., columns] = block.stimuli
            rows.seeds[:, :, : block.seeds.shape[2], columns] = block.seeds
            rows.subjects[:, :, : block.subjects.shape[2], columns] = block.subjects
        return joined, names

    def __add__(self, other: "Influence") -> "Influence":
        return Influence(*(a + b for a, b in zip(self.parts(), other.parts(), strict=True)))


@dataclass(frozen=True)
class Counts(RowArrays):
    """What was usable, each (rows,).

    Attributes:
        repeats: the harmonic mean of a stimulus's brain instances, which sets their mean's noise.
    """

    n_stimuli: np.ndarray
    n_models: np.ndarray
    n_brains: np.ndarray
    repeats: np.ndarray


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 where nothing was counted."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _over_stimuli(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give (..., instances, 1) sums of (..., instances, stimuli) times (..., 1, stimuli)."""
    return np.vecdot(cells, values)[..., None]


def _over_instances(weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Give (..., 1, stimuli) sums of (..., instances, stimuli), by (..., instances, 1) weights."""
    return weights.swapaxes(1, 2) @ cells


class _Side:
    """The standardised instances of models or brains, as (dimensions, instances, stimuli)."""

    def __init__(self, instances: np.ndarray, stimuli: Stimuli) -> None:
        self.scores, self.mask = standardise(instances, stimuli)
        if (self.mask == self.mask[:1]).all():
            # Usually all dimensions have the same trials, and then their pairs are counted once.
            self.mask = self.mask[:1]
        self.total = self.scores.sum(axis=1, keepdims=True)
        self.count = self.mask.sum(axis=1, keepdims=True)
        self.sizes = self.mask.sum(axis=2, keepdims=True)
        self.instances = (self.sizes > 0).sum(axis=1, keepdims=True).astype(self.scores.dtype)
        self.squares = np.square(self.scores)


class _Pairing:
    """A side's correlation with the summed scores of each instance's partners.

    With z an instance's score, P its partners' sum and n their number, a cell's influence is

        (z P - n r) / pairs + k c (z^2 - 1)

    The first term acts through the products, and the second through the instance's standard
    deviation: c is -1/2 of its mean product, over the pairs. Within a side, P leaves z out.

    Attributes:
        value: (dimensions,) the correlation r.
        products: (dimensions, 1, stimuli) the first term, summed over the instances.
        rescaling: the same of the second, for k = 1.
    """

    def __init__(self, side: _Side, partners: _Side) -> None:
        self._side, self._own = side, int(side is partners)
        count = partners.count - self._own
        own_products = _over_stimuli(side.scores, partners.total)
        summed = side.total * partners.total
        if self._own:
            own_products -= side.squares.sum(axis=2, keepdims=True)
            summed -= side.squares.sum(axis=1, keepdims=True)
        own_pairs = _over_stimuli(side.mask, count)
        pairs = own_pairs.sum(axis=1, keepdims=True)
        self._each, self._share = _ratio(np.ones_like(pairs), pairs), _ratio(own_pairs, pairs)
        mean = own_products.sum(axis=1, keepdims=True) * self._each
        self.value = np.where(pairs > 0, mean, np.nan).ravel()
        self._partners, self._expected = partners.total * self._each, count * mean * self._each
        self._c = _ratio(-own_products, 2 * side.sizes * pairs)
        self.products = summed * self._each - side.count * self._expected
        self.rescaling = _over_instances(self._c, side.squares) - _over_instances(
            self._c, side.mask
        )

    def contrast(self, out: np.ndarray) -> None:
        """Write the cells' influences that set instances apart, scaled as a jackknife would."""
        side, instances = self._side, self._side.instances
        # Two instances make one pair, which cannot show how reliability varies between them.
        scale = (instances > 2) * np.sqrt(_ratio(instances, instances - 1))
        k = np.ones_like(instances)
        if self._own:
            # An instance's scale also enters each of its partners' pairs.
            k = _ratio(instances - 2, instances - 1)
            scale *= _ratio(2 * (instances - 1), instances - 2)
        np.multiply(side.scores, scale * (k * self._c - self._own * self._each), out=out)
        out += scale * self._partners
        out *= side.scores
        expected, unit = scale * self._expected, scale * k * self._c
        common = scale * (self.products + k * self.rescaling)
        if side.mask.all():
            # The same three terms as below, in one pass.
            one = np.ones((), out.dtype)
            by_instance = np.concatenate(np.broadcast_arrays(one, unit, self._share), axis=2)
            out -= by_instance @ np.concatenate(np.broadcast_arrays(expected, one, common), axis=1)
        else:
            out -= side.mask * (expected + unit) + self._share * common


def correlate(
    models: np.ndarray, brains: np.ndarray, stimuli: Stimuli, *, subjects: bool
) -> tuple[Influence, Counts]:
    """Correlate two arrays (instances, stimuli, dimensions), in time linear in the instances.

    Args:
        models: NaN marks a missing value.
        brains: likewise.
        stimuli: the folds and clusters along the second axis.
        subjects: whether brain instances are a sample that may differ in quality.
    """
    # A channel may lack one kind of stimulus, and predictions must be scaled on those that it has.
    if (unseen := np.isnan(brains).all(axis=0)).any():
        models = np.where(unseen, np.nan, models)
    model, brain = _Side(models, stimuli), _Side(brains, stimuli)
    xx, xy, yy = _Pairing(model, model), _Pairing(model, brain), _Pairing(brain, brain)
    yx = _Pairing(brain, model)
    dimensions, seeds, length = model.scores.shape
    seed_cells = np.zeros((dimensions, 3, seeds, length), model.scores.dtype)
    xx.contrast(seed_cells[:, XX])
    xy.contrast(seed_cells[:, XY])
    subject_cells = np.zeros(
        (dimensions, 3, len(brains) if subjects else 0, length), brain.scores.dtype
    )
    if subjects:
        yx.contrast(subject_cells[:, XY])
        yy.contrast(subject_cells[:, YY])
    by_stimulus = [
        xx.products + 2 * xx.rescaling,
        xy.products + xy.rescaling + yx.rescaling,
        yy.products + 2 * yy.rescaling,
    ]
    influence = Influence(
        values=np.stack([xx.value, xy.value, yy.value], axis=1).astype(np.float64),
        stimuli=stimuli.sum_clusters(np.concatenate(by_stimulus, axis=1)),
        seeds=stimuli.sum_clusters(seed_cells),
        subjects=stimuli.sum_clusters(subject_cells),
    )
    shown = brain.count[:, 0] > 0
    inverse_repeats = _ratio(shown, brain.count[:, 0].astype(np.float64)).sum(axis=1)
    return influence, Counts(
        n_stimuli=np.resize((shown & (model.count[:, 0] > 0)).sum(axis=1), dimensions),
        n_models=np.resize(model.instances.astype(int), dimensions),
        n_brains=np.resize(brain.instances.astype(int), dimensions),
        repeats=np.resize(_ratio(shown.sum(axis=1), inverse_repeats), dimensions),
    )
