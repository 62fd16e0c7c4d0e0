"""Result tables as TSV files."""

import csv
import re
import shutil
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath, atomic_path

FORMAT_VERSION = 2
# Since version 2, an apostrophe goes before text that a spreadsheet would take for a formula, and
# before text that starts with an apostrophe of its own.
_NEEDS_MARK = re.compile(r"['\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")

# Names such as 007 or NA must come back as they were written.
_TEXT_COLUMNS = (
    *("subject", "region", "population", "layer", "basis", "replicates", "dimension", "ranks"),
    *("population_a", "layer_a", "population_b", "layer_b", "verdict", "reason", "seed"),
    *("dataset", "compared_with", "features", "window", "spans", "beyond", "beyond_layer", "image"),
)


def _marked(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_MARK.match(cell) else cell


def _unmarked(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _text_columns(table: pd.DataFrame, has: Callable[[str], Any]) -> list[str]:
    """Name the columns in which some text `has` a trait. Most tables have none."""
    return [
        name
        for name, column in table.select_dtypes(exclude=["number", "bool"]).items()
        if any(isinstance(cell, str) and has(cell) for cell in column.unique().tolist())
    ]


def write_table(path: FilePath, table: pd.DataFrame) -> None:
    """Write a table, with an empty cell for NaN and the format version as its last column."""
    odd = _text_columns(table, lambda cell: "\r" in cell or _NEEDS_MARK.match(cell))
    # Python does not quote a carriage return, which would start a row in a spreadsheet.
    has_return = _text_columns(table[odd], lambda cell: "\r" in cell)
    marked = {name: table[name].map(_marked) for name in odd}
    stored = table.assign(**marked, format_version=FORMAT_VERSION)
    with atomic_path(path) as partial:
        stored.rename(columns=_marked).to_csv(
            partial,
            sep="\t",
            index=False,
            float_format="%.7g",
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
        )


def concatenate_tables(path: FilePath, parts: Sequence[FilePath]) -> None:
    """Join stored tables that have the same columns, without holding them in memory."""
    with atomic_path(path) as partial, partial.open("wb") as joined:
        for position, part in enumerate(parts):
            with open(part, "rb") as table:
                header = table.readline()
                joined.write(b"" if position else header)
                shutil.copyfileobj(table, joined)


def _without_verdicts_on_decoding(table: pd.DataFrame) -> pd.DataFrame:
    """Withdraw the control and the verdicts that version 1 gave model_pc, which tests no model."""
    decoded = table["basis"] == "model_pc"
    rests_on_control = table.filter(regex="^(control|fitting_error|mismatch)")
    now: dict[str, Any] = dict.fromkeys(rests_on_control, float("nan"))
    now |= {"verdict": "undetermined", "reason": "model_pc does not test the model"}
    return table.assign(**{k: table[k].mask(decoded, v) for k, v in now.items() if k in table})


def read_table(path: FilePath, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read a table that the workflow wrote, or only these `columns`, keeping names as text."""
    table = pd.read_csv(
        path,
        sep="\t",
        usecols=None if columns is None else [*columns, "format_version"],
        converters=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    if "format_version" not in table:
        raise InputError(f"{path} has no format_version column, so it is not a result table.")
    versions = table.pop("format_version")
    if (versions > FORMAT_VERSION).any():
        raise InputError(f"{path} was written by a newer release. Upgrade integrated-reliability.")
    has_marks = versions >= 2
    if not has_marks.any() and "basis" in table:
        table = _without_verdicts_on_decoding(table)
    for name in _text_columns(table, lambda cell: cell.startswith("'")):
        table[name] = table[name].map(_unmarked).where(has_marks, table[name])
    return table.rename(columns=_unmarked) if has_marks.all() else table
