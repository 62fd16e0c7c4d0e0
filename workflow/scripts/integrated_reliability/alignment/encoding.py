"""Alignment in the `channel` and `brain_pc` bases: each seed predicts the brain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from integrated_reliability.alignment.projection import Projection, project
from integrated_reliability.alignment.ridge import Targets
from integrated_reliability.alignment.split import Split


@dataclass(frozen=True)
class SeedFit:
    """One seed's ridge fit in one fold.

    Attributes:
        seed_index: the seed's position.
        projection: the decomposition of its training features, and its test images' scores.
        targets: the real targets, then the observer's.
        predictions: (the fold's test images, targets), in that order too.
    """

    seed_index: int
    fold: int
    projection: Projection
    targets: Targets
    predictions: np.ndarray


class FitObserver(Protocol):
    """Learns from each fit while its decomposition is in memory, as a control must."""

    def extra_targets(self, fold: int) -> list[np.ndarray]:
        """Give any (training images, targets) to be fitted beside the real ones."""

    def observe(self, fit: SeedFit) -> None:
        """Take what is needed from one fit."""


def encode(
    seeds: Sequence[np.ndarray],
    split: Split,
    targets: Sequence[np.ndarray],
    observer: FitObserver | None = None,
) -> np.ndarray:
    """Predict held-out images from each seed, with one decomposition for each seed and fold.

    Args:
        seeds: (images, units) features of each seed.
        split: the folds.
        targets: for each fold, (training images, targets).
        observer: is shown every fit.

    Returns:
        (seeds, test images, targets).
    """
    count = targets[0].shape[1]
    predictions = np.empty((len(seeds), len(split.tested), count), np.float32)
    for fold, run in enumerate(split.stimuli.folds):
        training, testing = split.training(fold), split.testing(fold)
        extra = observer.extra_targets(fold) if observer else []
        joined = Targets(np.hstack([targets[fold], *extra]) if extra else targets[fold])
        for index, features in enumerate(seeds):
            projection = project(features[training], features[testing])
            predicted = projection.predict(joined)
            predictions[index, run] = predicted[:, :count]
            if observer:
                observer.observe(SeedFit(index, fold, projection, joined, predicted))
    return predictions
