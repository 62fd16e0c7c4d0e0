"""The part of r_yy that repeats owe to drift: their agreement with neighbouring trials."""

from dataclasses import dataclass, replace

import numpy as np

from integrated_reliability.reliability.correlations import YY, Influence
from integrated_reliability.reliability.standardise import Stimuli, standardise

# Amounts of r_yy, so that they can be averaged: as measured, what was removed as drift, what was
# removed although it may be signal (only in stored scores from before `drift: remove`), and what
# was left although it may be owed to the order of the trials.
DRIFT_COLUMNS = ("r_yy_measured", "drift_removed", "drift_disputed", "drift_possible")


@dataclass(frozen=True)
class Nearby:
    """Responses to other images, as close in time to each trial as its repeats are.

    Attributes:
        values: (repeats, stimuli, dimensions), in the trials' units; NaN where there is none.
        weights: (repeats, stimuli) how many pairs of repeats each stands for.
        is_drift: whether the user vouches that their agreement with the trials is drift.
        carried: the share of r_yy that constant predecessors may have left behind.
    """

    values: np.ndarray
    weights: np.ndarray
    is_drift: bool
    carried: float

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


def without_drift(
    influence: Influence, brains: np.ndarray, nearby: Nearby, stimuli: Stimuli
) -> tuple[Influence, dict[str, np.ndarray]]:
    """Take drift out of the r_yy of `brains` if the user vouches for it, and give DRIFT_COLUMNS."""
    measured = influence.values[:, YY]
    amount, cells = _agreement(brains, nearby, stimuli)
    if not nearby.is_drift:
        # One standard error more, since no interval counts the error of what is not removed.
        drift = np.maximum(amount + np.linalg.norm(cells, axis=1), 0)
        return influence, {"drift_possible": drift + nearby.carried * np.maximum(measured, 0)}
    values, by_stimulus = influence.values.copy(), influence.stimuli.copy()
    values[:, YY] -= amount
    by_stimulus[:, YY] -= cells
    columns = {"r_yy_measured": measured, "drift_removed": amount}
    return replace(influence, values=values, stimuli=by_stimulus), columns
