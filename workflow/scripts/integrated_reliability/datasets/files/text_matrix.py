"""Responses in a CSV or TSV file, whose headers and row labels are never taken for responses."""

import re
from collections import Counter
from itertools import takewhile
from typing import Any

from integrated_reliability.datasets.files.cells import as_numbers, is_counting, is_text
from integrated_reliability.datasets.files.matrix import Matrix, checked_axes, count_mismatch
from integrated_reliability.datasets.files.reading import reading
from integrated_reliability.datasets.files.tables import SEPARATORS, read_text, split_rows
from integrated_reliability.datasets.files.trials import Trials
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.image_names import bare_name

Grid = list[list[str]]
_LABEL_COLUMN = re.compile(
    r"|unnamed: \d+|index|row|id|rt|time|onset|duration"
    r"|(trial|image|img|stim|stimulus|condition|category|session|run|block|rep|repeat|repetition"
    r"|group|subject|channel|unit|neuron|cell)[ _.-]?(id|index|idx|no|num|number|name|type)?"
)
# Fewer whole numbers than this rise by chance.
_SURELY_COUNTING = 8


def _split(path: str) -> tuple[Grid, str]:
    """Split a file into rows of one length, without any title above them."""
    text = read_text(path)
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
        has_corner or numbers in counts or len(numbers) >= _SURELY_COUNTING
    )
    is_plain = numbers in counts and len(numbers) >= 4
    header = None
    if has_names or is_plain or (is_numbered and count + 1 in (len(filled), len(grid))):
        header, grid, filled = first, grid[grid.index(first) + 1 :], filled[1:]
    # A row of empty cells is a spreadsheet's blank row, or a trial that no channel has.
    return header, grid if len(grid) == count else filled


def _check_order(path: str, labels: list[str], trials: Trials, is_image_column: bool) -> None:
    """Refuse rows that name their images, and name others than the table does."""
    own, listed = ([bare_name(name) for name in names] for names in (labels, trials.images))
    if own != listed and (is_image_column or set(own) == set(listed)):
        at = next(at for at in range(len(own)) if own[at] != listed[at])
        raise InputError(
            f"Trial {at + 1:,} is of {labels[at]!r} in {path}, but of {trials.images[at]!r} in "
            f"{trials.source}. Put both in the same order."
        )


def _channel_columns(path: str, header: list[str] | None, rows: Grid, trials: Trials) -> list[int]:
    """Find the columns that hold responses."""
    columns = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        name = header[position].lower() if header else "a channel"
        if _LABEL_COLUMN.fullmatch(name) or all(map(is_text, cells)):
            if name.startswith(("image", "img", "stim")) or is_text(cells[0]):
                _check_order(path, list(cells), trials, name == "image")
        elif len(cells) >= _SURELY_COUNTING and is_counting(cells[:100]) and is_counting(cells):
            raise InputError(
                f"A channel of {path} only counts upwards ({', '.join(cells[:3])}, ...), as row "
                "numbers and headers do. Delete it, or name it `index`."
            )
        else:
            columns.append(position)
    # Separators at the ends of the lines add no channel.
    while columns and not header and not any(row[columns[-1]] for row in rows):
        columns.pop()
    return columns


def open_text_matrix(settings: dict[str, Any], trials: Trials) -> Matrix:
    """Read a file with a row for each trial, or with `axes` a row for each channel."""
    path, axes = settings["responses"], settings.get("axes", [])
    if len(axes) > 2:
        raise InputError(f"{path} is a table, so `axes` must name two axes and no `repeats`.")
    grid, separator = _split(path)
    if is_turned := axes[:1] == ["channels"]:
        grid = [list(column) for column in zip(*grid, strict=True)]
    header, rows = _take_header(grid, len(trials))
    if len(rows) != len(trials):
        hint = ""
        if len(rows) == len(trials) + 1 and not header:
            hint = "If the first is a header, give the channels names that are not numbers."
        elif len(grid[0]) - len(trials) in (0, 1):
            hint = "If it is the other way round, set `axes`, such as [channels, trials]."
        raise InputError(count_mismatch(settings, trials, len(rows), hint))
    columns = _channel_columns(path, header, rows, trials)
    shape = (len(rows), len(columns))
    checked_axes(settings, shape[::-1] if is_turned else shape, trials)
    names = [header[column].removeprefix("# ") for column in columns] if header else None
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has several channels named {listing(twice)}. Rename them.")
    values = as_numbers(path, [[row[column] for column in columns] for row in rows], separator)
    return Matrix(len(columns), lambda chosen: values[:, chosen], names=names)
