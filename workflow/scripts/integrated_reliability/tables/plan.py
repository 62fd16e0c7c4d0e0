"""plan.tsv: what averaging more seeds or more trials would give."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, Scored
from integrated_reliability.control.curve import ControlCurve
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
_STEP = 1e-4


def _forecast(values: np.ndarray, seeds: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Give the similarity and ceiling of averages, as (2, designs, dimensions), with maps fixed."""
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


def _better_fit(scored: Scored, trials: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give the most that refitting on `trials` would scale the score: as it scales the control."""
    facts = scored.facts[scored.facts["usable"]]
    if not (scored.control_curve > 0).any():
        return np.ones(len(trials))
    curve = ControlCurve(scored.control_curve, scored.control_curve)
    share = facts["training_share"].clip(lower=0).to_numpy()
    signal = share * trials[:, None] / facts["repeats"].to_numpy()
    then, now = curve.at(signal / (signal + 1 - share)), curve.at(share)
    return np.nan_to_num((then * weights).sum(axis=1) / (now * weights).sum(axis=1), nan=1)


@np.errstate(divide="ignore", invalid="ignore")
def _plan(scored: Scored, seed_counts: Sequence[int], trial_counts: Sequence[int]) -> pd.DataFrame:
    pools = scored.pools
    now = (round(pools.facts["n_models"].iloc[0]), round(pools.facts["repeats"].iloc[0], 2))
    designs = sorted({*product({*seed_counts, now[0]}, {*trial_counts, now[1]})})
    seeds, trials = np.array(designs, float).T
    values = scored.estimates.values[scored.facts["usable"]]
    pooled: Estimates = summarise(pools.influence.rows([0]), pools.folds).rows(
        np.zeros(len(seeds), int)
    )

    each = _forecast(values, seeds, trials)
    similarity, ceiling = each.mean(axis=-1)
    slopes = _slopes(pooled.values[:1], seeds, trials)
    half, ceiling_half = (pooled.error(slope).half_width for slope in slopes)
    # A readout that is easy to learn gains nothing from the refit, and the hardest gains all of it.
    refitted = similarity * _better_fit(scored, trials, each[1])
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


def plan_table(
    scores: Iterable[Scored], seeds: Sequence[int], trials: Sequence[int]
) -> pd.DataFrame:
    """Forecast each layer's mean similarity and ceiling with these numbers averaged."""
    tables = (
        _plan(scored, seeds, trials)
        for scored in scores
        if scored.pools.key.replicates == "trials"
        and np.isfinite(scored.pools.influence.values[0, YY])
    )
    return joined(tables, _COLUMNS)
