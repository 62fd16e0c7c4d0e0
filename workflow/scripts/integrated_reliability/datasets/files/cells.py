"""The numbers in the cells of a text file."""

import re
from collections.abc import Sequence

import numpy as np

from integrated_reliability.errors import InputError

MISSING = {"", "NA", "NaN", "nan", "NAN", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None"}
# Fewer numbers than this rise by chance.
SURELY_COUNTING = 8
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)


def is_text(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return cell not in MISSING and not _NUMBER.fullmatch(cell)


def is_counting(cells: Sequence[str]) -> bool:
    """Whether cells are whole numbers that only rise, as row numbers do and responses do not."""
    try:
        numbers = np.array(cells, dtype=float)
    except ValueError:
        return False
    return bool(cells and np.all(numbers == numbers.round()) and np.all(np.diff(numbers) > 0))


def keeps_rising(cells: Sequence[str]) -> bool:
    """Whether numbers nearly always rise, as times do even if each run starts again at 0."""
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells[:200]])
    except ValueError:
        return False
    return len(cells) >= SURELY_COUNTING and bool(np.mean(steps > 0) > 0.9)


def _check_decimal_mark(path: str, rows: Sequence[Sequence[str]], separator: str) -> None:
    """Refuse numbers in which a comma or a point could separate thousands."""
    joined = ["".join(row) for row in rows]
    marks = [mark for mark in ".," if any(mark in row for row in joined)]
    remedy = "Save the numbers with decimal points, and without thousands separators."
    if len(marks) == 2:
        example = next(cell for row in rows for cell in row if "," in cell)
        raise InputError(f"{path} has numbers with points and with commas ({example}). {remedy}")
    # A point separates thousands only in countries whose files have semicolons.
    if marks == [","] or (marks == ["."] and separator == ";"):
        marked = (cell for row in rows for cell in row if marks[0] in cell)
        example = next(marked)
        if _THOUSANDS.fullmatch(example) and all(map(_THOUSANDS.fullmatch, marked)):
            raise InputError(
                f"In {path}, {example} could be a fraction or over a thousand. {remedy} "
                "Separate them by commas."
            )


def as_numbers(
    path: str,
    rows: Sequence[Sequence[str]],
    separator: str,
    row_name: str = "the responses of its trial",
) -> np.ndarray:
    """Turn (rows, columns) cells into floats, with NaN for the missing ones."""
    _check_decimal_mark(path, rows, separator)
    values = np.empty((len(rows), len(rows[0])))
    for position, row in enumerate(rows):
        try:
            values[position] = [
                np.nan if cell in MISSING else float(cell.replace(",", ".")) for cell in row
            ]
        except ValueError as error:
            cell = next((cell for cell in row if is_text(cell)), str(error))
            raise InputError(
                f"{path} has {cell!r} among {row_name} {position + 1:,}. Write "
                "plain numbers, and NaN or nothing where one is missing."
            ) from error
    return values
