"""Responses in a 4-D NIfTI file, within a mask or an atlas."""

import math
from typing import Any

import nibabel as nib
import numpy as np

from integrated_reliability.datasets.files.limits import BLOCK_VALUES
from integrated_reliability.datasets.files.matrix import Matrix, check_real, count_mismatch
from integrated_reliability.datasets.files.reading import reading
from integrated_reliability.datasets.files.tables import one_spelling, read_columns
from integrated_reliability.datasets.files.trials import Trials
from integrated_reliability.errors import InputError, listing
from integrated_reliability.pipeline.jobs import progress

# In millimetres. Programs round the same affine differently.
_AFFINE_TOLERANCE = 1e-3


def _load(path: str) -> Any:
    with reading(path, "NIfTI"):
        # Kept open, so that a compressed file is not unpacked from its start for each block.
        image: Any = nib.load(path, mmap=False, keep_file_open=True)
    check_real(path, image.get_data_dtype())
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


def _mask(path: str, series: Any) -> np.ndarray:
    volume = _on_grid(path, series)
    # Stored as scaled integers, zero can come back as nearly zero.
    inside = np.abs(volume) > 1e-3
    if len(levels := np.unique(volume[inside])) > 1:
        raise InputError(
            f"The mask {path} has several values besides 0: {listing(levels.round(3))}. Threshold "
            "it, or give it as `atlas` if they label regions."
        )
    return inside


def _atlas(settings: dict[str, Any], series: Any) -> tuple[np.ndarray, dict[int, str]]:
    """Give each voxel's number (x, y, z), and the names of the numbers that are regions."""
    volume = _on_grid(settings["atlas"], series)
    if not np.allclose(volume, volume.round(), rtol=0, atol=0.02):
        raise InputError(
            f"The atlas {settings['atlas']} holds fractions. Give one of whole numbers, resampled "
            "with nearest-neighbour interpolation if need be."
        )
    numbers = volume.round().astype(int)
    names = {number: str(number) for number in np.unique(numbers).tolist()}
    if "atlas_labels" in settings:
        table = read_columns(settings["atlas_labels"], ["index", "name"])
        with reading(table.path, "a table with whole numbers under `index`"):
            listed = map(int, table.distinct("index"))
            names = dict(zip(listed, one_spelling(table.filled("name")), strict=True))
    return numbers, {number: name for number, name in names.items() if number > 0}


def _read(series: Any, voxels: np.ndarray) -> np.ndarray:
    """Copy the (channels, 3) voxels, a few volumes at a time, into float32 (trials, channels)."""
    values = np.empty((series.shape[-1], len(voxels)), np.float32)
    step = max(1, BLOCK_VALUES // math.prod(series.shape[:3]))
    with reading(series.get_filename(), "NIfTI"):
        for start in progress(range(0, len(values), step), "volumes"):
            block = series.dataobj[..., start : start + step][tuple(voxels.T)]
            values[start : start + step] = block.reshape(len(voxels), -1).T
    return values


def open_volumes(settings: dict[str, Any], trials: Trials) -> Matrix:
    """Check a series of volumes against its table, its mask and its atlas."""
    path = settings["responses"]
    series = _load(path)
    # AFNI puts its volumes on a fifth axis.
    if series.ndim < 4 or math.prod(series.shape[3:-1]) != 1:
        raise InputError(
            f"{path} has the shape {series.shape}. Give a 4-D file with a volume for each trial."
        )
    if series.shape[-1] != len(trials):
        raise InputError(count_mismatch(settings, trials, series.shape[-1]))
    inside = _mask(settings["mask"], series) if "mask" in settings else True
    regions = None
    if "atlas" in settings:
        numbers, names = _atlas(settings, series)
        inside = inside & np.isin(numbers, list(names))
        regions = [names[number] for number in numbers[inside].tolist()]
    voxels = np.argwhere(inside)
    if len(voxels) == 0:
        given = [settings[key] for key in ("mask", "atlas", "atlas_labels") if key in settings]
        raise InputError(f"No voxel of {path} is selected by {' and '.join(given)}. Check them.")
    return Matrix(
        channels=len(voxels),
        read=lambda chosen: _read(series, voxels[chosen]),
        names=[f"{x}_{y}_{z}" for x, y, z in voxels.tolist()],
        regions=regions,
        coordinates=voxels,
        metadata={"shape": list(map(int, series.shape[:3])), "affine": series.affine.tolist()},
    )
