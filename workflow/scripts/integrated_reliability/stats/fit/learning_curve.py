"""How the score grows with the number of training stimuli."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from integrated_reliability.stats.blocks import evenly
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.design.trials import filled
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.ridge import Targets
from integrated_reliability.stats.reliability.standardise import standardise

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
# The curve is a mean over channels, which this many give to about 0.005.
_CHANNELS = 256
# Fewer training stimuli than this show nothing but noise.
_FEWEST_STIMULI = 16


def learning_curves(
    features: Representation, split: Split, means: np.ndarray, regions: Mapping[Any, np.ndarray]
) -> dict[Any, np.ndarray]:
    """Fit one seed's layer on parts of each fold's training stimuli.

    Args:
        features: of the seed.
        split: the folds.
        means: (stimuli, channels) trial means.
        regions: the positions of each one's channels.

    Returns:
        For each region, (2, points): the number of training stimuli, and the mean held-out
        correlation there as a share of that with all of them.
    """
    chosen = [own[evenly(len(own), _CHANNELS)] for own in regions.values()]
    values, random = means[:, np.concatenate(chosen)], np.random.default_rng(0)
    size = split.training_size
    shares = [share for share in _SHARES if share * size >= _FEWEST_STIMULI or share == 1]
    predictions = np.empty((len(shares), len(split.tested), values.shape[1]), np.float32)
    for fold, run in enumerate(split.stimuli.folds):
        order, testing = random.permutation(split.training(fold)), split.testing(fold)
        for point, share in enumerate(shares):
            rows = np.sort(order[: round(share * len(order))])
            projection = features.project(rows, testing)
            predictions[point, run] = projection.predict(Targets(filled(values[rows])))
    measured, _ = standardise(values[None, split.tested], split.stimuli)
    products = np.vecdot(standardise(predictions, split.stimuli)[0], measured)
    curves = {}
    for region, own in zip(
        regions, np.split(products, np.cumsum(list(map(len, chosen)))[:-1]), strict=True
    ):
        scores = own.sum(axis=0)
        relative = scores / scores[-1] if scores[-1] > 0 else np.append(scores[:-1] * np.nan, 1)
        curves[region] = np.array([size * np.array(shares), relative])
    return curves
