"""Scores that derive from the correlations, with their intervals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from integrated_reliability.stats.reliability.correlations import XX, XY, YY
from integrated_reliability.stats.reliability.shared_noise import OrderEffects
from integrated_reliability.stats.reliability.uncertainty import Estimates, quadratic
from integrated_reliability.stats.rows import Interval

# Points on a confidence ellipse. So many find its extremes to 0.01% of its radius.
_ANGLES = np.linspace(0, 2 * np.pi, 256, endpoint=False)
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)
# Ellipses that stay in the processor's cache between passes.
_ROWS_AT_ONCE = 128


def gradient(xx: np.ndarray | float, xy: np.ndarray | float, yy: np.ndarray | float) -> np.ndarray:
    """Stack partial derivatives, at least one of them (rows,), to (rows, 3)."""
    return np.stack(np.broadcast_arrays(xx, xy, yy), axis=1).astype(np.float64)


def root(values: np.ndarray) -> np.ndarray:
    """Take square roots, with NaN unless the value is positive."""
    return np.sqrt(np.where(values > 0, values, np.nan))


def ceiling(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give sqrt(r_xx r_yy) of (rows, 3) correlations, and its gradient."""
    value = root(values[:, XX]) * root(values[:, YY])
    return value, gradient(values[:, YY] / (2 * value), 0, values[:, XX] / (2 * value))


def _correlation(estimates: Estimates, which: int) -> Interval:
    """Bound a correlation on Fisher's scale: tanh(atanh(r) +/- half-width / (1 - r^2))."""
    value = estimates.values[:, which]
    half = estimates.error(np.tile(np.eye(3)[which], (len(value), 1))).half_width
    # The estimate can touch or pass 1, by rounding or with missing trials, and z ends there.
    inside = np.abs(value) < 1 - 1e-6
    safe = np.where(inside, value, 0)
    low, high = (
        np.where(inside, np.tanh(np.arctanh(safe) + step / (1 - safe**2)), value + step)
        for step in (-half, half)
    )
    return Interval(value, low, high)


def _ratio(estimates: Estimates, square: np.ndarray, slope: np.ndarray) -> Interval:
    """Bound r_xy / sqrt(square), where `square` has the (rows, 3) gradient `slope`.

    The bounds are the ratio's extremes on the confidence ellipse of its two parts, which keeps
    their skew. They are infinite where the ellipse reaches a ceiling of zero.
    """
    r_xy = estimates.values[:, XY]
    value = r_xy / root(square)
    along_xy = gradient(0, np.ones_like(r_xy), 0)
    direction = along_xy - slope * (r_xy / (2 * square))[:, None]
    radius = estimates.radius(direction)
    spread = np.sqrt(np.maximum(quadratic(estimates.stimuli, slope), 1e-300))
    shared = np.einsum("rj,rj->r", estimates.stimuli[:, XY], slope) / spread
    own = np.sqrt(np.maximum(estimates.stimuli[:, XY, XY] - shared**2, 0))
    parts = np.array([value, square, r_xy, *(radius * part for part in (spread, shared, own))])
    runs = np.array_split(parts[..., None], 1 + len(value) // _ROWS_AT_ONCE, axis=1)
    return Interval(value, *np.hstack([_extremes(*run) for run in runs]))


def _extremes(
    value: np.ndarray,
    square: np.ndarray,
    r_xy: np.ndarray,
    spread: np.ndarray,
    shared: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """Give the (2, rows) least and largest ratio on ellipses. All arguments are (rows, 1).

    Round an ellipse, `square` moves by spread cos(t), and `r_xy` by shared cos(t) + own sin(t).
    """
    squares = square + spread * _COSINES
    ratios = (r_xy + shared * _COSINES + own * _SINES) / np.sqrt(np.maximum(squares, 0))
    # Of the part beyond zero, only its edge is a limit of possible ratios.
    beyond = squares <= 0
    edge = beyond & ~(np.roll(beyond, 1, axis=1) & np.roll(beyond, -1, axis=1))
    ratios = np.where(beyond & ~edge, value, ratios)
    return np.array([ratios.min(axis=1), ratios.max(axis=1)])


def averaged_variance(reliability: np.ndarray, count: np.ndarray | float) -> np.ndarray:
    """Give the variance of the mean of `count` standardised instances: r + (1 - r) / count."""
    return np.where(count == 1, 1.0, reliability + (1 - reliability) / count)


@dataclass(frozen=True)
class Scores:
    """Every score of some rows. The `_averaged` ones describe the trial-averaged response."""

    r_xx: Interval
    r_yy: Interval
    r_xy: Interval
    integrated_reliability: Interval
    corrected: Interval
    brain_ceiling: Interval
    brain_corrected: Interval
    r_xy_averaged: np.ndarray
    r_yy_averaged: np.ndarray
    brain_ceiling_averaged: np.ndarray
    integrated_reliability_averaged: np.ndarray

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(cls, estimates: Estimates, repeats: np.ndarray, drift: np.ndarray | float = 0.0) -> Self:
        """Compute them. Repeats share the `drift` that r_yy has lost, so their average keeps it."""
        r_xx, r_xy, r_yy = estimates.values.T
        integrated, _ = ceiling(estimates.values)
        product, slope = integrated**2, gradient(r_yy, 0, r_xx)
        half = estimates.error(slope).half_width
        # Symmetric in the product where one factor carries the error, as is usual.
        low, high = np.sqrt(np.maximum(product - half, 0)), np.sqrt(np.minimum(product + half, 1))
        brain = _correlation(estimates, YY)
        spread = root(averaged_variance(r_yy + drift, repeats))
        return cls(
            r_xx=_correlation(estimates, XX),
            r_yy=brain,
            r_xy=_correlation(estimates, XY),
            integrated_reliability=Interval(integrated, low, np.fmax(high, integrated)),
            corrected=_ratio(estimates, product, slope),
            brain_ceiling=Interval(root(r_yy), *np.sqrt(np.maximum([brain.low, brain.high], 0))),
            brain_corrected=_ratio(estimates, r_yy, gradient(0, 0, np.ones_like(r_yy))),
            r_xy_averaged=r_xy / spread,
            r_yy_averaged=r_yy / spread**2,
            brain_ceiling_averaged=root(r_yy) / spread,
            integrated_reliability_averaged=integrated / spread,
        )

    def spanning(self, order: OrderEffects) -> Self:
        """Give bounds that hold whatever the order of the trials has added to r_yy."""
        return replace(
            self,
            r_yy=order.widen(self.r_yy, 2),
            brain_ceiling=order.widen(self.brain_ceiling, 1),
            integrated_reliability=order.widen(self.integrated_reliability, 1),
            corrected=order.widen(self.corrected),
            brain_corrected=order.widen(self.brain_corrected),
        )
