"""The control for `model_pc`: a region of the real size whose signal is all the model's.

What can be decoded depends on how strongly the brain carries each model dimension, so this brain
is no random readout. It has the readout that the real one has, raised until it holds all of the
real signal:

    planted = sqrt(gain) x Z B + (the real residuals Y - Z B, moved to other images)

Z holds the dimensions that seeds share, B is the fit of the responses Y on Z less what chance
gives, and gain = repeatable variance of Y / variance of Z B. The control is the corrected score
of the PCs that are decoded from it.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from integrated_reliability.alignment.conditioning import find_shrinkage
from integrated_reliability.alignment.population import Features
from integrated_reliability.alignment.projection import Projection, channel_scales, project_channels
from integrated_reliability.alignment.ridge import centre, decompose
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import Trials, filled
from integrated_reliability.control.scores import PLANTED_REGION, ControlScores
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings
from integrated_reliability.reliability.correlations import XX, XY, YY
from integrated_reliability.reliability.intervals import ceiling, gradient, root
from integrated_reliability.reliability.standardise import Stimuli
from integrated_reliability.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.reliability.uncertainty import Estimates

# With two seeds, one is the reference and r_xx is unknown.
FEWEST_SEEDS = 3
# Each costs a decomposition of all its layers together. `_inflation` allows for their number.
_LATENT_SEEDS = 5
# A fit to more latents than this would take up much of the noise.
_IMAGES_PER_LATENT = 4
# Bounds the decompositions of latents x latents matrices to a few seconds.
_MOST_LATENTS = 2048
# Each round multiplies a direction that one of five seeds has by 1/5, so three leave under 1%.
_ROUNDS = 3
# Ranks that are averaged: enough to cut noise to a third, and few enough to follow a spectrum.
_NEIGHBOURHOOD = 9


@dataclass(frozen=True)
class Latents:
    """The dimensions, across all layers, that seeds share.

    Attributes:
        scores: (images, latents) orthonormal, in the order of the features' variance along them.
        coverage: their share of the model's dimensions; below 1 if images are too few for all.
    """

    scores: np.ndarray
    coverage: float


def _whitened(values: np.ndarray) -> np.ndarray:
    return decompose(centre(values)[0])[0].left


def _locally(values: np.ndarray) -> np.ndarray:
    """Average (ranks,) values with their neighbours."""
    return uniform_filter1d(values, _NEIGHBOURHOOD)


def shared_latents(features: Features) -> Latents:
    """Project the first seed's leading PCs on each seed's in turn, which keeps what is common."""
    spans, variances, coverage = [], [], 1.0
    for seed in list(features.seeds)[:_LATENT_SEEDS]:
        layers = (features.read(seed, name) for name in features.layers)
        centred = [centre(find_shrinkage(layer).apply(layer))[0] for layer in layers]
        joined = np.hstack([layer / (np.linalg.norm(layer) or 1) for layer in centred])
        spectrum, _ = decompose(joined)
        whitened = spectrum.left
        spans.append(whitened[:, : min(len(joined) // _IMAGES_PER_LATENT, _MOST_LATENTS)].copy())
        variances.append(spectrum.eigenvalues[: spans[-1].shape[1]])
        live = np.count_nonzero(joined.any(axis=0))
        dimensions = live if live >= len(joined) else whitened.shape[1]
        coverage = min(coverage, spans[-1].shape[1] / max(dimensions, 1))
    common = spans[0]
    for _ in range(_ROUNDS):
        common = sum((span @ (span.T @ common) for span in spans), np.zeros_like(common))
    scores = _whitened(common)
    overlaps = (span.T @ scores for span in spans)
    covariance = sum(
        each.T * variance @ each for each, variance in zip(overlaps, variances, strict=True)
    )
    _, axes = np.linalg.eigh(covariance)
    return Latents(scores @ axes[:, ::-1].astype(np.float32), coverage)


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
    shrunk = (basis * shrinkage) @ (basis.T @ weights)
    # That evens out the latents' strengths, and would make the faint ones too easy to decode.
    found, measured = (_locally(np.vecdot(each, each)) for each in (shrunk, weights))
    kept_share = np.clip((measured - by_chance.mean()) / np.maximum(found, 1e-30), 0, 1)
    return latents @ (shrunk * np.sqrt(kept_share, dtype=np.float32)[:, None])


def _signal_variance(
    trials: Trials, channels: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Estimate each channel's repeatable variance from the first two trials of each image."""
    if len(trials.rows) < 2:
        return np.zeros(len(channels), np.float32)
    first, second = trials.rows[:2, trials.rows[1] >= 0]
    products = trials.values[np.ix_(first, channels)] - means
    products /= scales
    products *= (trials.values[np.ix_(second, channels)] - means) / scales
    counts = np.maximum(len(products) - np.isnan(products).sum(axis=0), 1)
    return (np.nan_to_num(products, copy=False).sum(axis=0) / counts).astype(np.float32)


def _plant(
    latents: Latents, trials: Trials, channels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give (images, channels) noisy responses, and (test images, channels) noise-free ones."""
    responses, means = centre(filled(trials.averaged(channels)[0]))
    scales = channel_scales(responses[trials.split.ever_training])
    responses /= scales
    signal = _signal_variance(trials, channels, means, scales)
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
        project_channels(training[split.training(fold)], testing[None, run])
        for fold, run in enumerate(split.stimuli.folds)
    ]


def plant_regions(
    subject: Subject, features: Features, settings: AnalysisSettings
) -> dict[str, list[Projection]]:
    """Plant each of a subject's regions; none if the control is off or seeds are too few."""
    if not settings.control or len(features.seeds) < FEWEST_SEEDS:
        return {}
    latents, planted = shared_latents(features), {}
    for region, channels in subject.responses.regions.items():
        rng = np.random.default_rng(
            [settings.seed, zlib.crc32(f"{subject.name}/{region}".encode())]
        )
        planted[region] = plant_region(latents, subject.trials, channels, rng)
    return planted


@dataclass(frozen=True)
class DecodingControl:
    """The control of one layer's PCs in one region.

    Attributes:
        predictions: (references, seeds, test images, PCs) from the other seeds.
        planted: (references, instances, test images, PCs) decoded from the planted region.
    """

    predictions: np.ndarray
    planted: np.ndarray
    stimuli: Stimuli

    @np.errstate(divide="ignore", invalid="ignore")
    def scores(self, estimates: Estimates) -> ControlScores:
        """Give the planted region's r_xy / sqrt(r_xx r_yy). The real `estimates` play no part."""
        views = [Aligned(*pair) for pair in zip(self.predictions, self.planted, strict=True)]
        planted = correlate_dimensions(views, self.stimuli, {}).estimates
        values = planted.values.copy()
        if self.planted.shape[1] == 1:
            values[:, YY] = 1  # planted test responses have no trial noise
        integrated, slope = ceiling(values)
        score = values[:, XY] / integrated
        sampling = planted.error(
            (gradient(0, 1 + 0 * score, 0) - score[:, None] * slope) / integrated[:, None]
        )
        score /= _inflation(values[:, XX], self.predictions.shape[1])
        # Where nothing of the planted brain can be decoded, a right model scores nothing.
        score = np.nan_to_num(np.clip(score, 0, 1))
        error = np.hypot(np.nan_to_num(sampling.standard), _refit_error(score))
        return ControlScores.without_curve(PLANTED_REGION, score, error)


def _inflation(r_xx: np.ndarray, seeds: int) -> np.ndarray:
    """Give the factor sqrt(1 + (1 - r_xx) / (m r_xx)) by which a planted score is too high.

    The latents are a mean of m seeds, so they hold 1 / m of each seed's own variation.
    """
    return root(1 + (1 - r_xx) / (min(seeds, _LATENT_SEEDS) * root(r_xx) ** 2))


def _refit_error(scores: np.ndarray) -> np.ndarray:
    """Estimate how far two fits to one brain would differ, from (ranks,) scores' scatter.

    A faint PC is decoded well or not at all, depending on the training noise. The real and the
    planted fit each have their own, so the difference has twice the variance of one.
    """
    if len(scores) < 3:
        return np.zeros_like(scores)
    # A second difference has six times the variance of one score, and no trend.
    variance = _locally(np.pad(np.diff(scores, 2) ** 2, 1, "edge")) / 6
    return np.sqrt(2 * np.maximum(variance, 0))
