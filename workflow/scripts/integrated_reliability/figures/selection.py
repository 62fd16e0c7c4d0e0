"""Which rows of a table are shown, and what they are called."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, ALL_SUBJECTS
from integrated_reliability.errors import InputError, listing

CASE = ["region", "population"]
VIEW = ["basis", "replicates"]
# It measures how well the brain decodes the model, which is no test of the model.
DECODING = "model_pc"
RANKED = ("brain_pc", DECODING)
GEOMETRY = ("cka", "rsa")
_BASIS_NAMES = {
    "channel": "Channels",
    "brain_pc": "Brain PCs",
    DECODING: "Decoded model PCs",
    "cka": "CKA",
    "rsa": "RSA",
}


def view_name(basis: str, replicates: str) -> str:
    """Name a basis and its kind of replicates in words."""
    name = _BASIS_NAMES.get(basis, basis)
    return name if replicates == "trials" else f"{name} between {replicates}"


def region_name(region: str) -> str:
    """Name a region in words. A dataset without regions has one, which is called `all`."""
    return {"all": "all channels", "all regions": region}.get(region, f"region {region}")


def bounded(names: Iterable[str]) -> list[str]:
    """List these columns, each with the ends of its interval."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def require(
    table: pd.DataFrame, name: str, columns: Iterable[str], optional: Iterable[str] = ()
) -> pd.DataFrame:
    """Refuse a table that is not the result table called `name`.

    Returns:
        The table, with an empty column for any of the `optional` that it lacks.
    """
    optional = list(optional)
    known = [*getattr(table, "columns", ()), *optional]
    if missing := [column for column in columns if column not in known]:
        raise InputError(
            f"This plot needs the {name} table, and what it got lacks {listing(missing)}. "
            f"Pass analyse_all(...).{name}, or {name}.tsv as read_table reads it."
        )
    absent = [column for column in optional if column not in table]
    return table.assign(**dict.fromkeys(absent, np.nan)) if absent else table


def where_tested(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Empty these columns in rows of `model_pc`. Tables of release 0.1 have a control there."""
    tested = table["basis"] != DECODING
    return table.assign(**{name: table[name].where(tested) for name in columns})


def tested_if_any(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out `model_pc`, unless it is all that the table has."""
    tested = table["basis"] != DECODING
    return table[tested] if tested.any() else table


def groups(table: pd.DataFrame, keys: Sequence[str]) -> list[pd.DataFrame]:
    """Split a table by these columns, in the order of its rows."""
    return [rows for _, rows in table.groupby(list(keys), sort=False, observed=True)]


def leading_view(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the first basis that tests the model; if possible, one that knows the brain's noise."""
    return min(
        groups(table, VIEW),
        key=lambda rows: (rows["basis"].iloc[0] == DECODING, rows["brain_corrected"].isna().all()),
        default=table,
    )


def leading_ranking(ranking: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Keep the ranking that sums up the `leading_view` of these scores, if there is one."""
    rows = ranking.merge(leading_view(scores)[VIEW].head(1))
    return rows[rows["region"].isin(rows["region"].head(1))]


def _preferring(table: pd.DataFrame, column: str, summary: str, within: list[str]) -> pd.DataFrame:
    # Summaries come last in a table, and must take the place of what they sum up.
    order = table.groupby(within, sort=False, observed=True).ngroup()
    table = table.iloc[order.to_numpy().argsort(kind="stable")].reset_index(drop=True)
    is_summary = table[column] == summary
    keys = [table[key] for key in within]
    return table[is_summary | ~is_summary.groupby(keys, observed=True).transform("any")]


def over_subjects(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the group's rows where there are any, and otherwise each subject's."""
    within = [key for key in [*CASE, *VIEW] if key in table]
    return _preferring(table, "subject", ALL_SUBJECTS, within)


def over_layers(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the mean over layers where there is one, and otherwise each layer's rows."""
    return _preferring(table, "layer", ALL_LAYERS, ["subject", *CASE, *VIEW])


def by_layer(pooled: pd.DataFrame) -> pd.DataFrame:
    """Keep a row of the pooled or the gap table for each layer: all ranks, and all subjects."""
    rows = over_subjects(pooled[pooled["ranks"] == ALL_RANKS])
    single = rows["layer"] != ALL_LAYERS
    return rows[single] if single.any() else rows


def _highest_layer(rows: pd.DataFrame, score: str) -> str:
    means = rows.groupby("layer", sort=False, observed=True)[score].mean()
    return str(means.astype(float).fillna(-np.inf).idxmax())


def with_like_controls(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep those of one panel's dimensions whose controls may be averaged.

    Fitting error, and so the control, differs from layer to layer. Where there is any, only the
    layer with the highest mean r_xy is kept.
    """
    if (rows["control"].dropna() == 1).all():
        return rows
    return rows[rows["layer"] == _highest_layer(rows, "r_xy")]


def typical(rows: pd.DataFrame, present: pd.DataFrame, score: str) -> pd.DataFrame:
    """Keep the layer whose `score` is highest among the `present` rows, in its median subject."""
    layer = _highest_layer(present, score)
    ordered = present[present["layer"] == layer].sort_values(score, kind="stable")
    subject = ordered["subject"].iloc[(len(ordered) - 1) // 2]
    return rows[(rows["layer"] == layer) & (rows["subject"] == subject)]


def leading_cases(
    table: pd.DataFrame, keys: Sequence[str], limit: int, score: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Keep `limit` combinations of `keys`, and say so if there are more.

    Regions take turns. Within one, the cases whose best layer has the highest `score` in the
    table's first basis come first.
    """
    cases = table[list(keys)].drop_duplicates()
    if len(cases) <= limit:
        return table, ""
    note = f"Showing {limit} of {len(cases)} cases"
    if score and cases["region"].duplicated().any():
        first = table[table["basis"] == table["basis"].iloc[0]]
        layers = first.groupby([*keys, "layer"], observed=True)[score].mean()
        best = layers.groupby(list(keys), observed=True).max().reset_index()
        cases = cases.merge(best, how="left").sort_values(score, ascending=False, kind="stable")
        note += ", each region's highest scoring"
    turn = cases.groupby("region", observed=True).cumcount().to_numpy()
    shown = cases[list(keys)].iloc[turn.argsort(kind="stable")[:limit]]
    return table.merge(shown), f"{note}; the setting `rows` allows more."
