"""Which columns of a text file of responses are channels, and which rows are which trials."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from integrated_reliability.datasets.files.cells import is_text, keeps_rising
from integrated_reliability.datasets.files.labels import header_key, label_key
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import headers_of
from integrated_reliability.datasets.files.trials import TrialLabels
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.image_names import bare_name

Column = Sequence[str]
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


def _odd_names(names: Sequence[str]) -> list[str]:
    """Find the names that stand out from a numbered series, such as `score` among u1, u2, u3."""
    series = [re.sub(r"\d+", "0", name) for name in names]
    sizes = Counter(series)
    numbered = sum(size for size in sizes.values() if size > 1)
    is_one_series = 2 * max(sizes.values(), default=0) > len(names)
    # Among several series, short names are ordinary: Fp1, Fp2, Cz.
    return [
        name
        for name, own in zip(names, series, strict=True)
        if sizes[own] == 1
        and (
            _DOUBTFUL.search(header_key(name))
            or (2 * numbered > len(names) and "0" not in own and (is_one_series or len(name) > 3))
        )
    ]


def channel_columns(
    settings: SubjectFiles, names: Sequence[str], columns: Sequence[Column]
) -> list[int]:
    """Find the columns that hold responses, asking for `channel_columns` where in doubt."""
    path, chosen = settings.responses, settings.columns
    meanings = ("image", "session", "group")
    used = {header_key(name) for meaning in meanings for name in headers_of(meaning, chosen)}
    possible = [
        at
        for at, name in enumerate(names)
        if name and header_key(name) not in used and not all(map(is_text, columns[at]))
    ]
    if patterns := settings.channel_columns:
        fitting = [
            {at for at in possible if names[at] == pattern or fnmatchcase(names[at], pattern)}
            for pattern in patterns
        ]
        if not all(fitting):
            raise InputError(
                f"No column of numbers in {path} fits {patterns[fitting.index(set())]!r} of "
                f"`channel_columns`. Its columns are {listing(names, 20)}."
            )
        return sorted(set().union(*fitting))
    # In capitals, RT is as likely an electrode or a nucleus.
    found = [
        at for at in possible if names[at] != "rt" and not _LABEL.fullmatch(header_key(names[at]))
    ]
    rising = [names[at] for at in found if keeps_rising(columns[at])]
    if doubtful := rising or _odd_names([names[at] for at in found]):
        sure = [names[at] for at in found if names[at] not in doubtful]
        example = list(dict.fromkeys(re.sub(r"(?<=\D)\d+$", "*", name) for name in sure))
        cause = (
            "only counts upwards, as row numbers and times do" if rising else "may be no channel"
        )
        raise InputError(
            f"In {path}, the column {listing(doubtful)} {cause}. Name the channels in the "
            f"subject's `channel_columns`, where * stands for anything: `channel_columns: "
            f"[{listing(example, 40)}]` leaves it out, and `channel_columns: ['*']` takes every "
            "column of numbers."
        )
    return found


def _comparable(cells: Column) -> list[str]:
    keys = {cell: label_key(bare_name(cell)) for cell in set(cells)}
    return [keys[cell] for cell in cells]


def _rank_alike(own: Column, listed: Column) -> bool:
    """Whether two columns of numbers put the rows in one order, as 0, 1, 2 and 1, 2, 3 do."""
    try:
        ranks = [
            np.unique(np.array(cells, float), return_inverse=True)[1] for cells in (own, listed)
        ]
    except ValueError:
        return False
    return np.array_equal(ranks[0], ranks[1])


def row_order(
    settings: SubjectFiles, labels: Mapping[str, Column], trials: TrialLabels
) -> list[int]:
    """Find each trial's row, by the label columns that both files have, or else by position."""
    path, chosen = settings.responses, settings.columns
    own = {header_key(name): _comparable(cells) for name, cells in labels.items()}
    listed = {name: _comparable(cells) for name, cells in trials.labels.items()}
    for meaning in ("image", "session", "group"):
        for name in map(header_key, headers_of(meaning, chosen)):
            if name in own:
                own[meaning] = own.pop(name)
                break
    shared = [
        name
        for name in own
        if name and name in listed and (name == "image" or not _rank_alike(own[name], listed[name]))
    ]
    order = list(range(len(trials)))
    if any(own[name] != listed[name] for name in shared):
        keys = [name for name in own if name and name in listed]
        rows, wanted = (
            list(zip(*map(side.__getitem__, keys), strict=True)) for side in (own, listed)
        )
        row_of = {key: row for row, key in enumerate(rows)}
        if len(row_of) == len(rows) and set(row_of) == set(wanted):
            return [row_of[key] for key in wanted]
    # Under another header, the same images or trial numbers in another order are as telling.
    pairs = [(name, name) for name in shared] + [
        (name, other)
        for name, cells in own.items()
        for other, theirs in listed.items()
        if (other == "image" and (is_text(cells[0]) or name.startswith(("im", "stim"))))
        or len(set(cells)) == len(set(theirs)) == len(cells)
        if set(cells) == set(theirs) and not any(same == cells for same in listed.values())
    ]
    for name, other in pairs:
        if at := [row for row in order if own[name][row] != listed[other][row]]:
            raise InputError(
                f"Trial {at[0] + 1:,} has {own[name][at[0]]!r} under {name!r} in {path}, but "
                f"{listed[other][at[0]]!r} under {other!r} in {trials.source}. Put both in the "
                "same order, or give both a column `trial` that numbers the trials alike."
            )
    has_own_sessions = "session" not in listed and len(set(own.get("session", []))) > 1
    if has_own_sessions and settings.zscore is not False:
        raise InputError(
            f"{path} names sessions, but they are read from {trials.source}. Put the column "
            "there, or set `zscore: false`."
        )
    return order
