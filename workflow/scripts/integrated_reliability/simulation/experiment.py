"""A whole experiment with known truth: seeds' features and a brain's trials, before alignment."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Experiment:
    """The truth and the sizes. Seeds and brain both rest on the same latents.

    Attributes:
        similarity: the correlation of each of the brain's latents with the model's.
        readout: the brain's weights on latent k fall as k to the minus this; 0.25 is spread.
        spectrum: the features' variance on latent k falls as k to the minus this.
        unit_reliability: the share of each feature that seeds have in common.
        reliability_decay: that share falls by a factor of e over this many latents.
        test_images: a fixed test set beside the training images; 0 leaves all to the folds.
    """

    training_images: int = 1000
    test_images: int = 500
    features: int = 200
    channels: int = 200
    seeds: int = 5
    trials: int = 3
    similarity: float = 1.0
    r_yy: float = 0.3
    unit_reliability: float = 0.7
    readout: float = 0.5
    spectrum: float = 1.0
    reliability_decay: float = np.inf


@dataclass(frozen=True)
class Recording:
    """Synthetic arguments for `analyse`; `responses` has a (trials, channels) per subject."""

    features: list[dict[str, np.ndarray]]
    responses: list[np.ndarray]
    images: list[str]
    test_images: list[str] | None


def simulate_experiment(design: Experiment, seed: int, subjects: int = 1) -> Recording:
    """Draw one experiment. Each seed sees the latents, with its own noise, in its own rotation."""
    rng = np.random.default_rng(seed)

    def noise(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    def mix(signal: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        return share**0.5 * signal + (1 - share) ** 0.5 * noise(*signal.shape)

    names = np.array([f"{n:05d}" for n in range(design.training_images + design.test_images)])
    latents = noise(len(names), design.features)
    ranks = np.arange(1, design.features + 1, dtype=np.float32)
    reliability = design.unit_reliability * np.exp(-ranks / design.reliability_decay)
    features = []
    for _ in range(design.seeds):
        rotation, _ = np.linalg.qr(noise(design.features, design.features))
        layer = mix(latents, reliability) / ranks ** (design.spectrum / 2) @ rotation
        features.append({"image": names, "layer": layer})
    brain_latents = mix(latents, design.similarity**2)
    responses = []
    for _ in range(subjects):
        weights = noise(design.features, design.channels) * ranks[:, None] ** -design.readout
        signal = brain_latents @ (weights / np.linalg.norm(weights, axis=0))
        responses.append(mix(np.tile(signal, (design.trials, 1)), design.r_yy))
    tested = names[design.training_images :].tolist()
    return Recording(features, responses, names.tolist() * design.trials, tested or None)
