"""Responses in a 4-D NIfTI file, within a mask or an atlas."""

import math
from typing import Any

import nibabel as nib
import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.files.atlases import select_channels
from integrated_reliability.datasets.files.formats import BLOCK_VALUES, MAX_VOXELS, reading
from integrated_reliability.datasets.files.matrix import (
    Matrix,
    check_real,
    float_type,
)
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError

# In millimetres. Programs round the same affine differently.
_AFFINE_TOLERANCE = 1e-3


def _load(path: str) -> Any:
    with reading(path, "NIfTI"):
        # Kept open, so that a compressed file is not unpacked from its start for each block.
        image: Any = nib.load(path, mmap=False, keep_file_open=True)
    check_real(path, image.get_data_dtype())
    if math.prod(map(int, image.shape[:3])) > MAX_VOXELS:
        raise InputError(
            f"{path} claims volumes of {image.shape[:3]}, over the limit of {MAX_VOXELS:,} voxels. "
            "Check that its header is not damaged, or crop it to the brain."
        )
    return image


def _on_grid(path: str, series: Any) -> np.ndarray:
    """Read a mask or an atlas as (x, y, z), with 0 for NaN."""
    image = _load(path)
    remedy = "Resample it to the responses' grid, with nearest-neighbour interpolation."
    if image.shape[:3] != series.shape[:3] or math.prod(image.shape[3:]) != 1:
        raise InputError(
            f"{path} has the shape {image.shape}, but the volumes of {series.get_filename()} have "
            f"{series.shape[:3]}. Check that it is one volume of this subject. {remedy}"
        )
    if not np.allclose(image.affine, series.affine, rtol=0, atol=_AFFINE_TOLERANCE):
        raise InputError(
            f"{path} and {series.get_filename()} have different affines, so their voxels are not "
            f"in the same places: {image.affine[:3].round(3).tolist()} and "
            f"{series.affine[:3].round(3).tolist()}. Check that it is this subject's. {remedy}"
        )
    with reading(path, "NIfTI"):
        return np.nan_to_num(image.get_fdata().reshape(series.shape[:3]))


def _read(series: Any, voxels: np.ndarray) -> np.ndarray:
    """Copy the (channels, 3) voxels, a few volumes at a time, into floats (trials, channels)."""
    dtype = float if series.dataobj.inter else float_type(series.get_data_dtype())
    values = np.empty((series.shape[-1], len(voxels)), dtype)
    step = max(1, BLOCK_VALUES // math.prod(series.shape[:3]))
    with reading(series.get_filename(), "NIfTI"):
        for start in progress(range(0, len(values), step), "volumes"):
            block = series.dataobj[..., start : start + step][tuple(voxels.T)]
            values[start : start + step] = block.reshape(len(voxels), -1).T
    return values


def open_volumes(settings: SubjectFiles) -> Matrix:
    """Check a series of volumes against its mask and its atlas."""
    path = settings.responses
    series = _load(path)
    # AFNI puts its volumes on a fifth axis.
    if series.ndim < 4 or math.prod(series.shape[3:-1]) != 1:
        raise InputError(
            f"{path} has the shape {series.shape}. Give a 4-D file with a volume for each trial. "
            "A CIFTI file's name must end as in .dscalar.nii."
        )
    maps: dict[str, np.ndarray] = {
        key: _on_grid(map_path, series) for key, map_path in settings.maps.items()
    }
    inside, regions, notes = select_channels(settings, maps, {})
    voxels = np.argwhere(inside)
    return Matrix(
        rows=series.shape[-1],
        channels=len(voxels),
        read=lambda chosen: _read(series, voxels[chosen]),
        names=[f"{x}_{y}_{z}" for x, y, z in voxels.tolist()],
        regions=regions,
        coordinates=voxels,
        metadata={
            "space": "NIfTI",
            "shape": list(map(int, series.shape[:3])),
            "affine": series.affine.tolist(),
        },
        notes=notes,
    )
