"""Which rows of a table are shown, and what they are called."""

from collections.abc import Iterable, Sequence

import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, ALL_SUBJECTS
from integrated_reliability.errors import InputError, listing

CASE = ["region", "population"]
VIEW = ["basis", "replicates"]
_VIEW_NAMES = {
    ("channel", "trials"): "Channels",
    ("brain_pc", "trials"): "Brain PCs",
    ("model_pc", "trials"): "Model PCs",
    ("model_pc", "subjects"): "Model PCs between subjects",
}


def view_name(basis: str, replicates: str) -> str:
    """Name a basis and its kind of replicates in words."""
    return _VIEW_NAMES.get((basis, replicates), f"{basis} between {replicates}")


def require(table: pd.DataFrame, name: str, columns: Iterable[str]) -> None:
    """Refuse a table that is not the result table called `name`."""
    if missing := [column for column in columns if column not in getattr(table, "columns", ())]:
        raise InputError(
            f"This plot needs the {name} table, and what it got lacks {listing(missing)}. "
            f"Pass analyse_all(...).{name}, or {name}.tsv as read_table reads it."
        )


def groups(table: pd.DataFrame, keys: Sequence[str]) -> list[pd.DataFrame]:
    """Split a table by these columns, in the order of its rows."""
    return [rows for _, rows in table.groupby(list(keys), sort=False, observed=True)]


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


def first_cases(table: pd.DataFrame, keys: Sequence[str], limit: int) -> tuple[pd.DataFrame, str]:
    """Keep the first `limit` combinations of `keys`, and say so if there are more."""
    cases = table[list(keys)].drop_duplicates()
    if len(cases) <= limit:
        return table, ""
    # Populations stay side by side, region after region.
    cases = pd.concat(groups(cases, ["region"]))
    note = f"Showing {limit} of {len(cases)} cases; the setting `rows` allows more."
    return table.merge(cases.head(limit)), note
