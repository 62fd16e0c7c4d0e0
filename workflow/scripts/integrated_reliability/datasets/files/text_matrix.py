"""Responses in a text file or a workbook, whose headers and labels are never taken for values."""

from collections import Counter
from itertools import takewhile

from integrated_reliability.datasets.files.cells import (
    SURELY_COUNTING,
    as_numbers,
    is_counting,
    is_text,
)
from integrated_reliability.datasets.files.formats import reading
from integrated_reliability.datasets.files.matrix import Matrix, checked_axes, count_mismatch
from integrated_reliability.datasets.files.sheets import SEPARATORS, read_sheets, split_rows
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import refuse_totals
from integrated_reliability.datasets.files.text_columns import channel_columns, row_order
from integrated_reliability.datasets.files.trials import TrialLabels
from integrated_reliability.errors import InputError, listing

Grid = list[list[str]]


def read_grid(path: str) -> tuple[Grid, str]:
    """Split a file into rows of one length, without any title above them."""
    text, *more = read_sheets(path) or [""]
    if more:
        raise InputError(f"{path} has {len(more) + 1} sheets. Keep only that of the responses.")
    lines = text.strip("\n ").splitlines()
    # Title rows are at the top. Spaces come last: they are what numpy.savetxt writes.
    sample = "\n".join(lines[len(lines) // 2 :][:5])
    separator = next((mark for mark in SEPARATORS if mark in sample), " ")
    with reading(path, "a table"):
        rows = [
            (line, cells) for line, cells in split_rows(text, separator) if cells not in ([], [""])
        ]
    width = max((len(cells) for _, cells in rows), default=0)
    top = list(takewhile(lambda row: width > 1 and not any(row[1][1:]), rows))
    titles = [at for at, (_, cells) in enumerate(top) if is_text(cells[0])]
    rows = rows[max(titles, default=-1) + 1 :]
    if not any(any(cells) for _, cells in rows):
        raise InputError(f"{path} holds no responses. Check that it is the right file.")
    usual = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    # R writes no header above the names of its rows.
    first = rows[0][1]
    is_short = len(first) == usual - 1 and any(cells[-1] for _, cells in rows[1:])
    if is_short and (all(map(is_text, first)) or text.startswith('"')):
        first.insert(0, "")
    refuse_totals(path, rows)
    for line, cells in rows:
        if any(cells[usual:]) or (len(cells) < usual and any(cells)):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} cells, and most lines have {usual}. Give "
                "every line a cell for each column, and NaN where a value is missing."
            )
    return [(cells + [""] * usual)[:usual] for _, cells in rows], separator


def _take_header(grid: Grid, count: int) -> tuple[list[str] | None, Grid]:
    """Part the channels' names, if there are any, from what should be `count` rows."""
    filled = [row for row in grid if any(row)]
    first, last = filled[0], filled[-1]
    above_numbers = [top for top, end in zip(first, last, strict=True) if top and not is_text(end)]
    has_names = 2 * sum(map(is_text, above_numbers)) > len(above_numbers)
    # Rising whole numbers are a header if a row is left over for one, or if they plainly count.
    numbers = [cell for cell in first if cell and not is_text(cell)]
    counts = [[str(start + at) for at in range(len(numbers))] for start in (0, 1)]
    has_corner = first[:1] != numbers[:1]
    is_numbered = is_counting(numbers) and (
        has_corner or numbers in counts or len(numbers) >= SURELY_COUNTING
    )
    is_plain = numbers in counts and len(numbers) >= 4
    header = None
    if has_names or is_plain or (is_numbered and count + 1 in (len(filled), len(grid))):
        header, grid, filled = first, grid[grid.index(first) + 1 :], filled[1:]
    # A row of empty cells is a spreadsheet's blank row, or a trial that no channel has.
    return header, grid if len(grid) == count else filled


def open_text_matrix(settings: SubjectFiles, trials: TrialLabels) -> Matrix:
    """Read a file with a row for each trial, or with `axes` a row for each channel."""
    path, axes = settings.responses, settings.axes
    if len(axes) > 2:
        raise InputError(
            f"{path} is a table, so `axes` must name two axes and no `repeats` or `time`."
        )
    grid, separator = read_grid(path)
    if is_turned := axes[:1] == ["channels"]:
        grid = [list(column) for column in zip(*grid, strict=True)]
    header, rows = _take_header(grid, len(trials))
    if len(rows) != len(trials):
        hint = ""
        if len(rows) == len(trials) + 1 and not header:
            hint = "If the first is a header, give the channels names that are not numbers."
        elif len(grid[0]) - len(trials) in (0, 1):
            hint = "If it is the other way round, set `axes`, such as [channels, trials]."
        raise count_mismatch(settings, len(trials), len(rows), hint)
    columns = list(zip(*rows, strict=True))
    # Separators at the ends of the lines add no channel.
    while not header and columns and not any(columns[-1]):
        columns.pop()
    names = [name.removeprefix("# ") for name in header or map(str, range(len(columns)))]
    channels = channel_columns(settings, names, columns)
    shape = (len(rows), len(channels))
    checked_axes(settings, shape[::-1] if is_turned else shape, len(trials))
    if twice := [
        name for name, count in Counter(names[at] for at in channels).items() if count > 1
    ]:
        raise InputError(f"{path} has several channels named {listing(twice)}. Rename them.")
    others = sorted(set(range(len(columns))) - set(channels))
    labels = {names[at]: columns[at] for at in others if any(columns[at])}
    if path != trials.source:
        rows = [rows[at] for at in row_order(settings, labels, trials)]
    values = as_numbers(path, [[row[at] for at in channels] for row in rows], separator)
    named = [name for name in labels if name]
    return Matrix(
        len(rows),
        len(channels),
        lambda chosen: values[:, chosen],
        names=[names[at] for at in channels] if header else None,
        notes=[f"columns of {path} that are no channels: {listing(named, 20)}"] if named else [],
    )
