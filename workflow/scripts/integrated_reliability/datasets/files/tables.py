"""Tables of trials, channels and labels, as people save them. Every cell stays text."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from integrated_reliability.datasets.files.limits import check_text_size
from integrated_reliability.datasets.files.reading import reading
from integrated_reliability.errors import InputError, listing

SEPARATORS = "\t;,"
_LINES_ABOVE_HEADER = 100


@dataclass(frozen=True)
class Table:
    """The known columns of a table, and each row's line in the file."""

    path: str
    columns: dict[str, list[str]]
    lines: list[int]

    def filled(self, column: str, remedy: str = "Fill it in.") -> list[str]:
        """Give a column in which no cell may be empty."""
        cells = self.columns[column]
        if "" in cells:
            raise InputError(
                f"{self.path} has no {column} in {cells.count(''):,} of its rows, first on line "
                f"{self.lines[cells.index('')]}. {remedy}"
            )
        return cells

    def distinct(self, column: str) -> list[str]:
        """Give a column that names each row."""
        first: dict[str, int] = {}
        for cell, line in zip(self.filled(column), self.lines, strict=True):
            if first.setdefault(cell, line) != line:
                raise InputError(
                    f"{self.path} lists the {column} {cell!r} twice, on lines {first[cell]} and "
                    f"{line}. Give each {column} one row."
                )
        return self.columns[column]


def _label_key(label: str) -> str:
    """Reduce a label to what stays the same however it is typed."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Give labels that were typed in several ways, such as V1 and v1, their commonest spelling."""
    commonest: dict[str, str] = {}
    spelling = {
        label: commonest.setdefault(_label_key(label), label)
        for label, _ in Counter(labels).most_common()
    }
    return [spelling[label] for label in labels]


def read_text(path: str) -> str:
    """Read a text file, with any kind of line end."""
    with reading(path, "text"):
        check_text_size(path)
        return Path(path).read_text(encoding="utf-8-sig")


def split_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number, and its cells without their outer spaces."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, [cell.strip() for cell in row]
        line = reader.line_num + 1


def _find_header(text: str, known: Sequence[str]) -> tuple[str, int, list[str]] | None:
    """Find the separator, line and cells of the row that names the most known columns."""
    candidates = [
        (separator, line, [cell.lower() if cell.lower() in known else "" for cell in cells])
        for separator in SEPARATORS
        for line, cells in islice(split_rows(text[:100_000], separator), _LINES_ABOVE_HEADER)
    ]
    named = [candidate for candidate in candidates if any(candidate[2])]
    # Of equals the first wins: a single column is split at tabs, which no name contains.
    return max(named, key=lambda row: (len(set(row[2]) - {""}), len(row[2])), default=None)


def read_columns(path: str, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns, passing over other columns, blank rows and rows above the header."""
    text = read_text(path)
    with reading(path, "a table"):
        found = _find_header(text, (*required, *optional))
        if found is None or not set(required) <= set(found[2]):
            wanted = " and ".join(f"`{name}`" for name in required) or " or ".join(
                f"`{name}`" for name in optional
            )
            start = listing(line[:60] for line in text[:1000].strip().splitlines()[:2])
            raise InputError(
                f"{path} has no header row with {wanted}; it "
                f"{f'starts with {start}' if start else 'is empty'}. Name the columns in a header, "
                "and separate them by commas, semicolons or tabs."
            )
        separator, header_line, header = found
        rows = [row for row in split_rows(text, separator) if row[0] >= header_line and any(row[1])]
    positions = {name: position for position, name in enumerate(header) if name}
    for name in positions:
        if header.count(name) > 1:
            raise InputError(f"{path} has several columns named `{name}`. Keep one of them.")
    # Tables that were pasted together repeat their header.
    rows = [(line, cells) for line, cells in rows if cells != rows[0][1]]
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add them.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} cells, and the header has {len(header)}. "
                f"Name every column, and quote any text that contains {separator!r}."
            )
        cells += [""] * (len(header) - len(cells))
    columns = {name: [cells[at] for _, cells in rows] for name, at in positions.items()}
    return Table(path, columns, [line for line, _ in rows])
