"""Tables of trials, channels and labels, as people save them. Every cell stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from integrated_reliability.datasets.files.formats import reading
from integrated_reliability.datasets.files.labels import header_key
from integrated_reliability.datasets.files.sheets import SEPARATORS, read_sheets, split_rows
from integrated_reliability.errors import InputError, listing

_LINES_ABOVE_HEADER = 100
_STANDARD_HEADERS = {"image": ["image", "stim_file"]}
_WRITTEN_BY_R = re.compile(r'"[^"\n]*"( "[^"\n]*")*\r?\n"[^"\n]*" [^ ,;\t]')
_TOTAL = re.compile(r"(grand |sub ?)?totals?")
_SUMMARY = re.compile(r"sum|mean|average|median|count")

Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """A table's cells.

    Attributes:
        path: its file.
        columns: the columns that are used, by what they mean.
        others: the rest, by their headers.
        lines: each row's line in the file.
    """

    path: str
    columns: dict[str, list[str]]
    others: dict[str, list[str]]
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

    def resembling(self, words: str) -> list[str]:
        """Name the unused columns that sort rows into sets, and whose header has such a word."""
        return [
            header
            for header, cells in self.others.items()
            if re.search(rf"\b({words})(s|id|no|nr|num)?\b", header_key(header))
            and len(set(cells)) > 1
            # A position within a session, or a time in one, is not the session.
            and not re.search(r"\b(in|within|per|time|trial|onset|age)\b", header_key(header))
        ]


def ignored_columns(path: str, headers: Iterable[str]) -> list[str]:
    """Say for the check which of a table's columns are not used."""
    named = [header for header in headers if header]
    return [f"ignored columns of {path}: {listing(named, 20)}"] if named else []


def undecided(path: str, header: str, meaning: str, more: str = "") -> InputError:
    """Refuse a column that may or may not have a meaning."""
    return InputError(
        f"{path} has a column {header!r}, which may be the {meaning}. If it is, set "
        f"`columns: {{{meaning}: {header}}}`{more} on the dataset. If not, set "
        f"`columns: {{{meaning}: null}}`."
    )


def headers_of(meaning: str, chosen: Mapping[str, str | None]) -> list[str]:
    """List the headers under which a column is sought, the lab's own first."""
    standard = _STANDARD_HEADERS.get(meaning, [meaning])
    if meaning not in chosen:
        return standard
    return [own, meaning] if (own := chosen[meaning]) else []


def refuse_totals(path: str, rows: Rows) -> None:
    """Refuse a row that sums up the others."""
    starts = [next(filter(None, cells), "").lower().rstrip(":") for _, cells in rows]
    for (line, _), start in zip(rows, starts, strict=True):
        if _TOTAL.fullmatch(start) or (
            line == rows[-1][0] and _SUMMARY.fullmatch(start) and starts.count(start) == 1
        ):
            raise InputError(
                f"Line {line} of {path} starts with {start!r}, so it seems to sum up other rows. "
                "Delete it, also from the responses. If that is a name, write it in full."
            )


def _positions(cells: list[str], wanted: Mapping[str, list[str]]) -> dict[str, int]:
    keys = list(map(header_key, cells))
    found = {
        meaning: [keys.index(key) for key in headers if key in keys]
        for meaning, headers in wanted.items()
    }
    return {meaning: at[0] for meaning, at in found.items() if at}


def _from_header(text: str, wanted: Mapping[str, list[str]], required: Sequence[str]) -> Rows:
    """Split a text from the row that names the most wanted columns; nothing, if none does."""
    # Names can contain spaces, so only R's quotes, or the lack of another header, split at them.
    for separators in (" ",) if _WRITTEN_BY_R.match(text) else (SEPARATORS, " "):
        candidates = [
            (len(found), len(cells), separator, line)
            for separator in separators
            for line, cells in islice(split_rows(text[:100_000], separator), _LINES_ABOVE_HEADER)
            if (found := _positions(cells, wanted)) and set(required) <= set(found)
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
    names = {cells[0] for _, cells in rows}
    return (
        all(len(cells) == len(header) + 1 for _, cells in rows)
        and any(cells[-1] for _, cells in rows)
        and len(names) == len(rows)
        and (text.startswith('"') or all(map(str.isdecimal, names)))
    )


def _find_table(
    path: str, wanted: Mapping[str, list[str]], required: Sequence[str], text: str
) -> tuple[list[str], Rows]:
    """Give the header and the rows of the one sheet that has the wanted columns."""
    sole_name = next(iter(wanted.values()))[0] if required else ""
    sheets = [text] if text else read_sheets(path, sole_name)
    with reading(path, "a table"):
        found = [(text, rows) for text in sheets if (rows := _from_header(text, wanted, required))]
    if len(found) > 1:
        raise InputError(f"{path} has {len(found)} sheets that could be the table. Keep one.")
    if not found:
        names = list(required or wanted)
        start = listing(line[:60] for text in sheets for line in text.strip().splitlines()[:2])
        described = (" and " if required else " or ").join(
            f"`{(wanted[name] or [name])[0]}`" for name in names
        )
        raise InputError(
            f"{path} has no header row with {described}; it "
            f"{f'starts with {start}' if start else 'is empty'}. Name the columns in a header, or "
            f"give your own with `columns: {{{names[-1]}: HEADER}}` on the dataset."
        )
    text, ((_, header), *rows) = found[0]
    # Tables that were pasted together repeat their header.
    rows = [(line, cells) for line, cells in rows if cells != header]
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add them.")
    return [""] * _has_row_names(header, rows, text) + header, rows


def read_columns(
    path: str,
    required: Sequence[str],
    optional: Sequence[str],
    chosen: Mapping[str, str | None],
    text: str = "",
) -> Table:
    """Read a table, passing over blank rows and a title.

    `chosen` is the config's `columns`. `text` is the table, if it is a part of the file.
    """
    wanted = {
        meaning: list(map(header_key, headers_of(meaning, chosen)))
        for meaning in (*required, *optional)
    }
    header, rows = _find_table(path, wanted, required, text)
    positions, keys = _positions(header, wanted), list(map(header_key, header))
    for meaning in wanted:
        if chosen.get(meaning) and meaning not in positions:
            raise InputError(
                f"{path} has no column {chosen[meaning]!r}, which `columns` gives as the "
                f"{meaning}. It has {listing(header, 20)}. Correct the key, or add the column."
            )
    for at in positions.values():
        if keys.count(keys[at]) > 1:
            raise InputError(f"{path} has several columns named `{keys[at]}`. Keep one of them.")
    refuse_totals(path, rows)
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} cells, and the header has {len(header)}. "
                "Name every column, and quote any text that contains the separator."
            )
        cells += [""] * (len(header) - len(cells))
    columns = list(map(list, zip(*(cells[: len(header)] for _, cells in rows), strict=True)))
    return Table(
        path,
        {meaning: columns[at] for meaning, at in positions.items()},
        {
            name: cells
            for at, (name, cells) in enumerate(zip(header, columns, strict=True))
            if at not in positions.values() and any(cells)
        },
        [line for line, _ in rows],
    )
