"""PCs of responses, in units of each channel's deviation over the training stimuli.

Channels that outnumber the stimuli are taken a block at a time.
"""

from collections.abc import Callable

import numpy as np

from integrated_reliability.stats.blocks import LazyMatrix, unit_blocks
from integrated_reliability.stats.design.trials import filled
from integrated_reliability.stats.fit.gram import GramSum, gram_of
from integrated_reliability.stats.fit.projection import (
    AnyProjection,
    Projection,
    ReducedProjection,
    with_usual_signs,
)
from integrated_reliability.stats.fit.ridge import (
    Spectrum,
    centre,
    decompose,
    eigenpairs,
    exact_eigenpairs,
)
from integrated_reliability.stats.fit.tridiagonal import Tridiagonal

# Gives a fresh (..., channels) array of the held-out trials, for a run of the channels.
HeldOut = Callable[[slice], np.ndarray]


class _ZScores:
    """Some channels' training means as z-scores. A constant channel becomes 0."""

    def __init__(self, training: LazyMatrix, channels: slice) -> None:
        self.channels = channels
        self.values, self._mean = centre(filled(training[:, channels]))
        squares = np.einsum("ij,ij->j", self.values, self.values, dtype=np.float64)
        spread = np.sqrt(squares / len(self.values))
        varies = spread > np.finfo(np.float32).eps * np.abs(self._mean)
        self.scales = np.where(varies, spread, np.inf).astype(np.float32)
        self.values /= self.scales

    def multiply(self, held_out: HeldOut, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the held-out z-scores times (channels, columns), and which trials are missing.

        A single missing value counts as the training mean.
        """
        trials = held_out(self.channels)
        trials -= self._mean
        trials /= self.scales
        missing = np.isnan(trials)
        trials[missing] = 0
        products = trials.reshape(-1, trials.shape[-1]) @ matrix
        absent = np.asarray(missing.all(axis=-1))
        return products.reshape(*absent.shape, matrix.shape[1]), absent


def _summed(
    training: LazyMatrix, held_out: HeldOut, matrix: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Add up the held-out trials' products with a `matrix` of each block's training z-scores."""
    blocks = (_ZScores(training, channels) for channels in unit_blocks(training.shape[1]))
    products = (block.multiply(held_out, matrix(block.values)) for block in blocks)
    total, missing = next(products)
    for more, also_missing in products:
        total += more
        missing &= also_missing
    total[missing] = np.nan
    return total


def _narrow(training: LazyMatrix, held_out: HeldOut, limit: int | None) -> Projection:
    block = _ZScores(training, slice(None))
    spectrum, components = decompose(block.values, limit)
    assert components is not None
    scores, missing = block.multiply(held_out, components)
    scores[missing] = np.nan
    return with_usual_signs(spectrum, scores)


def gap_loadings(training: np.ndarray, spectrum: Spectrum) -> np.ndarray:
    """Give the (channels, rank) weights of some of the (stimuli, channels) means in the PCs."""
    block = _ZScores(training, slice(None))
    return (block.values / block.scales).T @ spectrum.left / spectrum.singular_values


def leading_scores(training: LazyMatrix, held_out: HeldOut, limit: int) -> Projection:
    """Score held-out trials on up to `limit` PCs of the (stimuli, channels) `training` means."""
    stimuli, channels = training.shape
    if channels < stimuli:
        return _narrow(training, held_out, limit)
    blocks = (_ZScores(training, run).values for run in unit_blocks(channels))
    spectrum = Spectrum(*eigenpairs(gram_of(blocks, stimuli), stimuli, dual=True, limit=limit))
    weights = spectrum.left / spectrum.singular_values
    scores = _summed(training, held_out, lambda values: values.T @ weights)
    return with_usual_signs(spectrum, scores)


def project_channels(training: LazyMatrix, held_out: HeldOut) -> AnyProjection:
    """Decompose (stimuli, channels) `training` means, and score held-out trials."""
    stimuli, channels = training.shape
    if channels < stimuli:
        return _narrow(training, held_out, None)
    total = GramSum(stimuli)

    def add(values: np.ndarray) -> np.ndarray:
        total.add(values)
        return values.T

    products, gram = _summed(training, held_out, add), total.finish()
    if reduced := Tridiagonal.of(gram, dual=True):
        coordinates = reduced.reduce(products.reshape(-1, stimuli).T).T
        return ReducedProjection(reduced, coordinates.reshape(*products.shape[:-1], -1))
    spectrum = Spectrum(*exact_eigenpairs(gram, stimuli))
    return with_usual_signs(spectrum, products @ spectrum.left / spectrum.singular_values)
