"""Predictors reduced to what every later fit needs: their spectrum and the held-out scores."""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.alignment.ridge import (
    Spectrum,
    Targets,
    centre,
    decompose,
    default_alphas,
    solve,
    usual_signs,
)


@dataclass(frozen=True)
class Projection:
    """Training predictors' principal components, and held-out samples' scores on them.

    Attributes:
        spectrum: from the training samples alone.
        held_out: (..., rank); NaN rows are missing samples.
    """

    spectrum: Spectrum
    held_out: np.ndarray

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.spectrum.eigenvalues)

    def leading(self, count: int) -> "Projection":
        """Keep a copy of the leading components."""
        spectrum = Spectrum(self.spectrum.eigenvalues[:count], self.spectrum.left[:, :count].copy())
        return Projection(spectrum, self.held_out[..., :count].copy())

    def training_scores(self, count: int) -> np.ndarray:
        """Give the (samples, count) scores on the leading components."""
        return self.spectrum.left[:, :count] * self.spectrum.singular_values[:count]

    def predict(self, targets: Targets) -> np.ndarray:
        """Fit the targets by ridge, and predict (..., targets) less the training mean."""
        spectrum = self.spectrum
        weights, _ = solve(
            spectrum, targets.along(spectrum), targets.power, default_alphas(spectrum)
        )
        return self.held_out @ weights


def channel_scales(averages: np.ndarray) -> np.ndarray:
    """Give the standard deviations of (images, channels), and infinity for a constant channel."""
    centred, mean = centre(averages)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(centred))
    varies = spread > np.finfo(np.float32).eps * np.abs(mean)
    return np.where(varies, spread, np.inf).astype(np.float32)


def project_channels(
    training: np.ndarray, held_out: np.ndarray, limit: int | None = None
) -> Projection:
    """Project responses in units of each channel's training deviation. Both are overwritten."""
    scales = channel_scales(training)
    training /= scales
    held_out /= scales
    return project(training, held_out, limit)


def project(training: np.ndarray, held_out: np.ndarray, limit: int | None = None) -> Projection:
    """Decompose (samples, features), and score `held_out` (..., features) on the components.

    At most `limit` components are kept.
    A held-out value that is NaN counts as the training mean, unless its whole row is missing.
    """
    centred, mean = centre(training)
    spectrum, components = decompose(centred, limit)
    rows = held_out.reshape(-1, training.shape[1]) - mean
    missing = np.isnan(rows)
    rows[missing] = 0
    if components is None:
        scores = (rows @ centred.T) @ spectrum.left / spectrum.singular_values
    else:
        scores = rows @ components
    scores[missing.all(axis=1)] = np.nan
    signs = usual_signs(spectrum.left)
    spectrum.left[:] *= signs
    return Projection(spectrum, (scores * signs).reshape(*held_out.shape[:-1], len(signs)))
