"""The part of r_yy that repeats owe to drift: their agreement with neighbouring trials."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from integrated_reliability.reliability.correlations import YY, Influence
from integrated_reliability.reliability.standardise import Stimuli, standardise

# Amounts of r_yy, so that they can be averaged: as measured, what was removed as drift, what was
# removed although it may be signal, and what was left although it may be drift.
DRIFT_COLUMNS = ("r_yy_measured", "drift_removed", "drift_disputed", "drift_possible")


@dataclass(frozen=True)
class Nearby:
    """Responses to other images, as close in time to each trial as its repeats are.

    Attributes:
        values: (repeats, stimuli, dimensions), in the trials' units; NaN where there is none.
        weights: (repeats, stimuli) how many pairs of repeats each stands for.
        pairs: (stimuli, stimuli) the same weights, by the image of the trial and of its neighbour.
        is_drift: whether their agreement with the trials is known to be drift.
    """

    values: np.ndarray
    weights: np.ndarray
    pairs: sparse.csr_array
    is_drift: bool

    def columns(self, which: slice) -> "Nearby":
        """Select dimensions."""
        return replace(self, values=self.values[..., which])


def _agreement(brains: np.ndarray, nearby: Nearby, stimuli: Stimuli) -> tuple[np.ndarray, ...]:
    """Give it on the scale of r_yy (dimensions,), and its influences (dimensions, clusters)."""
    scores, mask = standardise(brains, stimuli)
    weights = mask * nearby.weights * ~np.isnan(nearby.values.transpose(2, 0, 1))
    raw, others = (
        np.nan_to_num(a.transpose(2, 0, 1).astype(float)) for a in (brains, nearby.values)
    )
    for fold in stimuli.folds:
        own = weights[..., fold]
        centre = np.vecdot(own, others[..., fold]) / np.maximum(own.sum(axis=-1), 1e-30)
        size = np.maximum(mask[..., fold].sum(axis=-1), 1)
        # The trials' standard deviation is their covariance with their z-scores.
        spread = np.vecdot(raw[..., fold] - centre[..., None], scores[..., fold]) / size
        others[..., fold] -= centre[..., None]
        others[..., fold] /= np.where(spread > 0, spread, np.inf)[..., None]
    weights /= np.maximum(weights.sum(axis=(1, 2), keepdims=True), 1e-30)
    products = scores * others
    value = (weights * products).sum(axis=(1, 2), keepdims=True)
    rescaling = (np.square(scores) - mask) / np.maximum(mask.sum(axis=2, keepdims=True), 1)
    cells = weights * (products - value) - value * weights.sum(axis=2, keepdims=True) * rescaling
    return value.ravel(), stimuli.sum_clusters(cells.sum(axis=1))


def _likeness(models: np.ndarray, pairs: sparse.csr_array, stimuli: Stimuli) -> np.ndarray:
    """Give the (dimensions,) correlation of the model's responses to neighbouring images."""
    scores = standardise(models, stimuli)[0].sum(axis=1).T
    variance = np.maximum(np.square(scores).mean(axis=0), 1e-30)
    return (scores * (pairs @ scores)).sum(axis=0) / max(pairs.sum(), 1) / variance


def without_drift(
    influence: Influence, models: np.ndarray, brains: np.ndarray, nearby: Nearby, stimuli: Stimuli
) -> tuple[Influence, dict[str, np.ndarray]]:
    """Take drift out of the r_yy of two aligned arrays if it is certain, and give DRIFT_COLUMNS."""
    measured = influence.values[:, YY]
    amount, cells = _agreement(brains, nearby, stimuli)
    if not nearby.is_drift:
        # One standard error more, since no interval counts the error of what is not removed.
        return influence, {"drift_possible": amount + np.linalg.norm(cells, axis=1)}
    values, by_stimulus = influence.values.copy(), influence.stimuli.copy()
    values[:, YY] -= amount
    by_stimulus[:, YY] -= cells
    # If the model finds neighbouring images alike, so may the brain, and that much was signal.
    disputed = _likeness(models, nearby.pairs, stimuli) * np.maximum(measured, 0)
    columns = {"r_yy_measured": measured, "drift_removed": amount, "drift_disputed": disputed}
    return replace(influence, values=values, stimuli=by_stimulus), columns
