"""Masks and atlases, on a volume or on a surface."""

import re
from collections.abc import Mapping

import numpy as np

from integrated_reliability.datasets.files.cells import as_ids, one_spelling
from integrated_reliability.datasets.files.formats import reading
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import read_columns
from integrated_reliability.errors import InputError, listing

_BACKGROUND = re.compile(
    r"|\?+|bg|none|.*(background|unknown|unlabel|unassigned|outside|clear label|medial.?wall).*",
    re.IGNORECASE,
)


def _listed_names(settings: SubjectFiles, present: set[int]) -> dict[int, str]:
    """Read the labels, refusing a table that counts from another number than the atlas does."""
    path = settings.atlas_labels
    table = read_columns(path, ["index", "name"], [], settings.columns)
    table.columns["index"] = as_ids(table.columns["index"])
    with reading(path, "a table with whole numbers under `index`"):
        listed = map(int, table.distinct("index"))
        names = dict(zip(listed, one_spelling(table.filled("name")), strict=True))
    first, last, top = min(names), max(names), max(present)
    is_background = bool(_BACKGROUND.fullmatch(names[first]))
    ends_alike = last in present and last + 1 not in present
    counts_from_0 = first == 0 and not is_background and not ends_alike
    if counts_from_0 or (first == 1 and is_background and top == last - 1):
        raise InputError(
            f"{path} gives the index {first} to {names[first]!r}, but the background of "
            f"{settings.atlas} is 0, and its numbers go up to {top}. "
            f"{'Add 1 to' if counts_from_0 else 'Subtract 1 from'} every index, or delete that row."
        )
    return names


def select_channels(
    settings: SubjectFiles, maps: Mapping[str, np.ndarray], own_names: dict[int, str]
) -> tuple[np.ndarray, list[str] | None, list[str]]:
    """Mark what the `mask` and `atlas` in `maps` select, name its regions, and note what is left.

    `own_names` are the labels that the atlas file itself holds, if any.
    """
    # Stored as scaled integers, zero can come back as nearly zero.
    mask, regions, notes = np.asarray(maps.get("mask", 1)), None, []
    inside = np.abs(mask) > 1e-3
    if len(levels := np.unique(mask[inside])) > 1:
        raise InputError(
            f"The mask {settings.mask} has several values besides 0: {listing(levels.round(3))}. "
            "Threshold it, or give it as `atlas` if they label regions."
        )
    if "atlas" in maps:
        numbers = maps["atlas"].round().astype(int)
        if not np.allclose(maps["atlas"], numbers, rtol=0, atol=0.02):
            raise InputError(
                f"The atlas {settings.atlas} holds fractions. Give one of whole numbers, "
                "resampled with nearest-neighbour interpolation if need be."
            )
        present = set(np.unique(numbers).tolist())
        names = {number: own_names.get(number) or str(number) for number in present}
        if settings.atlas_labels:
            names = _listed_names(settings, present)
        names = {number: name for number, name in names.items() if number > 0 and name}
        if unnamed := sorted(number for number in present - set(names) if number > 0):
            notes.append(f"atlas numbers left out, for lack of a name: {listing(unnamed)}")
        inside = inside & np.isin(numbers, list(names))
        regions = [names[number] for number in numbers[inside].tolist()]
    if not np.any(inside):
        given = filter(None, (settings.mask, settings.atlas, settings.atlas_labels))
        raise InputError(
            f"No voxel or vertex of {settings.responses} is selected by {' and '.join(given)}. "
            "Check them."
        )
    return inside, regions, notes
