"""Planted truth, and slow reference implementations that share no code with the library."""

from itertools import combinations, product

import numpy as np


def planted_arrays(seed, r_xx, r_yy, similarity, seeds=5, trials=3, stimuli=500, dimensions=4):
    rng = np.random.default_rng(seed)
    model, foreign = rng.normal(size=(2, stimuli, dimensions))
    brain = similarity * model + np.sqrt(1 - similarity**2) * foreign
    return tuple(
        np.sqrt(r) * signal + np.sqrt(1 - r) * rng.normal(size=(count, stimuli, dimensions))
        for signal, r, count in ((model, r_xx, seeds), (brain, r_yy, trials))
    )


def pairwise(models, brains):
    """r_xx, r_yy and r_xy of one dimension, pair by pair, weighted by shared stimuli."""

    def pooled(pairs):
        products = [a * b for a, b in pairs]
        return np.nansum(products) / np.isfinite(products).sum()

    x, y = ([(i - np.nanmean(i)) / np.nanstd(i) for i in side] for side in (models, brains))
    return pooled(combinations(x, 2)), pooled(combinations(y, 2)), pooled(product(x, y))
