"""Stimuli that were saved as one array, in a .npy, .npz or HDF5 file."""

import functools
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from integrated_reliability.errors import InputError, listing
from integrated_reliability.images.decoding import MAX_PIXELS

_COLOURS = (1, 3, 4)


def _colour_axis(shape: tuple[int, ...], path: Path) -> int | None:
    """Find the colours among one picture's axes. Greyscale needs none."""
    # With other sides, the images could as well be on the last axis, as MATLAB keeps them.
    if len(shape) == 3 and shape[1] == shape[2]:
        return None
    axes = [axis for axis in (0, 2) if len(shape) == 4 and shape[1 + axis] in _COLOURS]
    if len(axes) != 1:
        raise InputError(
            f"The array in {path} has the shape {shape}, which does not tell its images from their "
            "rows and colours. Save it as images x height x width x colours, with 1, 3 or 4 "
            "colours; `array[..., None]` adds that axis to greyscale."
        )
    return axes[0]


def _read_names(arrays: Mapping[str, Any], count: int, path: Path) -> list[str]:
    """Take `names`, or the one list of distinct text. Without any, number the rows from 0."""
    rows = [str(row) for row in range(count)]
    lists = {}
    for key, array in arrays.items():
        if array.size == count == max(array.shape, default=1) and array.dtype.kind in "USOiuf":
            values = np.ravel(array[()]).tolist()
            if all(isinstance(value, str | bytes) or _is_whole(value) for value in values):
                lists[key] = [_as_name(value) for value in values]
    if "names" in arrays:
        if "names" not in lists or len(set(lists["names"])) < count:
            raise InputError(
                f"`names` in {path} must give each of the {count:,} images a name or a whole "
                "number of its own. Correct it."
            )
        return lists["names"]
    distinct = [key for key, names in lists.items() if len(set(names)) == count and names != rows]
    if len(distinct) == 1 and arrays[distinct[0]].dtype.kind in "USO":
        return lists[distinct[0]]
    if distinct:
        raise InputError(
            f"{path} holds {listing(distinct)}, which may or may not name its images. Save the "
            "names that the trials use as `names`; `np.arange(len(images))` gives the rows from 0."
        )
    return rows


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float) and value % 1 == 0


def _as_name(value: str | bytes | float) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else str(int(value))


class ImageArray:
    """The `names` and pictures of the one array of a file that has three or four axes."""

    def __init__(self, arrays: Mapping[str, Any], path: Path) -> None:
        stacks = [
            key for key, each in arrays.items() if each.ndim > 2 and each.dtype.kind in "biuf"
        ]
        if len(stacks) != 1:
            raise InputError(
                f"{path} holds "
                + (f"several arrays of images: {listing(stacks)}" if stacks else "no images")
                + ". Save the stimuli in a file of their own, as one array of "
                "images x height x width x colours."
            )
        self._pixels, self._path = arrays[stacks[0]], path
        self._colour_axis = _colour_axis(self._pixels.shape, path)
        self.names = _read_names(arrays, len(self._pixels), path)
        self._rows = {name: row for row, name in enumerate(self.names)}
        # MATLAB stores the axes in reverse.
        self._is_transposed = "MATLAB_class" in getattr(self._pixels, "attrs", ())
        sides = sorted(self._pixels.shape[1:])[-2:]
        if sides[0] * sides[1] > MAX_PIXELS:
            raise InputError(f"The images in {path} have over {MAX_PIXELS:,} pixels. Shrink them.")

    @functools.cached_property
    def _white(self) -> int | None:
        """One level for all images, so that a dark one stays dark. None if there is no telling."""
        if self._pixels.dtype == np.uint8:
            return 255
        highest, whole = 0.0, True
        for picture in self._pixels:
            if not picture.min() >= 0:
                return None
            highest, whole = max(highest, float(picture.max())), whole and not np.any(picture % 1)
        if highest <= 1:
            return 1
        if highest <= 255 and whole:
            return 255
        return 65535 if self._pixels.dtype == np.uint16 else None

    def picture(self, name: str) -> Image.Image:
        """Give one image, with eight bits for each colour."""
        if self._white is None:
            raise InputError(
                f"The values in {self._path} do not tell what black and white are. Save the images "
                "as they were shown: as uint8 from 0 to 255, or as floats from 0 to 1."
            )
        values = np.asarray(self._pixels[self._rows[name]])
        if values.dtype != np.uint8:
            values = np.rint(values.astype(np.float32) * (255 / self._white)).astype(np.uint8)
        if self._colour_axis is not None:
            values = np.moveaxis(values, self._colour_axis, -1)
            values = values[..., 0] if values.shape[-1] == 1 else values
        return Image.fromarray(values.swapaxes(0, 1) if self._is_transposed else values)


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    keys: list[str] = []
    file.visit(keys.append)
    return {key: file[key] for key in keys if isinstance(file[key], h5py.Dataset)}


@contextmanager
def open_array(path: Path) -> Iterator[ImageArray]:
    """Open a file of arrays. All but an .npz stay on disk."""
    with ExitStack() as files:
        try:
            if h5py.is_hdf5(path):
                arrays = _datasets(files.enter_context(h5py.File(path, "r", locking=False)))
            elif isinstance(loaded := np.load(path, "r", allow_pickle=False), np.ndarray):
                arrays = {"images": loaded}
            else:
                arrays = dict(files.enter_context(loaded))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} cannot be read as an array of images ({error}). Save numbers with "
                "numpy.save or h5py: pickled objects are never loaded."
            ) from error
        yield ImageArray(arrays, path)
