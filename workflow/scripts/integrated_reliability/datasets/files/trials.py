"""What each row of a recording showed: its image, session and group."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import h5py

from integrated_reliability.datasets.files.cells import as_ids, header_key, one_spelling
from integrated_reliability.datasets.files.sheets import as_text
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import read_columns, undecided
from integrated_reliability.datasets.files.timed import own_columns
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import list_images

# What BIDS writes for a trial without a stimulus.
BLANK = "n/a"
MEANINGS = ("image", "session", "group")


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
        notes: what was passed over, for the check.
    """

    source: str
    images: list[str]
    sessions: list[str] | None = None
    groups: list[str] | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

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


def _sorted_images(source: str) -> list[str]:
    """Sort a folder's names, provided that programs agree on how to. An array keeps its order."""
    names = list_images(source)
    as_people_sort = sorted(
        names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(40), name.casefold())
    )
    if source.lower().endswith((".npy", ".npz")) or h5py.is_hdf5(source):
        is_sorted = names in (sorted(names), as_people_sort)
        doubts = [] if is_sorted else ["its rows are not in the order of their names"]
    else:
        pairs = zip(names, as_people_sort, strict=True)
        doubts = [f"only some programs put {a!r} before {b!r}" for a, b in pairs if a != b]
    if doubts:
        raise InputError(
            f"`image_order: sorted` is ambiguous for {source}: {doubts[0]}. List the images in an "
            "`image_table`."
        )
    return names


def read_trials(settings: SubjectFiles) -> TrialLabels:
    """Read a subject's trial table, image table or sorted folder."""
    if settings.image_order:
        return TrialLabels(settings.images, _sorted_images(settings.images))
    path, text = settings.trials or settings.image_table, ""
    if settings.names_its_trials and path == settings.responses:
        columns = own_columns(settings)
        # Each row has a number, so that one without labels is not passed over as blank.
        text = as_text([["", *columns], *zip(count(), *columns.values())])
    table = read_columns(path, MEANINGS[:1], MEANINGS[1:], settings.columns, text)
    images = as_ids(table.filled("image", f"Write {BLANK} for a trial that showed none."))
    images = table.columns["image"] = [BLANK if name.lower() == BLANK else name for name in images]
    if set(images) == {BLANK}:
        raise InputError(f"{path} has only blank trials. Name the images that were shown.")
    sessions, runs = None, []
    if settings.zscore is not False:
        for header in table.resembling("session", "session|sess|ses|day|date"):
            raise undecided(path, header, "session")
        runs = table.resembling("session", "run|block|scan|recording|batch|visit|week")
        rows = list(zip(images, one_spelling(table.columns.get("session", [])), strict=False))
        if len({label for image, label in rows if image != BLANK}) > 1:
            table.columns["session"] = [BLANK if image == BLANK else own for image, own in rows]
            sessions = table.filled("session", "Fill it in, or set `zscore: false`.")
    for header in table.resembling("group", "group|grp|grouping"):
        raise undecided(path, header, "group")
    places = (f"on line {line}" for line in table.lines)
    return TrialLabels(
        path,
        images if settings.trials else table.distinct("image"),
        sessions,
        image_groups(images, table.columns.get("group", []), path, places),
        {header_key(header): cells for header, cells in table.others.items()} | table.columns,
        runs,
        # Of a file that is both, the matrix says which columns are no channels.
        [] if path == settings.responses else table.notes,
    )
