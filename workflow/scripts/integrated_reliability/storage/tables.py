"""Result tables as TSV files."""

import shutil
from collections.abc import Sequence

import pandas as pd

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath, atomic_path

FORMAT_VERSION = 1

# Names such as 007 or NA must come back as they were written.
_TEXT_COLUMNS = (
    *("subject", "region", "population", "layer", "basis", "replicates", "dimension", "ranks"),
    *("population_a", "layer_a", "population_b", "layer_b", "verdict", "reason", "seed"),
)


def write_table(path: FilePath, table: pd.DataFrame) -> None:
    """Write a table, with an empty cell for NaN and the format version as its last column."""
    with atomic_path(path) as partial:
        table.assign(format_version=FORMAT_VERSION).to_csv(
            partial, sep="\t", index=False, float_format="%.7g", lineterminator="\n"
        )


def concatenate_tables(path: FilePath, parts: Sequence[FilePath]) -> None:
    """Join stored tables that have the same columns, without holding them in memory."""
    with atomic_path(path) as partial, partial.open("wb") as joined:
        for position, part in enumerate(parts):
            with open(part, "rb") as table:
                header = table.readline()
                joined.write(b"" if position else header)
                shutil.copyfileobj(table, joined)


def read_table(path: FilePath) -> pd.DataFrame:
    """Read a table that the workflow wrote, keeping names as text."""
    table = pd.read_csv(
        path,
        sep="\t",
        converters=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    if "format_version" not in table:
        raise InputError(f"{path} has no format_version column, so it is not a result table.")
    if (table.pop("format_version") > FORMAT_VERSION).any():
        raise InputError(f"{path} was written by a newer release. Upgrade integrated-reliability.")
    return table
