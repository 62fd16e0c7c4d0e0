"""findings.tsv: the best layer of each region, population and basis, from the other tables."""

from collections.abc import Collection

import pandas as pd

from integrated_reliability.figures.names import VERDICT_PHRASES
from integrated_reliability.figures.selection import CASE, LAYER, VIEW, bounded, by_layer, over_time
from integrated_reliability.tables.groups import NEW_SUBJECTS
from integrated_reliability.tables.pooled import GAP_PARTS

STEPS = ("images", "trials", "seeds")
_FINDING = [*CASE, *VIEW]
_SCORES = ("r_xx", "r_yy", "r_xy", "brain_corrected", "corrected", "brain_asymptote", "asymptote")
_FROM_POOLED = [
    *(*LAYER, "time", "window", "verdict", "reason", "reason_code", "images_to_settle"),
    *("features", "n_dimensions", "n_models", "n_brains"),
    *(*bounded(_SCORES), "brain_asymptote_floor", "control", "r_xx_needed"),
    *("n_subjects", "n_mismatch", "n_reliability_limited", *NEW_SUBJECTS),
]


def _counts(
    table: pd.DataFrame, keys: list[str], column: str, values: Collection[str], prefix: str
) -> pd.DataFrame:
    """Count each of these `values` of a column, for each combination of `keys`."""
    flags = {f"{prefix}_{value}": table[column] == value for value in values}
    return table[keys].assign(**flags).groupby(keys, as_index=False).sum()


def _next_steps(plan: pd.DataFrame) -> pd.DataFrame:
    """For each layer, count the subjects for whom each step is the best, and average the gains."""
    now, keys = plan[plan["is_current"].astype(bool)], [*_FINDING, "layer"]
    gains = dict.fromkeys([f"gain_from_doubling_{step}" for step in STEPS], float)
    means = now.astype(gains).groupby(keys, as_index=False)[list(gains)].mean()
    return _counts(now, keys, "next_step", (*STEPS, "unclear"), "next_step").merge(means)


def findings_table(
    pooled: pd.DataFrame,
    gap: pd.DataFrame,
    plan: pd.DataFrame,
    ranking: pd.DataFrame,
    baselines: Collection[str] = (),
) -> pd.DataFrame:
    """Give each best layer's scores, verdict, gap and next step, over all ranks and subjects."""
    layers = by_layer(over_time(pooled))
    # The ranking's layer, or where there is none, that with the highest raw score.
    chosen = layers.merge(ranking[[*_FINDING, "layer"]].assign(ranked=1), how="left")
    best = chosen.sort_values(["ranked", "r_xy"], ascending=False).drop_duplicates(_FINDING)
    steps = _next_steps(over_time(plan))
    parts = [*LAYER, *GAP_PARTS, "mismatch_low", "mismatch_high", "synthetic"]
    findings = (
        best.sort_index()[_FROM_POOLED]
        .assign(is_baseline=best["population"].isin(baselines))
        .merge(_counts(layers, _FINDING, "verdict", VERDICT_PHRASES, "layers"), how="left")
        .merge(steps, how="left")
        .merge(by_layer(over_time(gap))[parts], on=LAYER, how="left", validate="one_to_one")
    )
    counts = steps.filter(like="next_step_").columns
    return findings.assign(**findings[counts].astype(float).fillna(0).astype(int))
