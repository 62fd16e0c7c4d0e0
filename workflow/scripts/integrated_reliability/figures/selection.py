"""Which rows of a table are shown."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, ALL_SUBJECTS

CASE = ["region", "population"]
VIEW = ["basis", "replicates"]
LAYER = ["subject", *CASE, "layer", *VIEW]


def bounded(names: Iterable[str]) -> list[str]:
    """List these columns, each with the ends of its interval."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def groups(table: pd.DataFrame, keys: Sequence[str]) -> list[pd.DataFrame]:
    """Split a table by these columns, in the order of its rows."""
    return [rows for _, rows in table.groupby(list(keys), sort=False, observed=True)]


def joined(parts: Iterable[pd.DataFrame], otherwise: pd.DataFrame) -> pd.DataFrame:
    """Join tables, of which there may be none."""
    return pd.concat([*parts] or [otherwise], ignore_index=True)


def over_time(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows that stand for the whole response: of several bins, the stated window's."""
    return table[table["time"].isna()] if "time" in table and table["time"].nunique() > 1 else table


def preferring(table: pd.DataFrame, column: str, summary: str, within: list[str]) -> pd.DataFrame:
    """Keep the rows whose `column` is the `summary` where there are any, and otherwise all."""
    # Summaries come last in a table, and must take the place of what they sum up.
    order = table.groupby(within, sort=False, observed=True).ngroup()
    table = table.iloc[order.to_numpy().argsort(kind="stable")].reset_index(drop=True)
    is_summary = table[column] == summary
    keys = [table[key] for key in within]
    return table[is_summary | ~is_summary.groupby(keys, observed=True).transform("any")]


def over_subjects(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the group's rows where there are any, and otherwise each subject's."""
    return preferring(table, "subject", ALL_SUBJECTS, [key for key in CASE + VIEW if key in table])


def by_layer(pooled: pd.DataFrame) -> pd.DataFrame:
    """Keep the pooled or the gap table's rows for each layer: all ranks, and all subjects."""
    rows = over_subjects(pooled[pooled["ranks"] == ALL_RANKS])
    single = rows["layer"] != ALL_LAYERS
    return rows[single] if single.any() else rows


def with_subject(table: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Add the subject to the keys of the panels if one would otherwise mix several."""
    subjects = table.groupby([*keys, *VIEW], observed=True)["subject"].nunique()
    return [*keys, "subject"] if (subjects > 1).any() else list(keys)


def highest(rows: pd.DataFrame, column: str, score: str) -> pd.DataFrame:
    """Keep the one value of a column, such as a layer, whose rows have the highest mean score."""
    means = rows.groupby(column, sort=False, observed=True)[score].mean().astype(float)
    return rows[rows[column] == means.fillna(-np.inf).idxmax()]


def with_like_controls(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep those of one panel's dimensions whose controls may be averaged.

    Fitting error, and so the control, differs from layer to layer. Where there is any, only the
    layer with the highest mean r_xy is kept.
    """
    return rows if (rows["control"].dropna() == 1).all() else highest(rows, "layer", "r_xy")


def typical(rows: pd.DataFrame, present: pd.DataFrame, score: str) -> pd.DataFrame:
    """Keep the layer whose `score` is highest among the `present` rows, in its median subject."""
    ordered = highest(present, "layer", score).sort_values(score, kind="stable")
    return rows.merge(ordered[["layer", "subject"]].iloc[[(len(ordered) - 1) // 2]])


def conventional_score(rows: pd.DataFrame) -> str:
    """Name the score that models share: the brain-corrected one, if the noise is known."""
    return "brain_corrected" if rows["brain_corrected"].notna().any() else "r_xy"


def with_one_asymptote(rows: pd.DataFrame) -> pd.DataFrame:
    """Fill `asymptote` and its kin from `brain_asymptote`, which is all that one network has."""
    names = [name for name in rows if name.startswith("asymptote")]
    return rows.assign(**{name: rows[name].fillna(rows[f"brain_{name}"]) for name in names})
