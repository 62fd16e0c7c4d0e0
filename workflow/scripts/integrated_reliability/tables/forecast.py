"""plan.tsv: what averaging more seeds or more trials would give."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, LayerScores
from integrated_reliability.pipeline.analysis_settings import PlannerSettings
from integrated_reliability.reliability.correlations import XX, XY, YY
from integrated_reliability.reliability.intervals import averaged_variance, with_bounds
from integrated_reliability.reliability.uncertainty import Estimates, summarise
from integrated_reliability.tables.dimensions import joined

_COLUMNS = [
    *Key._fields,
    *("seeds", "trials", "is_current"),
    *(name + end for name in ("similarity", "ceiling") for end in ("", "_low", "_high")),
    *("gain_from_doubling_seeds", "gain_from_doubling_trials", "next_step", "synthetic"),
]
# For central differences: far below any correlation's error, and far above float64's.
_STEP = 1e-4


def _forecast(values: np.ndarray, seeds: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Give the similarity and ceiling of averages, as (2, designs, dimensions), with maps fixed.

    Averaging m seeds and n trials divides both by
    sqrt((r_xx + (1 - r_xx) / m) (r_yy + (1 - r_yy) / n)).
    """
    r_xx, r_yy = np.clip(values[:, XX], 0, 1), np.clip(values[:, YY], 0, 1)
    spread = np.sqrt(
        averaged_variance(r_xx, seeds[:, None]) * averaged_variance(r_yy, trials[:, None])
    )
    return np.stack([values[:, XY] / spread, np.sqrt(r_xx * r_yy) / spread])


def _slopes(values: np.ndarray, seeds: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Differentiate the forecast of one pooled row, as (2, designs, 3)."""
    steps = _STEP * np.eye(3)
    rise = _forecast(values + steps, seeds, trials) - _forecast(values - steps, seeds, trials)
    return np.nan_to_num(rise / (2 * _STEP))


@np.errstate(divide="ignore", invalid="ignore")
def _forecasts(scored: LayerScores, settings: PlannerSettings) -> pd.DataFrame:
    pools = scored.pools
    now = (round(pools.rows["n_models"].iloc[0]), round(pools.rows["repeats"].iloc[0], 2))
    designs = sorted({*product({*settings.seeds, now[0]}, {*settings.trials, now[1]})})
    seeds, trials = np.array(designs, float).T
    usable = scored.dimensions["usable"].to_numpy()
    values = scored.estimates.values[usable]
    pooled: Estimates = summarise(pools.influence.rows([0]), pools.folds).rows(
        np.zeros(len(seeds), int)
    )

    each = _forecast(values, seeds, trials)
    similarity, ceiling = each.mean(axis=-1)
    slopes = _slopes(pooled.values[:1], seeds, trials)
    half, ceiling_half = (pooled.error(slope).half_width for slope in slopes)
    # A readout that is easy to learn gains nothing from the refit, and the hardest gains all of it.
    factors = trials[:, None] / scored.dimensions["repeats"].to_numpy()[usable]
    refitted = similarity * scored.control.gain_from_trials(usable, factors, each[1])
    low, high = np.minimum(similarity, refitted) - half, np.maximum(similarity, refitted) + half

    by_seeds, by_trials = (2 * seeds, trials), (seeds, 2 * trials)
    gains = [_forecast(values, *step)[1].mean(axis=-1) - ceiling for step in (by_seeds, by_trials)]
    contrast = _slopes(pooled.values[:1], *by_seeds)[1] - _slopes(pooled.values[:1], *by_trials)[1]
    lead, doubt = gains[0] - gains[1], pooled.error(contrast).half_width
    return pd.DataFrame(
        pools.key._asdict()
        | {"seeds": seeds.astype(int), "trials": trials, "is_current": [d == now for d in designs]}
        | with_bounds("similarity", (similarity + refitted) / 2, low, high)
        | with_bounds("ceiling", ceiling, ceiling - ceiling_half, ceiling + ceiling_half)
        | {
            "gain_from_doubling_seeds": gains[0],
            "gain_from_doubling_trials": gains[1],
            "next_step": np.select([lead > doubt, lead < -doubt], ["seeds", "trials"], "unclear"),
            "synthetic": pools.synthetic,
        }
    )


def forecast_table(scores: Iterable[LayerScores], settings: PlannerSettings) -> pd.DataFrame:
    """Forecast each layer's mean similarity and ceiling with these numbers averaged."""
    tables = (
        _forecasts(scored, settings)
        for scored in scores
        if scored.pools.key.replicates == "trials"
        and np.isfinite(scored.pools.influence.values[0, YY])
    )
    return joined(tables, _COLUMNS)
