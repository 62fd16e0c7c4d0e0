"""Responses in a text file or a workbook, whose headers and labels are never taken for values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from integrated_reliability.datasets.files import cells
from integrated_reliability.datasets.files.cells import header_key, is_text
from integrated_reliability.datasets.files.matrix import Matrix, count_mismatch, named_axes
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import find_columns, read_grid
from integrated_reliability.datasets.files.trials import MEANINGS, TrialLabels
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.image_names import bare_name

Column = Sequence[str]
# Fewer numbers than this rise by chance.
_SURELY_RISING = 8
# Headers that no channel has.
_LABEL = re.compile(
    r"|unnamed \d+|index|row|time|onset|duration"
    r"|(trial|image|img|stim|stimulus|condition|category|session|run|block|rep|repeat|repetition"
    r"|group|subject) ?(id|index|idx|no|num|number|name|type)?"
)
# Words that make a column doubtful. They only ever cause a question.
_DOUBTFUL = re.compile(
    r"\b(id|rt|time|timestamp|onset|offset|duration|latency|reaction|correct|accuracy|choice|reward"
    r"|trial|stim|stimulus|session|day|pupil|speed|contrast|total|sum|mean)\b"
    r"|^(channel|unit|neuron|cell|response)$"
)


def _take_header(grid: list[list[str]], count: int) -> tuple[list[str] | None, list[list[str]]]:
    """Part the channels' names, if there are any, from what should be `count` rows."""
    filled = [row for row in grid if any(row)]
    first, last = filled[0], filled[-1]
    above_numbers = [top for top, end in zip(first, last, strict=True) if top and not is_text(end)]
    has_names = 2 * sum(map(is_text, above_numbers)) > len(above_numbers)
    # Rising whole numbers are a header if they plainly count, or if a row is left over for one.
    numbers = [cell for cell in first if cell and not is_text(cell)]
    counts, has_corner = cells.are_positions(numbers), first[:1] != numbers[:1]
    rises = cells.is_counting(numbers) and (counts or has_corner or len(numbers) >= _SURELY_RISING)
    header = None
    if has_names or (counts and numbers[3:]) or (rises and count + 1 in (len(filled), len(grid))):
        header, grid, filled = first, grid[grid.index(first) + 1 :], filled[1:]
    # A row of empty cells is a spreadsheet's blank row, or a trial that no channel has.
    return header, grid if len(grid) == count else filled


def _odd_names(names: Sequence[str]) -> list[str]:
    """Find the names that stand out from a numbered series, such as `score` among u1, u2, u3."""
    series = {name: re.sub(r"\d+", "0", name) for name in names}
    sizes = Counter(map(series.get, names))
    alone = [name for name in names if sizes[series[name]] == 1]
    # Among several series, short names are ordinary: Fp1, Fp2, Cz.
    shortest = 1 if 2 * max(sizes.values(), default=0) > len(names) else 4
    return [
        name
        for name in alone
        if _DOUBTFUL.search(header_key(name))
        or (2 * len(alone) < len(names) and "0" not in series[name] and len(name) >= shortest)
    ]


def _channel_columns(settings: SubjectFiles, names: list[str], columns: list[Column]) -> list[int]:
    """Find the columns that hold responses, asking for `channel_columns` where in doubt."""
    path, used = settings.responses, find_columns(names, MEANINGS, settings.columns).values()
    found = [at for at, name in enumerate(names) if name and at not in used]
    found = [at for at in found if not all(map(is_text, columns[at]))]
    chosen: set[int] = set()
    for pattern in settings.channel_columns:
        fits = {at for at in found if names[at] == pattern or fnmatchcase(names[at], pattern)}
        if not fits:
            raise InputError(
                f"No column of numbers in {path} fits {pattern!r} of `channel_columns`. Its "
                f"columns are {listing(names, 20)}."
            )
        chosen |= fits
    if chosen:
        return sorted(chosen)
    # In capitals, RT is as likely an electrode or a nucleus.
    found = [at for at in found if names[at] != "rt"]
    found = [at for at in found if not _LABEL.fullmatch(header_key(names[at]))]
    # Nearly always, since times start again in each run.
    rising = [
        names[at]
        for at in found
        if len(start := cells.loosely(columns[at][:200])) >= _SURELY_RISING
        and np.mean(start[1:] > start[:-1]) > 0.9
    ]
    if doubtful := rising or _odd_names([names[at] for at in found]):
        sure = (re.sub(r"(?<=\D)\d+$", "*", names[at]) for at in found if names[at] not in doubtful)
        cause = "only counts upwards, as times do" if rising else "may be no channel"
        raise InputError(
            f"In {path}, the column {listing(doubtful)} {cause}. Name the channels in the "
            "subject's `channel_columns`, where * stands for anything: "
            f"`channel_columns: [{listing(dict.fromkeys(sure), 40)}]` leaves it out, and "
            "`channel_columns: ['*']` takes every column of numbers."
        )
    return found


def _comparable(column: Column) -> list[str]:
    keys = {cell: cells.label_key(bare_name(cell)) for cell in set(column)}
    return [keys[cell] for cell in column]


def _rank_alike(*columns: Column) -> bool:
    """Whether two columns of numbers put the rows in one order, as 0, 1, 2 and 1, 2, 3 do."""
    numbers = np.array(list(map(cells.loosely, columns)))
    one, other = (np.unique(each, return_inverse=True)[1] for each in numbers)
    return not np.isnan(numbers).any() and np.array_equal(one, other)


def _row_order(
    settings: SubjectFiles, labels: Mapping[str, Column], trials: TrialLabels
) -> Sequence[int]:
    """Find each trial's row, by the label columns that both files have, or else by position."""
    path, headers = settings.responses, list(map(header_key, labels))
    for meaning, at in find_columns(headers, MEANINGS, settings.columns).items():
        headers[at] = meaning
    own = dict(zip(headers, map(_comparable, labels.values()), strict=True))
    listed = {name: _comparable(column) for name, column in trials.labels.items()}
    has_own_sessions = "session" not in listed and len(set(own.get("session", []))) > 1
    if has_own_sessions and settings.zscore is not False:
        raise InputError(
            f"{path} names sessions, but they are read from {trials.source}. Put the column "
            "there, or set `zscore: false`."
        )
    shared = [name for name in own if name and name in listed]
    rows, wanted = (list(zip(*(side[n] for n in shared), strict=True)) for side in (own, listed))
    row_of = {key: row for row, key in enumerate(rows)}
    if rows != wanted and len(row_of) == len(rows) and row_of.keys() == set(wanted):
        return [row_of[key] for key in wanted]
    pairs = [(n, n) for n in shared if n == "image" or not _rank_alike(own[n], listed[n])]
    # Under another header, the same images or trial numbers in another order are as telling.
    pairs += [
        (name, other)
        for name, column in own.items()
        for other, theirs in listed.items()
        if set(column) == set(theirs) and column not in listed.values()
        if len(set(column)) == len(column)
        or (other == "image" and (is_text(column[0]) or name.startswith(("im", "stim"))))
    ]
    for name, other in pairs:
        for at in np.flatnonzero(np.not_equal(own[name], listed[other])).tolist():
            raise InputError(
                f"Trial {at + 1:,} has {own[name][at]!r} under {name!r} in {path}, but "
                f"{listed[other][at]!r} under {other!r} in {trials.source}. Put both in the "
                "same order, or give both a column `trial` that numbers the trials alike."
            )
    return range(len(trials))


def open_text(settings: SubjectFiles, trials: TrialLabels) -> Matrix:
    """Read a file with a row for each trial, or with `axes` a row for each channel."""
    path = settings.responses
    grid, separator = read_grid(path)
    if is_turned := "channels" in settings.axes[:1]:
        grid = [list(column) for column in zip(*grid, strict=True)]
    header, rows = _take_header(grid, len(trials))
    if len(rows) != len(trials):
        hint = ""
        if len(rows) == len(trials) + 1 and not header:
            hint = "If the first is a header, give the channels names that are not numbers."
        elif len(grid[0]) - len(trials) in (0, 1):
            hint = "If it is the other way round, set `axes`, such as [channels, trials]."
        raise count_mismatch(settings, len(trials), len(rows), hint)
    columns: list[Column] = list(zip(*rows, strict=True))
    # Separators at the ends of the lines add no channel.
    while not header and columns and not any(columns[-1]):
        columns.pop()
    names = [name.removeprefix("# ") for name in header or map(str, range(len(columns)))]
    found = _channel_columns(settings, names, columns)
    channels = [names[at] for at in found]
    named_axes(settings, (len(rows), len(found))[:: -1 if is_turned else 1], len(trials))
    if twice := [name for name, count in Counter(channels).items() if count > 1]:
        raise InputError(f"{path} has several channels named {listing(twice)}. Rename them.")
    others = sorted(set(range(len(columns))) - set(found))
    labels = {names[at]: columns[at] for at in others if any(columns[at])}
    if path != trials.source:
        rows = [rows[at] for at in _row_order(settings, labels, trials)]
    body = [[row[at] for at in found] for row in rows]
    values = cells.as_numbers(path, body, separator, "the responses of its trial")
    named = [name for name in labels if name]
    return Matrix(
        len(rows),
        len(found),
        lambda chosen: values[:, chosen],
        names=channels if header else None,
        notes=[f"columns of {path} that are no channels: {listing(named, 20)}"] if named else [],
    )
