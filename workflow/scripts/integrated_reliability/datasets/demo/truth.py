"""The latent signals that the demo's brain is made of. They fix its true similarity."""

from collections.abc import Sequence

import numpy as np

# Under a 1/rank spectrum, later components would each add under 0.1% of the variance.
_MAX_LATENTS = 256


def _orthonormal_basis(features: np.ndarray) -> np.ndarray:
    """Give the principal components (images, rank) of centred features, at unit length."""
    left, singular, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    return left[:, singular > 1e-5 * singular[0]]


def shared_latents(teachers: Sequence[np.ndarray]) -> np.ndarray:
    """Keep the part of the first teacher's features, (images, units), that the others have too.

    Each of its components is replaced by the others' mean least-squares fit of it, and weighted
    for a 1/rank spectrum. The result is (images, latents).
    """
    first, *others = (_orthonormal_basis(features.astype(np.float64)) for features in teachers)
    first = first[:, :_MAX_LATENTS]
    fitted = np.mean([basis @ (basis.T @ first) for basis in others], axis=0)
    return fitted * np.sqrt(len(first) / np.arange(1, first.shape[1] + 1))


def diluted(latents: np.ndarray, similarity: float, random: np.random.Generator) -> np.ndarray:
    """Mix (images, latents) with a signal that belongs to each image but is not in its pixels.

    That signal has the latents' own covariance, so every weighted sum of the result correlates
    `similarity` with the same sum of the latents: no decoder can separate the two.
    """
    _, singular, right = np.linalg.svd(latents, full_matrices=False)
    hidden = random.normal(size=latents.shape) * singular @ right / np.sqrt(len(latents))
    return similarity * latents + np.sqrt(1 - similarity**2) * hidden
