"""plan.tsv and learning.tsv: what more seeds, trials or training images would give."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, LayerScores, by_layer
from integrated_reliability.common.analysis_settings import PlannerSettings
from integrated_reliability.stats.asymptote.control import grown, read_curve
from integrated_reliability.stats.asymptote.powers import HELD, SHARED, Powers
from integrated_reliability.stats.inference.verdicts import READOUT
from integrated_reliability.stats.reliability.correlations import XX, XY, YY
from integrated_reliability.stats.reliability.intervals import Scores, averaged_variance
from integrated_reliability.stats.reliability.uncertainty import Estimates, summarise
from integrated_reliability.tables.columns import (
    asymptote_columns,
    order_effects,
    score_columns,
    with_bounds,
)
from integrated_reliability.tables.stacking import stacked

_STEPS = ("seeds", "trials", "images")
_ENDS = ("", "_low", "_high")
_PLAN_COLUMNS = [
    *Key._fields,
    *_STEPS,
    "is_current",
    *(name + end for name in ("similarity", "ceiling") for end in _ENDS),
    *(f"gain_from_doubling_{step}" for step in _STEPS),
    *("next_step", "synthetic"),
]
_LEARNING_COLUMNS = [
    *Key._fields,
    *("images", "kind"),
    *(name + end for name in ("brain_corrected", "brain_asymptote") for end in _ENDS),
    *("brain_asymptote_floor", "synthetic"),
]
# For central differences: far below any correlation's error, and far above float64's.
_STEP = 1e-4
# Forecasts on real features missed by up to this share of the change that they forecast.
_FORECAST_ERROR = 0.3
# One step is better than another if it gains this many times as much.
_CLEARLY = 1.25
# The learning curve is forecast at these multiples of the images.
_FURTHER = np.array([2, 4, 8, 16])


@dataclass(frozen=True)
class _Fit:
    """How one layer's fit to a region would change. Without asymptotes it is held fixed.

    Attributes:
        pooled: one row, for the whole pool.
        powers: likewise.
        scores: the pool's scores and asymptotes, its counts, and the `drift` that was removed.
    """

    scored: LayerScores
    pooled: Estimates
    powers: Powers
    scores: Mapping[str, Any]

    @property
    def is_known(self) -> bool:
        """Whether the fitting error was measured."""
        return self.scored.control.method == READOUT and bool(self.powers.signal[0] > 0)

    def from_images(self, factors: np.ndarray) -> np.ndarray:
        """Give the score with these multiples of the training images, over the present one.

        With s = (score / asymptote)^2, the odds s / (1 - s) grow as a power of the images.
        """
        if not self.is_known:
            return np.where(factors == 1, 1, np.nan)
        scores = self.scores
        ratio = max(scores["brain_corrected"], 0) / max(scores["brain_asymptote"], 1e-9)
        learnt = np.clip(ratio**2, 0.05, 1)
        return np.sqrt(grown(learnt, factors, self.scored.control.rate) / learnt)

    def from_trials(self, factors: np.ndarray) -> np.ndarray:
        """Give the same for a fit to these multiples of the trials.

        Noise shrinks, so what the features hold becomes a larger share of the training variance.
        Signal that they lack still acts as noise, and so does drift that the repeats share.
        """
        if not self.is_known:
            return np.ones(len(factors))
        signal = min(self.powers.signal[0], 1)
        held = np.clip(np.fmax(*self.powers.estimates.values[0, [HELD, SHARED]]), 0.01, signal)
        drift, r_yy, repeats = (self.scores[name] for name in ("drift", "r_yy", "repeats"))
        lasting = min(signal + max(drift, 0) / averaged_variance(r_yy + drift, repeats), 1)
        then, now = (
            read_curve(self.scored.control.curve, held / (lasting + (1 - lasting) / factor))
            for factor in (factors, 1)
        )
        return then / now if now > 0 else np.ones(len(factors))


def _fits(scores: Iterable[LayerScores]) -> Iterator[_Fit]:
    """Score the whole pools of all of a layer's regions and bins at once."""
    for sites in by_layer(scores):
        pools = [one.pools for one in sites]
        pooled = Estimates.concatenate([summarise(p.influence.rows([0]), p.folds) for p in pools])
        powers = Powers.concatenate([one.asymptotes.rows(slice(1)) for one in pools])
        rows = pd.concat([one.rows for one in pools]).loc[[0]]
        columns = {name: rows[name].to_numpy(float) for name in ("n_models", "repeats")}
        order = order_effects(rows)
        columns |= score_columns(Scores.of(pooled, columns["repeats"]).spanning(order))
        columns |= asymptote_columns(powers, order) | {"drift": order.removed}
        for at, scored in enumerate(sites):
            own = {name: values[at] for name, values in columns.items()}
            yield _Fit(scored, pooled.rows([at]), powers.rows(slice(at, at + 1)), own)


def _averaged(
    values: np.ndarray, seeds: np.ndarray, trials: np.ndarray, drift: np.ndarray
) -> np.ndarray:
    """Give the similarity and ceiling of averages, as (2, designs, dimensions), with maps fixed.

    Averaging m seeds and n trials divides both by
    sqrt((r_xx + (1 - r_xx) / m) (r_yy + (1 - r_yy) / n)). There r_yy includes any `drift` that
    was removed from it, since more repeats as close in time share that too.
    """
    r_xx, r_yy = np.clip(values[:, XX], 0, 1), np.clip(values[:, YY], 0, 1)
    shared = np.clip(r_yy + drift, 0, 1)
    spread = np.sqrt(
        averaged_variance(r_xx, seeds[:, None]) * averaged_variance(shared, trials[:, None])
    )
    return np.stack([values[:, XY] / spread, np.sqrt(r_xx * r_yy) / spread])


def _slopes(values: np.ndarray, *design: np.ndarray) -> np.ndarray:
    """Differentiate `_averaged` for one pooled row, as (2, designs, 3)."""
    steps = _STEP * np.eye(3)
    rise = _averaged(values + steps, *design) - _averaged(values - steps, *design)
    return np.nan_to_num(rise / (2 * _STEP))


def _next_step(gains: np.ndarray) -> np.ndarray:
    """Name the clearly largest of (steps, designs) gains. Only that of seeds may be unknown."""
    known = np.vstack([np.nan_to_num(gains[:1]), gains[1:]])
    *_, second, best = np.sort(known, axis=0)
    clear = (best > _CLEARLY * second) & (best > 0)
    return np.where(clear, np.array(_STEPS)[known.argmax(axis=0)], "unclear")


@np.errstate(divide="ignore", invalid="ignore")
def _forecasts(fit: _Fit, settings: PlannerSettings) -> dict[str, Any]:
    scored, pools, whole = fit.scored, fit.scored.pools, fit.scores
    now = (round(whole["n_models"]), round(whole["repeats"], 2), 1.0)
    designs = {*product({*settings.seeds, now[0]}, {*settings.trials, now[1]}, [1.0])}
    designs |= {(*now[:2], factor) for factor in settings.image_multiples if fit.is_known}
    seeds, trials, multiples = np.array(sorted(designs), float).T
    pooled = fit.pooled.rows(np.zeros(len(seeds), int))

    usable = scored.dimensions["usable"].to_numpy()
    values, drift = (
        scored.estimates.values[usable],
        order_effects(scored.dimensions).removed[usable],
    )
    fixed, ceiling = _averaged(values, seeds, trials, drift).mean(axis=-1)
    slopes = _slopes(pooled.values[:1], seeds, trials, np.array([whole["drift"]]))
    half, ceiling_half = (pooled.error(slope).half_width for slope in slopes)
    by_trials, by_images = fit.from_trials(trials / now[1]), fit.from_images(multiples)
    similarity = fixed * by_trials * by_images
    half = np.hypot(half * by_trials * by_images, _FORECAST_ERROR * (similarity - fixed))

    r_xx, r_xy, r_yy = pooled.values[0]
    score = r_xy / np.sqrt(r_yy * averaged_variance(r_xx, seeds)) * by_trials * by_images
    factors = [
        np.sqrt(averaged_variance(r_xx, seeds) / averaged_variance(r_xx, 2 * seeds)),
        fit.from_trials(2 * trials / now[1]) / by_trials if fit.is_known else np.nan * trials,
        fit.from_images(2 * multiples) / by_images,
    ]
    gains = score * (np.array(factors) - 1)
    return (
        pools.labels
        | {"seeds": seeds.astype(int), "trials": trials, "images": multiples * pools.images}
        | {"is_current": [design == now for design in sorted(designs)]}
        | with_bounds("similarity", similarity, similarity - half, similarity + half)
        | with_bounds("ceiling", ceiling, ceiling - ceiling_half, ceiling + ceiling_half)
        | {f"gain_from_doubling_{step}": gain for step, gain in zip(_STEPS, gains, strict=True)}
        | {"next_step": _next_step(gains), "synthetic": pools.synthetic}
    )


def forecast_table(scores: Iterable[LayerScores], settings: PlannerSettings) -> pd.DataFrame:
    """Forecast each layer's mean similarity and ceiling, for other experiments."""
    repeated = (
        scored
        for scored in scores
        if scored.pools.key.replicates == "trials"
        and np.isfinite(scored.pools.influence.values[0, YY])
    )
    return stacked((_forecasts(fit, settings) for fit in _fits(repeated)), _PLAN_COLUMNS)


def _learning_curve(fit: _Fit) -> dict[str, Any]:
    scored, scores, (images, measured) = fit.scored, fit.scores, fit.scored.control.learning
    relative = np.append(measured, fit.from_images(_FURTHER))
    forecast = np.arange(len(relative)) >= len(measured)
    now = scores["brain_corrected"]
    value = now * relative
    low, high = (
        value + sign * np.hypot(scores[bound] - now, forecast * _FORECAST_ERROR * (value - now))
        for sign, bound in ((-1, "brain_corrected_low"), (1, "brain_corrected_high"))
    )
    return (
        scored.pools.labels
        | {"images": np.append(images, images[-1] * _FURTHER).round().astype(int)}
        | {"kind": np.where(forecast, "forecast", "measured")}
        | with_bounds("brain_corrected", value, low, high)
        | {f"brain_asymptote{end}": scores[f"brain_asymptote{end}"] for end in _ENDS}
        | {"brain_asymptote_floor": scores["brain_asymptote_floor"]}
        | {"synthetic": scored.pools.synthetic}
    )


def learning_table(scores: Iterable[LayerScores]) -> pd.DataFrame:
    """Give each layer's pooled brain-corrected score by the number of training images."""
    fits = _fits(one for one in scores if one.control.learning.size)
    return stacked(map(_learning_curve, fits), _LEARNING_COLUMNS)
