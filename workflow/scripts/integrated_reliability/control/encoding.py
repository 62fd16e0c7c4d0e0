"""The control for `channel` and `brain_pc`: planted channels that the seeds are right about."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from integrated_reliability.alignment.ridge import Spectrum, centre, decompose
from integrated_reliability.alignment.split import Split
from integrated_reliability.control.curve import SHARES, ControlCurve
from integrated_reliability.reliability.intervals import root
from integrated_reliability.reliability.standardise import standardise

READOUTS = 32
PLANTING_SEEDS = 8
# Nearer to interpolation a fit says nothing, and the plant is one seed's own: hard for the others.
_MOST_BY_CHANCE = 0.95


@dataclass(frozen=True)
class PlantedChannels:
    """Readouts of the features that seeds share.

    Attributes:
        views: (planting seeds, images, readouts) each seed's least-squares fit of the readouts.
        responses: (images, shares x readouts) their mean, with noise at every level.
        passed_over: how many of the features' leading PCs the readouts leave out.
    """

    views: np.ndarray
    responses: np.ndarray
    passed_over: int


def _whitening(spectrum: Spectrum, units: int) -> np.ndarray:
    """Give a readout's (rank,) amplitudes on the PCs, if it is white over all possible images.

    Equal amplitudes would whiten this sample only. As units near the number of images, that is
    noise which no fit can learn. A truly white readout has the same variance of 1/units on every
    well-measured PC, and 1/images more by chance; a soft cut-off reproduces that.
    """
    images, rank = spectrum.left.shape
    dimensions = rank if rank < images - 1 else units
    eigenvalues = spectrum.eigenvalues / spectrum.eigenvalues[0]
    cutoffs = np.geomspace(1e-12, 1e3, 400)[:, None]
    powers = eigenvalues / (eigenvalues + cutoffs)
    # Up to a third as many units as images, equal amplitudes are right and stay as they are.
    spread_over = max(1 / (1 / dimensions + 1 / images), images / 3)
    best = np.abs(powers.sum(axis=1) - spread_over).argmin()
    return np.sqrt(powers[best]).astype(np.float32)


def _reliability(explained: float, by_chance: float) -> float:
    """Give the share of a shared signal that one seed can explain, from its fit to another seed."""
    if by_chance > _MOST_BY_CHANCE:
        return 1.0
    return float(np.sqrt(max(explained - by_chance, 0) / (1 - by_chance)))


def plant_channels(
    seeds: Sequence[np.ndarray], repeats: np.ndarray, rng: np.random.Generator, weak: Sequence[bool]
) -> list[PlantedChannels]:
    """Plant random readouts of whitened features, the hardest kind to learn.

    Args:
        seeds: (images, units) features of each seed.
        repeats: (images,) the number of real trials, which sets each image's share of the noise.
        rng: the source of the readouts and the noise.
        weak: for each plant, whether it reads only the weaker half of the features' PCs, which
            ridge shrinks most. All plants share one decomposition of each seed.
    """
    images = len(repeats)
    white = rng.standard_normal((images, READOUTS), np.float32)
    noise = rng.standard_normal((images, 1, READOUTS), np.float32)
    variance = 1 / np.maximum(repeats, 1)
    noise *= np.sqrt(variance / variance.mean())[:, None, None]

    centred, _ = centre(seeds[0])
    spectrum, _ = decompose(centred)
    amplitudes = _whitening(spectrum, int(centred.any(axis=0).sum()))
    weights = spectrum.left.T @ white * amplitudes[:, None]
    half = int(np.square(amplitudes).sum().round()) // 2
    passed_over = [half if only_weak else 0 for only_weak in weak]
    ranks = np.arange(len(weights))[:, None]
    views = [[_view(spectrum, weights * (ranks >= count))] for count in passed_over]

    fits: list[list[tuple[float, float]]] = [[] for _ in weak]
    for features in seeds[1:PLANTING_SEEDS]:
        spectrum, _ = decompose(centre(features)[0])
        for own_views, own_fits in zip(views, fits, strict=True):
            weights = spectrum.left.T @ own_views[0]
            own_fits.append((np.square(weights).sum() / white.size, len(weights) / (images - 1)))
            own_views.append(_view(spectrum, weights))
    return [
        PlantedChannels(np.stack(own_views), _responses(own_views, own_fits, noise), count)
        for own_views, own_fits, count in zip(views, fits, passed_over, strict=True)
    ]


def _view(spectrum: Spectrum, weights: np.ndarray) -> np.ndarray:
    """Turn (rank, readouts) weights on a seed's PCs into (images, readouts) of unit variance."""
    view = spectrum.left @ weights
    return view / view.std(axis=0)


def _responses(
    views: list[np.ndarray], fits: list[tuple[float, float]], noise: np.ndarray
) -> np.ndarray:
    """Mix the views' mean with noise at every level; `fits` are arguments of `_reliability`."""
    signal = np.mean(views, axis=0)
    # Each seed sees the plant better than it would see a brain, since its own view is in it.
    shares = SHARES * min(_reliability(*np.mean(fits, axis=0)) / signal.var(axis=0).mean(), 1)
    signal /= signal.std(axis=0)
    responses = np.sqrt(shares)[:, None] * signal[:, None] + np.sqrt(1 - shares)[:, None] * noise
    return responses.reshape(len(signal), -1).astype(np.float32)


def control_curve(planted: PlantedChannels, predictions: np.ndarray, split: Split) -> ControlCurve:
    """Score (seeds, test images, shares x readouts) predictions of the planted channels.

    They are scored against the noise-free views, and never against their own seed's: the planted
    signal holds a little of each seed's quirks, which a real brain would not.
    """
    count = len(planted.views)
    views, _ = standardise(planted.views[:, split.tested], split.stimuli)
    fitted, _ = standardise(predictions[:count], split.stimuli)
    fitted = fitted.reshape(len(SHARES), *views.shape)

    def between_seeds(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        products = np.vecdot(first.sum(-2), second.sum(-2)) - np.vecdot(first, second).sum(-1)
        return products / (count * (count - 1) * views.shape[-1])

    similarity = between_seeds(fitted, views)
    ceiling = root(between_seeds(fitted, fitted).mean(1) * between_seeds(views, views).mean())
    scores = similarity.mean(axis=1) / ceiling
    # Less what sampling the test images explains, since the real score's interval has that.
    sampling = (1 - similarity.mean(axis=1) ** 2) ** 2 / views.shape[-1]
    spread = np.sqrt(np.maximum(similarity.var(axis=1, ddof=1) - sampling, 0)) / ceiling
    return ControlCurve(
        np.clip(scores, 0, 1), np.hypot(spread, spread / np.sqrt(READOUTS)), planted.passed_over
    )
