"""The control for `channel` and `brain_pc`: planted channels that the seeds are right about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from integrated_reliability.alignment.encoding import SeedFit
from integrated_reliability.alignment.projection import Projection
from integrated_reliability.alignment.ridge import Spectrum, centre, decompose
from integrated_reliability.alignment.split import Split
from integrated_reliability.alignment.trials import Trials
from integrated_reliability.control.scores import (
    PLANTED_CHANNELS,
    SHARES,
    ControlScores,
    read_curve,
)
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings
from integrated_reliability.reliability.correlations import YY
from integrated_reliability.reliability.intervals import root
from integrated_reliability.reliability.standardise import standardise
from integrated_reliability.reliability.uncertainty import Estimates

# Their mean then has a sixth of one readout's spread.
READOUTS = 32
# Each costs a decomposition, and with eight a seed's own part of the plant is small.
PLANTING_SEEDS = 8
# Nearer to interpolation a fit says nothing, and the plant is one seed's own: hard for the others.
_MOST_BY_CHANCE = 0.95
# In r_yy, for the curve's slope: the size of r_yy's own error.
_STEP = 0.01


@dataclass(frozen=True)
class ControlCurve:
    """A right model's corrected score and its spread between readouts, at each of SHARES.

    The readouts left out the features' first `passed_over` PCs.
    """

    scores: np.ndarray
    spread: np.ndarray
    passed_over: int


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


class PlantedFits:
    """Has planted channels fitted beside the real targets, and keeps their predictions."""

    def __init__(self, plants: list[PlantedChannels], split: Split) -> None:
        self._plants, self._split = plants, split
        width = sum(one.responses.shape[1] for one in plants)
        self._predictions = np.empty((len(plants[0].views), len(split.tested), width), np.float32)

    def extra_targets(self, fold: int) -> list[np.ndarray]:
        """Give the planted (training images, channels)."""
        return [one.responses[self._split.training(fold)] for one in self._plants]

    def observe(self, fit: SeedFit) -> None:
        """Keep a planting seed's predictions of them."""
        seeds, _, width = self._predictions.shape
        if fit.seed_index < seeds:
            run = self._split.stimuli.folds[fit.fold]
            self._predictions[fit.seed_index, run] = fit.predictions[:, -width:]

    @cached_property
    def curves(self) -> list[ControlCurve]:
        """A curve for each plant, once all fits are observed."""
        parts = zip(self._plants, np.split(self._predictions, len(self._plants), -1), strict=True)
        return [control_curve(one, predictions, self._split) for one, predictions in parts]


def plant(
    seeds: Sequence[np.ndarray],
    trials: Trials,
    settings: AnalysisSettings,
    *,
    weak_too: bool = False,
) -> PlantedFits | None:
    """Plant channels on one layer, unless the control is off or there is a single network."""
    if not settings.control or len(seeds) < 2:
        return None
    rng, weak = np.random.default_rng(settings.seed), (False, True) if weak_too else (False,)
    return PlantedFits(plant_channels(seeds, trials.repeats, rng, weak), trials.split)


@dataclass(frozen=True)
class TrainingNoise:
    """What turns a dimension's r_yy into the signal's share of its training variance.

    Attributes:
        inverse_repeats: (dimensions,) the mean of 1 / repeats over training images.
        largest_gain: (dimensions,) the largest ratio of that share to r_yy.
    """

    inverse_repeats: np.ndarray
    largest_gain: np.ndarray

    def select(self, dimensions: np.ndarray) -> "TrainingNoise":
        """Keep the dimensions of a mask."""
        return TrainingNoise(self.inverse_repeats[dimensions], self.largest_gain[dimensions])

    def share(self, r_yy: np.ndarray) -> np.ndarray:
        """Give r_yy / (r_yy + (1 - r_yy) / repeats). It is not clipped, to keep means fair."""
        signal = np.clip(r_yy, 0, 1)
        gain = 1 / (signal + (1 - signal) * self.inverse_repeats)
        return r_yy * np.minimum(gain, self.largest_gain)


def channel_noise(counts: np.ndarray) -> TrainingNoise:
    """Describe channels with these (training images, channels) numbers of trials."""
    present = counts > 0
    inverse = np.reciprocal(
        counts, where=present, out=np.zeros(counts.shape, np.float32), dtype="f"
    )
    images = np.maximum(present.sum(axis=0), 1)
    return TrainingNoise(
        np.maximum(inverse.sum(axis=0, dtype=np.float64) / images, 1e-6),
        # An image that a channel lacks trains it on the mean, which dilutes its signal.
        np.where(present.all(axis=0), np.inf, images / len(counts)),
    )


def _read(
    curve: ControlCurve, r_yy: np.ndarray, noise: TrainingNoise, unlearnable: np.ndarray | float = 0
) -> ControlScores:
    """Read each dimension off the curve, at its share of signal less the `unlearnable` part."""
    below, share, above = (noise.share(r_yy + step) - unlearnable for step in (-_STEP, 0, _STEP))
    return ControlScores(
        method=PLANTED_CHANNELS,
        score=read_curve(curve.scores, share),
        error=read_curve(curve.spread, share, at_zero=curve.spread[0]),
        slope=(read_curve(curve.scores, above) - read_curve(curve.scores, below)) / (2 * _STEP),
        training_share=share,
        curve=curve.scores,
    )


@dataclass(frozen=True)
class ChannelControl:
    """The control of a region's channels."""

    planted: PlantedFits
    noise: TrainingNoise

    def scores(self, estimates: Estimates) -> ControlScores:
        """Read each channel off the curve."""
        return _read(self.planted.curves[0], estimates.values[:, YY], self.noise)


@dataclass(frozen=True)
class BrainPCControl:
    """The control of a region's PCs, which `folds` has."""

    planted: PlantedFits
    trials: Trials
    folds: Sequence[Projection]

    def scores(self, estimates: Estimates) -> ControlScores:
        """Read early PCs off the first curve, and late ones off that of the weak dimensions."""
        split, r_yy = self.trials.split, estimates.values[:, YY]
        inverse_repeats = np.mean(1 / np.maximum(self.trials.repeats[split.ever_training], 1))
        noise = TrainingNoise(inverse_repeats, _deflation(self.folds))
        leaked = _leaked(noise.share(r_yy), len(split.training(0)))
        strong, weak = self.planted.curves
        early, late = (_read(curve, r_yy, noise, leaked) for curve in (strong, weak))
        # From here on, earlier PCs may have used up all the features' strong dimensions.
        ranks = slice(weak.passed_over, None)
        for name in ("score", "error", "slope"):
            getattr(early, name)[ranks] = getattr(late, name)[ranks]
        return early


def _leaked(shares: np.ndarray, images: int) -> np.ndarray:
    """Give the signal that each PC has from earlier ones, as a share of its training variance.

    A PC leans on each earlier one by chance, so that even a PC of pure noise is reliable on test
    images. In training the two are exactly uncorrelated, so no model can learn that part.
    """
    signal = np.clip(np.nan_to_num(shares), 0, 1)
    return (np.cumsum(signal) - signal) / images


def _deflation(folds: Sequence[Projection]) -> np.ndarray:
    """Give each PC's variance on single test trials over that in training, which has fit noise."""
    return np.mean(
        [
            np.nanvar(fold.held_out, axis=(0, 1))
            * len(fold.spectrum.left)
            / fold.spectrum.eigenvalues
            for fold in folds
        ],
        axis=0,
    )
