"""Predictors reduced to what every later fit needs: their spectrum and the held-out scores."""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.stats.fit.ridge import (
    Spectrum,
    Targets,
    default_alphas,
    solve,
    usual_signs,
)
from integrated_reliability.stats.fit.tridiagonal import Tridiagonal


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


@dataclass(frozen=True)
class ReducedProjection:
    """The same for many wide predictors, in the tridiagonal form, which takes half as long.

    Attributes:
        reduced: of the training samples' X X'.
        held_out: (..., rank) the held-out samples' products with those, in its coordinates.
    """

    reduced: Tridiagonal
    held_out: np.ndarray

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.reduced.eigenvalues)

    def leading(self, count: int) -> Projection:
        """Find the leading components."""
        coordinates = self.reduced.leading_coordinates(count)
        spectrum = Spectrum(self.reduced.eigenvalues[:count], self.reduced.expand(coordinates))
        return with_usual_signs(spectrum, self.held_out @ coordinates / spectrum.singular_values)

    def predict(self, targets: Targets) -> np.ndarray:
        """Fit the targets by ridge, and predict (..., targets) less the training mean."""
        return self.held_out @ self.reduced.solve(targets.centred, default_alphas(self.reduced))[0]


AnyProjection = Projection | ReducedProjection


def with_usual_signs(spectrum: Spectrum, held_out: np.ndarray) -> Projection:
    """Turn the components as every other job does. Both arguments are overwritten."""
    signs = usual_signs(spectrum.left)
    spectrum.left[:] *= signs
    held_out *= signs
    return Projection(spectrum, held_out)
