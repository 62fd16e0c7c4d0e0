"""Alignment in the `channel` and `brain_pc` bases: each seed predicts the brain."""

from collections.abc import Callable, Sequence

import numpy as np

from integrated_reliability.alignment.representation import Representation
from integrated_reliability.alignment.ridge import Spectrum, Targets, default_alphas, solve
from integrated_reliability.alignment.split import Split

# Is shown each fold, seed, decomposition and the targets' (rank, targets) coordinates in it.
Observer = Callable[[int, int, Spectrum, np.ndarray], None]


def encode(
    seeds: Sequence[Representation],
    split: Split,
    targets: Sequence[np.ndarray],
    observer: Observer | None = None,
) -> np.ndarray:
    """Predict held-out images from each seed, with one decomposition for each seed and fold.

    Args:
        seeds: one layer of each seed.
        split: the folds.
        targets: for each fold, (training images, targets).
        observer: learns from each decomposition while it is in memory.

    Returns:
        (seeds, test images, targets).
    """
    predictions = np.empty((len(seeds), len(split.tested), targets[0].shape[1]), np.float32)
    for fold, run in enumerate(split.stimuli.folds):
        training, testing, own = split.training(fold), split.testing(fold), Targets(targets[fold])
        for seed, features in enumerate(seeds):
            projection = features.project(training, testing)
            spectrum = projection.spectrum
            coordinates = own.along(spectrum)
            if observer:
                observer(fold, seed, spectrum, coordinates)
            weights, _ = solve(spectrum, coordinates, own.power, default_alphas(spectrum))
            predictions[seed, run] = projection.held_out @ weights
    return predictions
