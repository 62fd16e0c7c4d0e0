"""What each row of a recording showed: its image, session and group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from integrated_reliability.datasets.files.tables import Table, one_spelling, read_columns
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import list_images

# How R, pandas and MATLAB write a label that is absent.
_NO_LABEL = {"", "NA", "NaN", "nan", "<NA>", "N/A", "n/a", "#N/A", "<missing>", "<undefined>"}


@dataclass(frozen=True)
class Trials:
    """Labels for each trial, or for each entry of an array's `images` axis.

    Attributes:
        source: the table or folder that they came from.
        images: names, as the user wrote them.
        sessions: None unless sessions are to be z-scored.
        groups: an empty label is no group.
    """

    source: str
    images: list[str]
    sessions: list[str] | None = None
    groups: list[str] | None = None

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: Sequence[int]) -> "Trials":
        """Select rows, or repeat them."""
        return Trials(
            self.source,
            [self.images[row] for row in rows],
            self.sessions and [self.sessions[row] for row in rows],
            self.groups and [self.groups[row] for row in rows],
        )


def _groups(table: Table) -> list[str] | None:
    """Give all trials of an image the one group that any of them names."""
    labels = one_spelling(table.columns.get("group", []))
    group_of: dict[str, str] = {}
    for image, group, line in zip(table.columns["image"], labels, table.lines, strict=False):
        if group not in _NO_LABEL and group_of.setdefault(image, group) != group:
            raise InputError(
                f"{table.path} puts the image {image!r} in the group {group_of[image]!r}, and on "
                f"line {line} in {group!r}. A group's images stay in one fold, so give each image "
                "one group, or rename the column if it means something else."
            )
    return [group_of.get(image, "") for image in table.columns["image"]] if group_of else None


def _sessions(table: Table) -> list[str] | None:
    if len(set(one_spelling(table.columns.get("session", [])))) < 2:
        return None
    return one_spelling(table.filled("session"))


def _sorted_images(source: str) -> list[str]:
    """Sort a folder's names, provided that programs agree on how to."""

    def as_people_sort(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(40), name.casefold())

    names = sorted(list_images(source))
    for name, other in zip(names, sorted(names, key=as_people_sort), strict=True):
        if name != other:
            raise InputError(
                f"`image_order: sorted` is ambiguous for {source}: some programs put {name!r} "
                f"before {other!r}, and others after it. List the images in an `image_table`."
            )
    return names


def read_trials(settings: dict[str, Any]) -> Trials:
    """Read a subject's trial table, image table or sorted folder."""
    if "image_order" in settings:
        return Trials(settings["images"], _sorted_images(settings["images"]))
    path = settings.get("trials") or settings["image_table"]
    table = read_columns(path, ["image"], ["session", "group"])
    table.filled("image", "Take trials without an image out of the table and of the responses.")
    return Trials(
        path,
        table.columns["image"] if "trials" in settings else table.distinct("image"),
        _sessions(table) if settings["zscore"] else None,
        _groups(table),
    )
