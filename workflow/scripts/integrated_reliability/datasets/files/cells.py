"""What a cell's text means: labels and headers however they are spelt, and numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from integrated_reliability.errors import InputError

# How R, pandas, MATLAB, BIDS and spreadsheets write a label that is absent, in lower case.
_ABSENT = {"", "na", "nan", "<na>", "n/a", "#n/a", "null", "<missing>", "<undefined>", "-"}
_MISSING = {"", "NA", "NaN", "nan", "NAN", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None"}
_DECIMAL = re.compile(r"-?\d+([.,]\d+(e[-+]\d\d)?|e\+\d\d)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)


def _without_decimals(cell: str) -> str | None:
    """Turn 5.0 into 5, give None for a fraction, and leave anything else as it is."""
    if not _DECIMAL.fullmatch(cell):
        return cell
    number = Decimal(cell.replace(",", "."))
    return str(int(number)) if number == int(number) else None


def as_ids(cells: Sequence[str]) -> list[str]:
    """Undo the decimals that whole numbers get in a column of floats, unless some are fractions."""
    plain = {cell: _without_decimals(cell) for cell in set(cells)}
    return list(cells) if None in plain.values() else [plain[cell] or "" for cell in cells]


def label_key(label: str) -> str:
    """Reduce a label to what stays the same however it is typed."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
    key = _without_decimals(key) or key
    return str(int(key)) if key.isdecimal() else key


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Give labels such as V1 and v1 their commonest spelling, and absent ones the empty one."""
    commonest = dict.fromkeys(_ABSENT, "")
    spelling = {
        label: commonest.setdefault(label_key(label), label)
        for label, _ in Counter(labels).most_common()
    }
    return [spelling[label] for label in labels]


def header_key(header: str) -> str:
    """Reduce a header to its words, so that `Trial ID`, `trialId` and `trial_id` are one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_text(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return cell not in _MISSING and not _NUMBER.fullmatch(cell)


def loosely(cells: Sequence[str]) -> np.ndarray:
    """Read cells as floats, to judge what they are. If one is no number, all are NaN."""
    try:
        return np.array([cell.replace(",", ".") for cell in cells], float)
    except ValueError:
        return np.full(len(cells), np.nan)


def is_counting(cells: Sequence[str]) -> bool:
    """Whether cells are whole numbers that only rise, as row numbers do and responses do not."""
    numbers = loosely(cells)
    return bool(cells and np.all(numbers == numbers.round()) and np.all(np.diff(numbers) > 0))


def are_positions(cells: Sequence[str]) -> bool:
    """Whether cells count from 0 or 1, and so say no more than their places do."""
    return any(list(cells) == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def as_numbers(path: str, rows: Sequence[Sequence[str]], separator: str, place: str) -> np.ndarray:
    """Turn (rows, columns) cells into floats, with NaN where missing. `place` describes a row."""
    joined = ["".join(row) for row in rows]
    marks = "".join(mark for mark in ",." if any(mark in row for row in joined))
    # A point separates thousands only in countries whose files have semicolons.
    if "," in marks or (marks and separator == ";"):
        marked = [cell for row in rows for cell in row if marks[0] in cell]
        if len(marks) == 2 or all(map(_THOUSANDS.fullmatch, marked)):
            cause = "is among numbers with points and with commas"
            raise InputError(
                f"In {path}, {marked[0]} "
                f"{cause if marks[1:] else 'could be a fraction or over a thousand'}. Save the "
                "numbers with decimal points and no thousands separators, separated by commas."
            )
    values = np.empty((len(rows), len(rows[0])))
    for at, row in enumerate(rows):
        try:
            values[at] = [float("nan" if c in _MISSING else c.replace(",", ".")) for c in row]
        except ValueError as error:
            raise InputError(
                f"{path} has {next(filter(is_text, row), str(error))!r} among {place} {at + 1:,}. "
                "Write plain numbers, and NaN or nothing where one is missing."
            ) from error
    return values
