"""Read the regions' voxels of one session, and store them in the units of NSD's own file."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import h5py
import nibabel
import numpy as np

from integrated_reliability.datasets.normalise import zscore
from integrated_reliability.datasets.nsd.voxels import Grid, Selection, open_hdf5, reading, select
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container

FORMAT_VERSION = 1
# Values of a NIfTI or MGH file that are held at once: 64 MB as float32.
_SLAB_VALUES = 1 << 24
# A stored session has `values` (channels, trials), and the channels' `coordinates`.
open_session = partial(container.open_stored, content="NSD session", version=FORMAT_VERSION)


def write_session(path: str, values: np.ndarray, selection: Selection, inputs: object) -> None:
    """Store values (channels, trials). `inputs` identifies the files that they come from."""
    with container.create(path, "NSD session", FORMAT_VERSION, {"inputs": inputs}) as file:
        file["values"] = values
        file["coordinates"] = selection.coordinates.astype(np.int32)


def extract_session(output: str, settings: Mapping[str, Any]) -> None:
    """Store the regions' part of one session of a local copy."""
    selection = select(settings["where"])
    paths = [os.path.join(settings["where"]["folder"], key) for key in settings["betas"]]
    write_session(output, read_betas(paths, selection), selection, settings["stamps"])


def zscored(values: np.ndarray) -> np.ndarray:
    """Z-score each row of (channels, trials); a constant or incomplete row becomes NaN."""
    scores = values.astype(np.float32)
    zscore(scores.T)
    scores[~np.isfinite(scores).all(axis=1)] = np.nan
    return scores


def count_trials(path: str) -> int:
    """Read the number of trials from a file's header."""
    if path.endswith(".hdf5"):
        with open_hdf5(path) as file:
            return len(file["betas"])
    with reading(path):
        image: Any = nibabel.load(path)
        return int(image.shape[3])


def require_volume(selection: Selection, grid: Grid, dtype: np.dtype, name: str) -> None:
    """Refuse a volume of betas that does not fit the regions, or is not in NSD's units."""
    selection.grid.require(grid, name)
    if (dtype.kind, dtype.itemsize) != ("i", 2):
        raise InputError(
            f"{name} holds {dtype.name} where NSD's volumes hold int16, so its scale is unknown. "
            "Use NSD's original file."
        )


def read_betas(paths: Sequence[str], selection: Selection) -> np.ndarray:
    """Read (channels, trials) from an HDF5 or NIfTI volume, or an MGH file for each hemisphere."""
    if paths[0].endswith(".hdf5"):
        with open_hdf5(paths[0]) as file:
            return _read_hdf5(file["betas"], selection, paths[0])
    with reading(" or ".join(paths)):
        if len(paths) == 1:
            # Kept open, or every slab would unzip the file from its start.
            image: Any = nibabel.load(paths[0], keep_file_open=True)
            grid = Grid(image.shape[:3], image.affine.tolist())
            require_volume(selection, grid, image.dataobj[..., 0].dtype, paths[0])
            return _voxels_of(image, tuple(selection.coordinates.T)).astype(np.int16)
        halves, (sides, vertices) = [], selection.coordinates.T
        for side, path in enumerate(paths):
            image = nibabel.load(path)
            Grid((selection.grid.shape[1], 1, 1)).require(Grid(image.shape[:3]), path)
            halves.append(_voxels_of(image, (vertices[sides == side], 0, 0)))
        return np.concatenate(halves, dtype=np.float32)


def _read_hdf5(betas: h5py.Dataset, selection: Selection, path: str) -> np.ndarray:
    """Read (trials, Z, Y, X). A chunk is one voxel's trials, so only each slice's box is read."""
    require_volume(selection, Grid(betas.shape[:0:-1]), betas.dtype, path)
    values = np.empty((len(selection.coordinates), len(betas)), np.int16)
    for z in np.unique(selection.coordinates[:, 2]):
        in_slice = selection.coordinates[:, 2] == z
        x, y, _ = selection.coordinates[in_slice].T
        box = betas[:, z, y.min() : y.max() + 1, x.min() : x.max() + 1]
        values[in_slice] = box[:, y - y.min(), x - x.min()].T
    return values


def _voxels_of(image: Any, where: tuple) -> np.ndarray:
    """Index the space of an (X, Y, Z, trials) image, reading a few trials at a time."""
    step = max(_SLAB_VALUES // int(np.prod(image.shape[:3])), 1)
    starts = range(0, image.shape[3], step)
    return np.hstack([image.dataobj[..., start : start + step][where] for start in starts])
