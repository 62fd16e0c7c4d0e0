"""Read the regions' voxels of one session, and store them in the units of NSD's own file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import nibabel
import numpy as np

from integrated_reliability.datasets.normalise import zscore
from integrated_reliability.datasets.nsd.release import SubjectRegions
from integrated_reliability.datasets.nsd.voxels import Grid, Selection, reading, select
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1
_CONTENT = "NSD session"
# Values of a NIfTI or MGH file that are held at once: 64 MB as float32.
_SLAB_VALUES = 1 << 24


def extract_session(
    betas: Sequence[str], output: str, *, where: SubjectRegions, stamps: Mapping[str, str]
) -> None:
    """Store the regions' part of one session of a local copy; `stamps` identify its files."""
    selection = select(where)
    values = read_betas([Path(path) for path in betas], selection)
    write_session(output, values, selection.coordinates, {"inputs": stamps})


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


def read_betas(paths: Sequence[Path], selection: Selection) -> np.ndarray:
    """Read one HDF5 or NIfTI volume, or an MGH surface for each hemisphere."""
    if len(paths) == 1:
        with reading(paths[0]):
            read = _read_hdf5 if paths[0].suffix == ".hdf5" else _read_nifti
            return read(paths[0], selection)
    halves = []
    for side, path in enumerate(paths):
        with reading(path):
            image: Any = nibabel.load(path)
            Grid((selection.grid.shape[1], 1, 1)).require(Grid(_spatial_shape(image)), path)
            vertices = selection.coordinates[selection.coordinates[:, 0] == side, 1]
            halves.append(_voxels_of(image, (vertices, 0, 0)).astype(np.float32))
    if halves[0].shape[1] != halves[1].shape[1]:
        raise InputError(f"{paths[0]} and {paths[1]} differ in their trials. Fetch both again.")
    return np.concatenate(halves)


def count_trials(path: Path) -> int:
    """Read the number of trials from a file's header."""
    with reading(path):
        if path.suffix == ".hdf5":
            with h5py.File(path, "r", locking=False) as file:
                return len(file["betas"])
        image: Any = nibabel.load(path)
        return int(image.shape[3])


def checked_volume(file: h5py.File, selection: Selection, name: FilePath) -> h5py.Dataset:
    """Give the betas of an HDF5 file, (trials, Z, Y, X), if they fit the regions."""
    betas = file["betas"]
    selection.grid.require(Grid(betas.shape[:0:-1]), name)
    _require_integers(betas.dtype, name)
    return betas


def _read_hdf5(path: Path, selection: Selection) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        betas = checked_volume(file, selection, path)
        values = np.empty((len(selection.coordinates), len(betas)), np.int16)
        # A chunk is one voxel's trials, so only the box around each slice's voxels is read.
        for z in np.unique(selection.coordinates[:, 2]):
            in_slice = selection.coordinates[:, 2] == z
            x, y, _ = selection.coordinates[in_slice].T
            box = betas[:, z, y.min() : y.max() + 1, x.min() : x.max() + 1]
            values[in_slice] = box[:, y - y.min(), x - x.min()].T
    return values


def _read_nifti(path: Path, selection: Selection) -> np.ndarray:
    # Kept open, or every slab would unzip the file from its start.
    image: Any = nibabel.load(path, keep_file_open=True)
    selection.grid.require(Grid(_spatial_shape(image), image.affine.tolist()), path)
    values = _voxels_of(image, tuple(selection.coordinates.T))
    _require_integers(values.dtype, path)
    return values.astype(np.int16)


def _voxels_of(image: Any, where: tuple) -> np.ndarray:
    """Index the space of an (X, Y, Z, trials) image, reading a few trials at a time."""
    step = max(_SLAB_VALUES // int(np.prod(image.shape[:3])), 1)
    starts = range(0, image.shape[3], step)
    return np.hstack([image.dataobj[..., start : start + step][where] for start in starts])


def _spatial_shape(image: Any) -> tuple[int, ...]:
    return tuple(map(int, image.shape[:3]))


def _require_integers(dtype: np.dtype, name: FilePath) -> None:
    if (dtype.kind, dtype.itemsize) != ("i", 2):
        raise InputError(
            f"{name} holds {dtype.name} where NSD's volumes hold int16, so its scale is unknown. "
            "Use NSD's original file."
        )
