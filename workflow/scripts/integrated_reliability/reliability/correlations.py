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

from integrated_reliability.reliability.standardise import Stimuli, standardise

# The order of the correlations along every axis of length 3.
XX, XY, YY = range(3)


@dataclass(frozen=True)
class Influence:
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

    def parts(self) -> tuple[np.ndarray, ...]:
        """List the arrays, in the order of the constructor."""
        return self.values, self.stimuli, self.seeds, self.subjects

    def rows(self, which: np.ndarray | slice | list[int]) -> "Influence":
        """Select rows."""
        return Influence(*(part[which] for part in self.parts()))

    def weighted(self, weights: np.ndarray) -> "Influence":
        """Sum rows by (pools, rows) `weights`. Rows without any weight may be undefined."""
        used = weights.any(axis=0)
        return Influence(
            *(
                np.tensordot(weights[:, used].astype(part.dtype), part[used], axes=1)
                for part in self.parts()
            )
        )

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
    def concatenate(cls, blocks: "Sequence[Influence]") -> "Influence":
        """Join blocks of rows."""
        return cls(*map(np.concatenate, zip(*(block.parts() for block in blocks), strict=True)))

    def __add__(self, other: "Influence") -> "Influence":
        return Influence(*(a + b for a, b in zip(self.parts(), other.parts(), strict=True)))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 where nothing was counted."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


class _Side:
    """The standardised instances of models or brains, as (dimensions, instances, stimuli)."""

    def __init__(self, instances: np.ndarray, stimuli: Stimuli) -> None:
        self.scores, self.mask = standardise(instances, stimuli)
        self.total = self.scores.sum(axis=1, keepdims=True)
        self.count = self.mask.sum(axis=1, keepdims=True)
        self.sizes = self.mask.sum(axis=2, keepdims=True)
        self.instances = (self.sizes > 0).sum(axis=1, keepdims=True).astype(self.scores.dtype)
        self.excess_squares = np.square(self.scores)
        self.excess_squares -= self.mask

    def pair_with(
        self, partners: np.ndarray, partner_count: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Correlate with the summed scores of each instance's partners.

        Returns:
            The mean correlation (dimensions,); each instance's share of the pairs (dimensions,
            instances, 1); and the influence on it through the products and through this side's
            standard deviations, both (dimensions, instances, stimuli).
        """
        products = self.scores * partners
        pairs = self.mask * partner_count
        own_products = products.sum(axis=2, keepdims=True)
        own_pairs = pairs.sum(axis=2, keepdims=True)
        all_pairs = own_pairs.sum(axis=1, keepdims=True)
        mean = _ratio(own_products.sum(axis=1, keepdims=True), all_pairs)
        pairs *= mean
        products -= pairs
        products *= _ratio(np.ones_like(mean), all_pairs)
        rescaling = self.excess_squares * _ratio(-own_products, 2 * self.sizes * all_pairs)
        correlation = np.where(all_pairs > 0, mean, np.nan).ravel()
        return correlation, _ratio(own_pairs, all_pairs), products, rescaling

    def _contrast(
        self, cells: np.ndarray, share: np.ndarray, scale: np.ndarray | int
    ) -> np.ndarray:
        """Keep what sets instances apart, scaled as a jackknife over them would."""
        cells -= share * cells.sum(axis=1, keepdims=True)
        # Two instances make one pair, which cannot show how reliability varies between them.
        cells *= scale * (self.instances > 2) * np.sqrt(_ratio(self.instances, self.instances - 1))
        return cells

    def within(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the reliability, and the influence of stimuli and of instances on it."""
        value, share, cells, rescaling = self.pair_with(self.total - self.scores, self.count - 1)
        stimuli = cells.sum(axis=1) + 2 * rescaling.sum(axis=1)
        # An instance's scale also enters each of its partners' pairs.
        rescaling *= _ratio(self.instances - 2, self.instances - 1)
        cells += rescaling
        scale = _ratio(2 * (self.instances - 1), self.instances - 2)
        return value, stimuli, self._contrast(cells, share, scale)

    def across(self, other: "_Side") -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Give r_xy, and the influence of products, of this side's scales and of its instances."""
        value, share, cells, rescaling = self.pair_with(other.total, other.count)
        products = cells.sum(axis=1)
        cells += rescaling
        return value, products, rescaling.sum(axis=1), self._contrast(cells, share, 1)


def correlate(
    models: np.ndarray, brains: np.ndarray, stimuli: Stimuli, *, subjects: bool
) -> tuple[Influence, dict[str, np.ndarray]]:
    """Correlate two arrays (instances, stimuli, dimensions), in time linear in the instances.

    Args:
        models: NaN marks a missing value.
        brains: likewise.
        stimuli: the folds and clusters along the second axis.
        subjects: whether brain instances are a sample that may differ in quality.

    Returns:
        The influence, and (dimensions,) counts of what was usable. `repeats` is the harmonic mean
        of the brain instances per stimulus, which sets the noise of their average.
    """
    model, brain = _Side(models, stimuli), _Side(brains, stimuli)
    r_xx, stimuli_xx, seeds_xx = model.within()
    r_yy, stimuli_yy, subjects_yy = brain.within()
    r_xy, products, model_scale, seeds_xy = model.across(brain)
    _, _, brain_scale, subjects_xy = brain.across(model)
    seed_cells = np.stack([seeds_xx, seeds_xy, np.zeros_like(seeds_xy)], axis=1)
    subject_cells = np.stack([np.zeros_like(subjects_xy), subjects_xy, subjects_yy], axis=1)
    stimuli_xy = products + model_scale + brain_scale
    influence = Influence(
        values=np.stack([r_xx, r_xy, r_yy], axis=1).astype(np.float64),
        stimuli=stimuli.sum_clusters(np.stack([stimuli_xx, stimuli_xy, stimuli_yy], axis=1)),
        seeds=stimuli.sum_clusters(seed_cells),
        subjects=stimuli.sum_clusters(subject_cells if subjects else subject_cells[:, :, :0]),
    )
    shown = brain.count[:, 0] > 0
    inverse_repeats = _ratio(shown, brain.count[:, 0].astype(np.float64)).sum(axis=1)
    counts = {
        "n_stimuli": (shown & (model.count[:, 0] > 0)).sum(axis=1),
        "n_models": model.instances.ravel().astype(int),
        "n_brains": brain.instances.ravel().astype(int),
        "repeats": _ratio(shown.sum(axis=1), inverse_repeats),
    }
    return influence, counts
