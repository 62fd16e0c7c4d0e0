"""The stored form of one session: the regions' voxels, in the units of NSD's own file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from integrated_reliability.datasets.normalise import zscore
from integrated_reliability.datasets.nsd.betas import read_betas
from integrated_reliability.datasets.nsd.selection import select
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1
_CONTENT = "NSD session"


def extract_session(betas: Sequence[str], output: str, settings: Mapping[str, Any]) -> None:
    """Store the regions' part of one session of a local copy."""
    selection = select(**settings["selection"])
    values = read_betas([Path(path) for path in betas], selection)
    write_session(output, values, selection.coordinates, {"inputs": settings["inputs"]})


def write_session(
    path: FilePath, values: np.ndarray, coordinates: np.ndarray, metadata: Mapping[str, Any]
) -> None:
    """Store values (channels, trials) with their coordinates (channels, 2 or 3)."""
    with container.create(path, _CONTENT, FORMAT_VERSION, metadata) as file:
        file["values"] = values
        file["coordinates"] = coordinates.astype(np.int32)


def read_session(path: FilePath, channels: slice = slice(None)) -> np.ndarray:
    """Read stored values as (channels, trials)."""
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        return np.asarray(file["values"][channels])


def describe_session(path: FilePath) -> tuple[np.ndarray, int, dict[str, Any]]:
    """Read a stored session's coordinates, number of trials and metadata."""
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        return file["coordinates"][()], file["values"].shape[1], container.metadata_of(file)


def trials_per_session(paths: Sequence[str], coordinates: np.ndarray) -> int:
    """Count the trials, refusing sessions that differ in them or hold other voxels."""
    expected = describe_session(paths[0])[1]
    for number, path in enumerate(paths, start=1):
        stored, trials, _ = describe_session(path)
        if not np.array_equal(stored, coordinates):
            raise InputError(
                f"{path} holds other voxels than the regions. Delete it and run again."
            )
        if trials != expected:
            raise InputError(
                f"Session {number} ({path}) has {trials} trials and session 1 has {expected}, so "
                "trials cannot be matched to images. NSD's sessions are equally long: fetch the "
                "betas again."
            )
    return expected


def zscored(values: np.ndarray) -> np.ndarray:
    """Z-score each row of (channels, trials); a constant or incomplete row becomes NaN."""
    scores = values.astype(np.float32)
    zscore(scores.T)
    scores[~np.isfinite(scores).all(axis=1)] = np.nan
    return scores
