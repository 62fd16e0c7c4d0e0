"""What each row of a recording showed: its image, session and group."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import h5py

from integrated_reliability.datasets.files.epochs import epoch_columns
from integrated_reliability.datasets.files.formats import NWB, ending_of
from integrated_reliability.datasets.files.labels import as_ids, header_key, one_spelling
from integrated_reliability.datasets.files.nwb import nwb_columns
from integrated_reliability.datasets.files.sheets import as_text
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import Table, read_columns, undecided
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import list_images

# What BIDS writes for a trial without a stimulus.
BLANK = "n/a"


@dataclass(frozen=True)
class TrialLabels:
    """Labels for each trial, or for each entry of an array's `images` axis.

    Attributes:
        source: the table or folder that they came from.
        images: names, as the user wrote them, or BLANK.
        sessions: None unless sessions are to be z-scored.
        groups: an empty label is no group.
        labels: every column of the table, by its meaning or header.
        runs: the unused columns that would be sessions if the responses drifted between them.
        ignored: the headers of the unused columns.
    """

    source: str
    images: list[str]
    sessions: list[str] | None = None
    groups: list[str] | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: Sequence[int]) -> "TrialLabels":
        """Select rows, or repeat them."""
        return replace(
            self,
            images=[self.images[row] for row in rows],
            sessions=self.sessions and [self.sessions[row] for row in rows],
            groups=self.groups and [self.groups[row] for row in rows],
            labels={name: [cells[row] for row in rows] for name, cells in self.labels.items()},
        )

    def shown(self) -> "TrialLabels":
        """Leave out the blank trials."""
        return self.take([row for row, image in enumerate(self.images) if image != BLANK])


def image_groups(
    images: Sequence[str], labels: Sequence[str], source: str, places: Iterable[str]
) -> list[str] | None:
    """Give all trials of an image the one group that any of them names.

    `source` and each trial's place in it are for the error.
    """
    group_of: dict[str, str] = {}
    for image, group, place in zip(images, one_spelling(labels), places, strict=False):
        if group and image != BLANK and group_of.setdefault(image, group) != group:
            raise InputError(
                f"{source} puts the image {image!r} in the group {group_of[image]!r}, and "
                f"{place} in {group!r}. A group's images stay in one fold, so give each image one "
                "group. If a table's column means something else, set `columns: {group: null}`."
            )
    return [group_of.get(image, "") for image in images] if group_of else None


def _groups(table: Table) -> list[str] | None:
    places = (f"on line {line}" for line in table.lines)
    return image_groups(table.columns["image"], table.columns.get("group", []), table.path, places)


def _sessions(table: Table) -> list[str] | None:
    labels = one_spelling(table.columns.get("session", []))
    rows = list(zip(table.columns["image"], labels, strict=False))
    if len({label for image, label in rows if image != BLANK}) < 2:
        return None
    table.columns["session"] = [BLANK if image == BLANK else label for image, label in rows]
    return table.filled("session", "Fill it in, or set `zscore: false`.")


def _is_open(meaning: str, table: Table, settings: SubjectFiles) -> bool:
    """Whether neither the table nor the config says which column has a meaning."""
    return meaning not in table.columns and meaning not in settings.columns


def _is_array(source: str) -> bool:
    """Tell stimuli in one array from a folder or zip of image files."""
    return source.lower().endswith((".npy", ".npz")) or h5py.is_hdf5(source)


def _sorted_images(source: str) -> list[str]:
    """Sort a folder's names, provided that programs agree on how to. An array keeps its order."""

    def as_people_sort(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(40), name.casefold())

    names = list_images(source)
    if _is_array(source):
        if names not in (sorted(names), sorted(names, key=as_people_sort)):
            raise InputError(
                f"`image_order: sorted` is ambiguous for {source}, whose rows are not in the order "
                "of their names. List the images in an `image_table`."
            )
        return names
    names = sorted(names)
    for name, other in zip(names, sorted(names, key=as_people_sort), strict=True):
        if name != other:
            raise InputError(
                f"`image_order: sorted` is ambiguous for {source}: some programs put {name!r} "
                f"before {other!r}, and others after it. List the images in an `image_table`."
            )
    return names


def _own_table(settings: SubjectFiles) -> str:
    """Give the table inside an MNE or NWB file as text, unless the config names another."""
    if not settings.names_its_trials or settings.trials != settings.responses:
        return ""
    columns = (nwb_columns if ending_of(settings.trials) in NWB else epoch_columns)(settings)
    # Each row has a number, so that one without labels is not passed over as blank.
    return as_text([["", *columns], *zip(count(), *columns.values())])


def read_trials(settings: SubjectFiles) -> TrialLabels:
    """Read a subject's trial table, image table or sorted folder."""
    if settings.image_order:
        return TrialLabels(settings.images, _sorted_images(settings.images))
    path = settings.trials or settings.image_table
    table = read_columns(
        path, ["image"], ["session", "group"], settings.columns, _own_table(settings)
    )
    table.filled("image", f"Write {BLANK} for a trial that showed none.")
    table.columns["image"] = [
        BLANK if name.lower() == BLANK else name for name in as_ids(table.columns["image"])
    ]
    if set(table.columns["image"]) == {BLANK}:
        raise InputError(f"{path} has only blank trials. Name the images that were shown.")
    zscore, runs = settings.zscore is not False, []
    if zscore and _is_open("session", table, settings):
        for header in table.resembling("session|sess|ses|day|date"):
            raise undecided(path, header, "session", " and `zscore: true`")
        runs = table.resembling("run|block|scan|recording|batch|visit|week")
    if _is_open("group", table, settings):
        for header in table.resembling("group|grp|grouping"):
            raise undecided(path, header, "group")
    return TrialLabels(
        path,
        table.columns["image"] if settings.trials else table.distinct("image"),
        _sessions(table) if zscore else None,
        _groups(table),
        {header_key(header): cells for header, cells in table.others.items()} | table.columns,
        runs,
        [header for header in table.others if header],
    )
