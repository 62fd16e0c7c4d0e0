"""Alignment in the `model_pc` basis: other seeds and the brain predict a reference seed's PCs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.fit.projection import AnyProjection
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.ridge import Targets


@dataclass(frozen=True)
class ModelComponents:
    """One layer's PCs, for each reference seed.

    Attributes:
        training: for each fold, (training stimuli, references, components) scores.
        truth: (references, test stimuli, components) the references' own scores.
        predictions: (references, seeds, test stimuli, components); NaN for the reference itself.
    """

    training: list[np.ndarray]
    truth: np.ndarray
    predictions: np.ndarray


def model_components(
    seeds: Sequence[Representation],
    anchor_seeds: Sequence[Representation],
    split: Split,
    anchor: Split,
    references: int,
    components: int,
) -> ModelComponents:
    """Fit PCs, and the maps between seeds, on the anchor's training stimuli.

    Args:
        seeds: one layer of each seed, on the stimuli of `split`.
        anchor_seeds: the same on the stimuli of `anchor`.
        split: the subject's folds.
        anchor: the first subject's folds, so that all subjects decode the same PCs.
        references: how many of the first seeds serve as the reference.
        components: how many PCs at most.
    """
    references = min(references, len(seeds))
    folds, pairs = [], list(zip(anchor_seeds, seeds, strict=True))
    every_stimulus = np.arange(len(split.names))
    for fold in range(split.count):
        fitted_on, testing = anchor.training(fold), split.testing(fold)
        bases = [
            fitted.leading(fitted_on, every_stimulus, components, own)
            for fitted, own in pairs[:references]
        ]
        components = min(components, *(basis.rank for basis in bases))
        targets = Targets(np.hstack([basis.training_scores(components) for basis in bases]))
        predictions = np.stack(
            [fitted.project(fitted_on, testing, own).predict(targets) for fitted, own in pairs]
        )
        scores = np.stack([basis.held_out[:, :components] for basis in bases], axis=1)
        shape = (len(seeds), len(testing), references, components)
        folds.append((scores[split.training(fold)], scores[testing], predictions.reshape(shape)))

    training, truths, predicted = (
        [a[..., :components] for a in p] for p in zip(*folds, strict=True)
    )
    truth = np.concatenate(truths).transpose(1, 0, 2)
    instances = np.concatenate(predicted, axis=1).transpose(2, 0, 1, 3)
    if len(seeds) == 1:
        # A lone network has no other seed to stand in for it.
        return ModelComponents(training, truth, truth[:, None])
    instances[range(references), range(references)] = np.nan
    return ModelComponents(training, truth, instances)


def decode(region: Sequence[AnyProjection], components: ModelComponents) -> np.ndarray:
    """Decode the PCs from each fold's held-out responses.

    Returns:
        (references, repeats, test stimuli, components).
    """
    decoded = [
        fold.predict(Targets(scores.reshape(len(scores), -1))).reshape(
            *fold.held_out.shape[:2], *scores.shape[1:]
        )
        for fold, scores in zip(region, components.training, strict=True)
    ]
    return np.concatenate(decoded, axis=1).transpose(2, 0, 1, 3)
