"""The paper's generative model: noisy instances of a model and a brain, already aligned."""

import numpy as np


def simulate_instances(
    signal: np.ndarray,
    reliability: np.ndarray,
    count: int,
    exponent: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw (count, stimuli, dimensions) instances, whose PC k has the variance k ** -exponent.

    Args:
        signal: (stimuli, dimensions) what the instances share, with unit variance.
        reliability: (dimensions,) the signal's share of an instance's variance.
        count: the number of instances.
        exponent: the slope of the eigenspectrum.
        rng: the source of each instance's own noise.
    """
    instances = rng.standard_normal((count, *signal.shape), np.float32)
    instances *= np.sqrt(1 - reliability)
    instances += np.sqrt(reliability) * signal
    instances *= np.arange(1.0, signal.shape[1] + 1) ** (-exponent / 2)
    return instances


def simulate_signals(
    similarity: np.ndarray, stimuli: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the model's and the brain's (stimuli, dimensions) signals, with these correlations."""
    model, own = rng.standard_normal((2, stimuli, len(similarity)))
    return model, similarity * model + np.sqrt(1 - similarity**2) * own
