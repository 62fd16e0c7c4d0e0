"""The formats of response files, and the keys that go with each."""

import os
from typing import Any

from integrated_reliability.errors import InputError

ARRAYS = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".nc")
WORKBOOKS = (".xlsx", ".xls", ".ods")
TEXT = (".csv", ".tsv", ".txt", *WORKBOOKS)
SURFACES = (".dscalar.nii", ".dtseries.nii", ".pscalar.nii", ".ptseries.nii", ".gii")
VOLUMES = (".nii", ".nii.gz")
# About three seconds of reading.
_QUICK_TEXT_BYTES = 10_000_000
_ROW_KEYS = ("trials", "image_table", "image_order")


def ending_of(path: str) -> str:
    """Give the ending that decides how a file is read."""
    for ending in (*ARRAYS, *TEXT, *SURFACES, *VOLUMES):
        if path.lower().endswith(ending):
            return ending
    raise InputError(
        f"{path} is not in a format that responses are read from. "
        f"Save it as one of {', '.join((*ARRAYS, *TEXT, *VOLUMES, *SURFACES))}."
    )


def is_long_text(path: str) -> bool:
    """Whether a response file is text, which has no header to size it by, and slow to read."""
    return (
        ending_of(path) in TEXT
        and os.path.isfile(path)
        and os.path.getsize(path) > _QUICK_TEXT_BYTES
    )


def _conflict(settings: dict[str, Any]) -> str | None:
    ending, keys = ending_of(settings["responses"]), settings.keys()
    if len(keys & _ROW_KEYS) != 1:
        return (
            "needs exactly one of `trials` (a table with a row for each trial) and, for an array "
            "with an `images` axis, `image_table` or `image_order`"
        )
    if "image_order" in keys and "images" not in keys:
        return "has `image_order`, so the dataset needs `images`. Without them, use `image_table`"
    is_map = ending in (*VOLUMES, *SURFACES)
    unused = {"axes", "channels"} if is_map else {"mask", "atlas", "atlas_labels"}
    if ending not in TEXT:
        unused.add("channel_columns")
    if ending == ".npy" or ending not in ARRAYS:
        unused.add("variable")
    if extra := sorted(keys & unused):
        return f"has `{extra[0]}`, which does not apply to a {ending} file. Remove it"
    if ending in VOLUMES and not keys & {"mask", "atlas"}:
        return "has NIfTI responses, so it needs a `mask` or an `atlas`"
    if "atlas_labels" in keys and "atlas" not in keys:
        return "has `atlas_labels` but no `atlas`"
    if "axes" in keys and "trials" in keys and set(settings["axes"]) != {"trials", "channels"}:
        return (
            "has `trials`, so its `axes` must be trials and channels. For an array with an "
            "`images` axis, give the table as `image_table`"
        )
    by_image = ({"images", "channels"}, {"images", "channels", "repeats"})
    if "axes" in keys and "trials" not in keys and set(settings["axes"]) not in by_image:
        return (
            "lists images and not `trials`, so its `axes` must be images, channels and any repeats"
        )
    return None


def check_keys(settings: dict[str, Any]) -> None:
    """Refuse a subject whose keys do not go together."""
    if conflict := _conflict(settings):
        raise InputError(f"The subject {settings['name']!r} {conflict}.")
