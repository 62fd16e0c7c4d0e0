"""Alignment in the `channel` and `brain_pc` bases: each seed predicts the brain."""

from collections.abc import Sequence

import numpy as np

from integrated_reliability.alignment.projection import project
from integrated_reliability.alignment.ridge import Targets
from integrated_reliability.alignment.split import Split


def encode(seeds: Sequence[np.ndarray], split: Split, targets: Sequence[Targets]) -> np.ndarray:
    """Predict held-out images from each seed, with one decomposition for each seed and fold.

    Args:
        seeds: (images, units) features of each seed.
        split: the folds.
        targets: for each fold, (training images, targets).

    Returns:
        (seeds, test images, targets).
    """
    predictions = np.empty((len(seeds), len(split.tested), len(targets[0].mean)), np.float32)
    for fold, run in enumerate(split.stimuli.folds):
        training, testing = split.training(fold), split.testing(fold)
        for seed, features in enumerate(seeds):
            projection = project(features[training], features[testing])
            predictions[seed, run] = projection.predict(targets[fold])
    return predictions
