"""Tables as people save them: with a header to look for, or a grid of numbers. Cells stay text."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from integrated_reliability.datasets.files.cells import header_key, is_text
from integrated_reliability.datasets.files.formats import reading
from integrated_reliability.datasets.files.sheets import SEPARATORS, read_sheets, split_rows
from integrated_reliability.errors import InputError, listing

_LINES_ABOVE_HEADER = 100
_WRITTEN_BY_R = re.compile(r'"[^"\n]*"( "[^"\n]*")*\r?\n"[^"\n]*" [^ ,;\t]')
_TOTAL = re.compile(r"(grand |sub ?)?totals?")
_SUMMARY = re.compile(r"sum|mean|average|median|count")
# Each row's line in the file, and its cells.
Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """A table's cells.

    Attributes:
        columns: the columns that are used, by what they mean.
        others: the rest, by their headers.
        lines: each row's line in the file.
        settled: the meanings that a column has, or that the config says none has.
    """

    path: str
    columns: dict[str, list[str]]
    others: dict[str, list[str]]
    lines: list[int]
    settled: set[str]

    def filled(self, column: str, remedy: str = "Fill it in.") -> list[str]:
        """Give a column in which no cell may be empty."""
        if "" in (cells := self.columns[column]):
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

    def resembling(self, meaning: str, words: str) -> list[str]:
        """Name the columns that may have an unsettled meaning, since their headers have a word."""
        return [
            header
            for header, cells in self.others.items()
            if meaning not in self.settled and len(set(cells)) > 1
            if re.search(rf"\b({words})(s|id|no|nr|num)?\b", header_key(header))
            # A position within a session, or a time in one, is not the session.
            if not re.search(r"\b(in|within|per|time|trial|onset|age)\b", header_key(header))
        ]

    @property
    def notes(self) -> list[str]:
        """For the check, which columns are not used."""
        named = [header for header in self.others if header]
        return [f"ignored columns of {self.path}: {listing(named, 20)}"] if named else []


def undecided(path: str, header: str, meaning: str) -> InputError:
    """Refuse a column that may or may not have a meaning."""
    more = " and `zscore: true`" if meaning == "session" else ""
    return InputError(
        f"{path} has a column {header!r}, which may be the {meaning}. If it is, set "
        f"`columns: {{{meaning}: {header}}}`{more} on the dataset. If not, set "
        f"`columns: {{{meaning}: null}}`."
    )


def find_columns(
    header: Sequence[str], meanings: Sequence[str], chosen: Mapping[str, str | None]
) -> dict[str, int]:
    """Find the columns that have these meanings. `chosen`, the config's `columns`, comes first."""
    keys, found = list(map(header_key, header)), {}
    for meaning in (meaning for meaning in meanings if chosen.get(meaning, True)):
        names = chosen.get(meaning), meaning, "stim_file" if meaning == "image" else None
        if at := [keys.index(key) for name in names if name and (key := header_key(name)) in keys]:
            found[meaning] = at[0]
    return found


def _rectangle(path: str, rows: Rows, width: int, *, may_be_short: bool) -> list[list[str]]:
    """Give every row `width` cells. Refuse one with too many or too few, and a row of totals."""
    starts = [next(filter(None, cells), "").lower().rstrip(":") for _, cells in rows]
    ends_in_summary = _SUMMARY.fullmatch(starts[-1]) and starts.count(starts[-1]) == 1
    for (line, cells), start in zip(rows, starts, strict=True):
        if _TOTAL.fullmatch(start) or (ends_in_summary and line == rows[-1][0]):
            raise InputError(
                f"Line {line} of {path} starts with {start!r}, so it seems to sum up other rows. "
                "Delete it, also from the responses. If that is a name, write it in full."
            )
        if any(cells[width:]) or (len(cells) < width and start and not may_be_short):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} cells, and the table has {width} columns. "
                "Give every line a cell for each, and quote any text that contains the separator."
            )
    return [(cells + [""] * width)[:width] for _, cells in rows]


def _from_header(text: str, count_wanted: Callable[[list[str]], int]) -> Rows:
    """Split a text from the row that names the most wanted columns; nothing, if none does."""
    # Names can contain spaces, so only R's quotes, or the lack of another header, split at them.
    for separators in (" ",) if _WRITTEN_BY_R.match(text) else (SEPARATORS, " "):
        candidates = [
            (count, len(cells), separator, line)
            for separator in separators
            for line, cells in islice(split_rows(text[:100_000], separator), _LINES_ABOVE_HEADER)
            if (count := count_wanted(cells))
        ]
        if candidates:
            # Of equals the first wins: a single column is split at tabs, which no name contains.
            *_, separator, start = max(candidates, key=lambda row: row[:2])
            rows = [row for row in split_rows(text, separator) if row[0] >= start and any(row[1])]
            widths = {len(cells) - len(rows[0][1]) for _, cells in rows[1:]}
            if separator != " " or widths in ({0}, {1}):
                return rows
    return []


def _has_row_names(header: list[str], rows: Rows, text: str) -> bool:
    """Whether each row starts with a name that has no header, as R writes them."""
    names = {cells[0] for _, cells in rows if len(cells) == len(header) + 1}
    is_by_r = text.startswith('"') or all(map(str.isdecimal, names))
    return is_by_r and len(names) == len(rows) and any(cells[-1] for _, cells in rows)


def read_columns(
    path: str,
    required: Sequence[str],
    optional: Sequence[str],
    chosen: Mapping[str, str | None],
    text: str = "",
) -> Table:
    """Read the one sheet that has the columns, passing over blank rows and a title.

    `chosen` is the config's `columns`. `text` is the table, if it is a part of the file.
    """
    meanings = [*required, *optional]

    def count_wanted(cells: list[str]) -> int:
        found = find_columns(cells, meanings, chosen)
        return len(found) if found.keys() >= set(required) else 0

    sheets = [text] if text else read_sheets(path, required[0] if required else "")
    with reading(path, "a table"):
        found = [(sheet, rows) for sheet in sheets if (rows := _from_header(sheet, count_wanted))]
    if len(found) > 1:
        raise InputError(f"{path} has {len(found)} sheets that could be the table. Keep one.")
    if not found:
        names = [f"`{chosen.get(name) or name}`" for name in required or optional]
        start = listing(line[:60] for sheet in sheets for line in sheet.strip().splitlines()[:2])
        raise InputError(
            f"{path} has no header row with {(' and ' if required else ' or ').join(names)}; it "
            f"{f'starts with {start}' if start else 'is empty'}. Name the columns in a header, or "
            f"give your own with `columns: {{{(required or optional)[-1]}: HEADER}}`."
        )
    text, ((_, header), *rows) = found[0]
    # Tables that were pasted together repeat their header.
    rows = [(line, cells) for line, cells in rows if cells != header]
    header = [""] * _has_row_names(header, rows, text) + header
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add them.")
    used, keys = find_columns(header, meanings, chosen), list(map(header_key, header))
    for meaning in meanings:
        if chosen.get(meaning) and meaning not in used:
            raise InputError(
                f"{path} has no column {chosen[meaning]!r}, which `columns` gives as the "
                f"{meaning}. It has {listing(header, 20)}. Correct the key, or add the column."
            )
        if meaning in used and keys.count(key := keys[used[meaning]]) > 1:
            raise InputError(f"{path} has several columns named `{key}`. Keep one of them.")
    cells = _rectangle(path, rows, len(header), may_be_short=True)
    columns = list(map(list, zip(*cells, strict=True)))
    rest = [at for at, column in enumerate(columns) if at not in used.values() and any(column)]
    return Table(
        path,
        {meaning: columns[at] for meaning, at in used.items()},
        {header[at]: columns[at] for at in rest},
        [line for line, _ in rows],
        {*used, *chosen},
    )


def read_grid(path: str) -> tuple[list[list[str]], str]:
    """Split a file of numbers into rows of one length, without a title; and its separator."""
    text, *more = read_sheets(path) or [""]
    if more:
        raise InputError(f"{path} has {len(more) + 1} sheets. Keep only that of the responses.")
    lines = text.strip("\n ").splitlines()
    # Title rows are at the top. Spaces come last: they are what numpy.savetxt writes.
    sample = "\n".join(lines[len(lines) // 2 :][:5])
    separator = next((mark for mark in SEPARATORS if mark in sample), " ")
    with reading(path, "a table"):
        rows = [row for row in split_rows(text, separator) if row[1] not in ([], [""])]
    if any(cells[1:] for _, cells in rows):
        top = takewhile(lambda row: not any(row[1][1:]), rows)
        rows = rows[max((at + 1 for at, row in enumerate(top) if is_text(row[1][0])), default=0) :]
    if not any(any(cells) for _, cells in rows):
        raise InputError(f"{path} holds no responses. Check that it is the right file.")
    width, first = Counter(len(cells) for _, cells in rows).most_common(1)[0][0], rows[0][1]
    # R writes no header above the names of its rows.
    is_short = len(first) == width - 1 and any(cells[-1] for _, cells in rows[1:])
    if is_short and (all(map(is_text, first)) or text.startswith('"')):
        first.insert(0, "")
    return _rectangle(path, rows, width, may_be_short=False), separator
