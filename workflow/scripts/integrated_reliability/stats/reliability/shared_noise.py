"""The part of r_yy that repeats owe to drift: their agreement with neighbouring trials."""

from dataclasses import dataclass, replace

import numpy as np

from integrated_reliability.stats.reliability.correlations import YY, Influence
from integrated_reliability.stats.reliability.standardise import Stimuli, standardise
from integrated_reliability.stats.rows import Interval, RowArrays


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, to between -1 and 1: a noisy whole can be smaller than its part."""
    return part / np.fmax(whole, np.abs(part) + 1e-30)


@dataclass(frozen=True)
class OrderEffects(RowArrays):
    """What the order of the trials did, as (rows,) amounts of r_yy, which can be averaged.

    Attributes:
        drift_disputed: was removed although it may be signal; only in format version 2.
        drift_possible: was left although it may be owed to the order.
    """

    r_yy_measured: np.ndarray
    drift_removed: np.ndarray
    drift_disputed: np.ndarray
    drift_possible: np.ndarray

    @classmethod
    def none(cls, r_yy: np.ndarray) -> "OrderEffects":
        """Record that the order did nothing."""
        return cls(r_yy, *np.zeros((3, len(r_yy))))

    @property
    def removed(self) -> np.ndarray:
        """The drift that was removed; 0 where that is unknown."""
        return np.nan_to_num(self.drift_removed)

    @property
    def removed_share(self) -> np.ndarray:
        """That, as a share of the measured r_yy."""
        return _share(self.drift_removed, self.r_yy_measured)

    @property
    def factors(self) -> np.ndarray:
        """(2, rows) the least and the most that the true sqrt(r_yy) may be, as factors on ours."""
        measured, removed, disputed, possible = np.fmax(self.parts(), 0)
        restored = np.minimum(disputed, removed) / np.maximum(measured - removed, 1e-6)
        return np.sqrt([1 - _share(possible, measured), 1 + restored])

    @np.errstate(divide="ignore", invalid="ignore")
    def widen(self, score: Interval, power: int = -1) -> Interval:
        """Span both readings, for a score that is proportional to this power of sqrt(r_yy)."""
        factors = self.factors**power
        low, high = np.fmin(*score.low * factors), np.fmax(*score.high * factors)
        return Interval(
            score.value, low, np.minimum(high, np.fmax(score.high, 1)) if power > 0 else high
        )


@dataclass(frozen=True)
class Nearby:
    """Responses to other stimuli, as close in time to each trial as its repeats are.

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
) -> tuple[Influence, OrderEffects]:
    """Take drift out of the r_yy of `brains` if the user vouches for it."""
    measured = influence.values[:, YY]
    steady = OrderEffects.none(measured)
    amount, cells = _agreement(brains, nearby, stimuli)
    if not nearby.is_drift:
        # One standard error more, since no interval counts the error of what is not removed.
        drift = np.maximum(amount + np.linalg.norm(cells, axis=1), 0)
        return influence, replace(
            steady, drift_possible=drift + nearby.carried * np.maximum(measured, 0)
        )
    values, by_stimulus = influence.values.copy(), influence.stimuli.copy()
    values[:, YY] -= amount
    by_stimulus[:, YY] -= cells
    return replace(influence, values=values, stimuli=by_stimulus), replace(
        steady, drift_removed=amount
    )
