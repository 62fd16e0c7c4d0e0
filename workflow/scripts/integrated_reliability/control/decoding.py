"""The control for `model_pc`: a region of the real size whose signal is all the model's.

What can be decoded depends on how strongly the brain carries each model dimension, so this brain
is no random readout. It has the readout that the real one has, raised until it holds all of the
real signal.
"""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.alignment.population import Features
from integrated_reliability.alignment.projection import Projection, project
from integrated_reliability.alignment.ridge import centre, decompose
from integrated_reliability.alignment.trials import Trials, filled
from integrated_reliability.reliability.intervals import root

PLANTING_SEEDS = 5
_IMAGES_PER_LATENT = 4
_MOST_LATENTS = 2048
_ROUNDS = 3


@dataclass(frozen=True)
class Latents:
    """The dimensions, across all layers, that seeds share.

    Attributes:
        scores: (images, latents) orthonormal.
        coverage: their share of the model's dimensions; below 1 if images are too few for all.
    """

    scores: np.ndarray
    coverage: float


def _whitened(values: np.ndarray) -> np.ndarray:
    return decompose(centre(values)[0])[0].left


def shared_latents(features: Features) -> Latents:
    """Project the first seed's leading PCs on each seed's in turn, which keeps what is common."""
    spans, coverage = [], 1.0
    for layers in list(features.seeds.values())[:PLANTING_SEEDS]:
        centred = [centre(np.asarray(layers[name], np.float32))[0] for name in features.layers]
        joined = np.hstack([layer / (np.linalg.norm(layer) or 1) for layer in centred])
        whitened = _whitened(joined)
        spans.append(whitened[:, : min(len(joined) // _IMAGES_PER_LATENT, _MOST_LATENTS)].copy())
        live = np.count_nonzero(joined.any(axis=0))
        dimensions = live if live >= len(joined) else whitened.shape[1]
        coverage = min(coverage, spans[-1].shape[1] / max(dimensions, 1))
    common = spans[0]
    for _ in range(_ROUNDS):
        common = sum((span @ (span.T @ common) for span in spans), np.zeros_like(common))
    return Latents(_whitened(common), coverage)


def _readout(latents: np.ndarray, responses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fit centred (images, channels), less the strength that a fit to shuffled images has too."""
    weights = latents.T @ responses
    chance = latents[rng.permutation(len(latents))].T @ (responses - latents @ weights)
    left_by_fit = 1 - latents.shape[1] / len(latents)
    by_chance = np.linalg.eigvalsh((chance @ chance.T).astype(np.float64)) / left_by_fit
    strengths, directions = np.linalg.eigh((weights @ weights.T).astype(np.float64))
    kept = strengths > np.maximum(by_chance, 1e-5 * strengths[-1])
    shrinkage = np.sqrt(1 - np.maximum(by_chance[kept], 0) / strengths[kept]).astype(np.float32)
    basis = directions[:, kept].astype(np.float32)
    return (latents @ (basis * shrinkage)) @ (basis.T @ weights)


def _signal_variance(trials: Trials, channels: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Estimate each channel's repeatable variance from the first two trials of each image."""
    if len(trials.rows) < 2:
        return np.zeros(len(channels), np.float32)
    first, second = trials.rows[:2, trials.rows[1] >= 0]
    products = trials.values[np.ix_(first, channels)] - means
    products *= trials.values[np.ix_(second, channels)] - means
    counts = np.maximum(len(products) - np.isnan(products).sum(axis=0), 1)
    return (np.nan_to_num(products, copy=False).sum(axis=0) / counts).astype(np.float32)


def _plant(
    latents: Latents, trials: Trials, channels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give (images, channels) noisy responses, and (test images, channels) noise-free ones."""
    responses, means = centre(filled(trials.averaged(channels)[0]))
    signal = _signal_variance(trials, channels, means)
    readout = _readout(latents.scores, responses, rng)
    responses -= readout
    fitted = np.einsum("ij,ij->j", readout, readout) / len(readout)
    # Dimensions beyond the latents may hold their share of the signal. It is left unstructured.
    gain = max(1, latents.coverage * signal.sum() / fitted.sum()) if fitted.any() else 1
    readout *= np.float32(gain**0.5)
    spare = np.maximum(signal - fitted, 0)
    spare *= max(signal.sum() - gain * fitted.sum(), 0) / (spare.sum() or 1)
    testing = readout[trials.split.tested]
    testing += np.sqrt(spare) * rng.standard_normal(testing.shape, np.float32)
    readout[rng.permutation(len(readout))] += responses
    return readout, testing


def plant_region(
    latents: Latents, trials: Trials, channels: np.ndarray, rng: np.random.Generator
) -> list[Projection]:
    """Plant and decompose a region.

    Its training noise is what the readout leaves of the real responses, moved to other images, so
    it has the real size and correlations. Its test responses are free of trial noise.

    Returns:
        For each fold, a projection whose held-out scores are (1, test images, rank).
    """
    training, testing = _plant(latents, trials, channels, rng)
    split = trials.split
    return [
        project(training[split.training(fold)], testing[None, run])
        for fold, run in enumerate(split.stimuli.folds)
    ]


def own_quirks(r_xx: np.ndarray, seeds: int) -> np.ndarray:
    """Give the factor by which a planted score gains from the seeds' quirks in the latents."""
    return root(1 + (1 - r_xx) / (min(seeds, PLANTING_SEEDS) * root(r_xx) ** 2))
