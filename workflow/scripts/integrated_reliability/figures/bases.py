"""What a basis's entry in the registry means for its rows. The Snakefile imports this."""

from dataclasses import replace
from typing import TYPE_CHECKING

from integrated_reliability.analysis.registry import BASES, BasisEntry

if TYPE_CHECKING:
    import pandas as pd


def traits(basis: str) -> BasisEntry:
    """Look a basis up. One that only another installation has is drawn as channels are."""
    return BASES.get(basis) or replace(BASES["channel"], heading=basis)


def having(table: "pd.DataFrame", trait: str) -> "pd.Series":
    """Mark the rows whose basis has this trait."""
    names = [name for name in table["basis"].unique() if getattr(traits(name), trait)]
    return table["basis"].isin(names)


def tested_if_any(table: "pd.DataFrame") -> "pd.DataFrame":
    """Leave out the bases that do not test the model, unless they are all that the table has."""
    tested = having(table, "tests_model")
    return table[tested] if tested.any() else table


def primary(table: "pd.DataFrame") -> "pd.DataFrame":
    """Keep the first basis that tests the model, with replicates that know the brain's noise."""
    rows = tested_if_any(table)
    rows = rows[rows["basis"].isin(rows["basis"].head(1))]
    known = rows[rows["brain_corrected"].notna()]
    return rows[rows["replicates"].isin((known if len(known) else rows)["replicates"].head(1))]


def primary_ranking(ranking: "pd.DataFrame", scores: "pd.DataFrame") -> "pd.DataFrame":
    """Keep the ranking that sums up the `primary` comparison of these scores, if there is one."""
    rows = ranking.merge(primary(scores)[["basis", "replicates"]].head(1))
    return rows[rows["region"].isin(rows["region"].head(1))]


def view_name(basis: str, replicates: str) -> str:
    """Name a basis and its kind of replicates in words."""
    name = traits(basis).heading
    return name if replicates == "trials" else f"{name} between {replicates}"
