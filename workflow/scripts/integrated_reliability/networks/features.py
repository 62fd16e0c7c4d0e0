"""Precomputed features: an .npz for each seed, with `image` and an array for each layer."""

import math
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib import format as npy

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.storage.activations import check_units, write_activations
from integrated_reliability.storage.atomic import FilePath


def _as_float32(values: np.ndarray) -> np.ndarray:
    """Convert (images, units), first dropping any offset that would round away a unit's changes."""
    # float32 has seven digits, so an offset of 1,000 ranges leaves four for the changes.
    if not np.can_cast(values.dtype, np.float32):
        lowest, highest = values.min(axis=0), values.max(axis=0)
        spread = highest.astype(np.float64) - lowest
        if np.any(far := (spread > 0) & (np.abs(lowest) > 1000 * spread)):
            values = values - np.where(far, lowest, 0)
    return values.astype(np.float32, copy=False)


class FeatureFile:
    """One seed's features: its `images`, its `layers`, their `units`, and each layer on demand."""

    def __init__(self, path: FilePath, arrays: Any, layers: Sequence[str] | None) -> None:
        self._path, self._arrays = path, arrays
        if "image" not in arrays:
            raise InputError(
                f"{path} has no array `image`, which names the image of each row. "
                f"It has {listing(arrays)}."
            )
        self.images = self._read_names()
        stored = [key for key in arrays if key != "image"]
        if not stored:
            raise InputError(f"{path} holds no layer. Add an images x units array for each.")
        self.layers = list(layers or stored)
        for layer in self.layers:
            if layer not in stored:
                raise InputError(f"{path} has no layer {layer!r}. {suggestion(layer, stored)}")
        self.units = {layer: self._count_units(layer) for layer in self.layers}

    def _shape(self, key: str) -> tuple[int, ...]:
        """Read an array's header, and none of its values."""
        archive = self._arrays.zip
        member = archive.getinfo(key if key in archive.namelist() else f"{key}.npy")
        with self._reading(key), archive.open(member) as file:
            first = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
                file
            )
        if len(shape) > 1 and key != "image":
            check_units(key, math.prod(shape[1:]), f" in {self._path}")
        if not dtype.hasobject and math.prod(shape) * dtype.itemsize > member.file_size:
            raise InputError(f"{key!r} in {self._path} is cut short. Save the file again.")
        return tuple(shape)

    def _count_units(self, layer: str) -> int:
        shape, rows = self._shape(layer), len(self.images)
        if len(shape) < 2 or shape[0] != rows or 0 in shape:
            raise InputError(
                f"{layer!r} in {self._path} has the shape {shape}, but `image` names "
                f"{rows:,} images. Save images x units, or leave the array out with `layers`."
            )
        return math.prod(shape[1:])

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{key!r} in {self._path} cannot be read ({error}). Save numbers, and names as "
                "np.array(names, dtype=str): pickled objects are never loaded."
            ) from error

    def _array(self, key: str) -> np.ndarray:
        with self._reading(key):
            return np.asarray(self._arrays[key])

    def _read_names(self) -> list[str]:
        self._shape("image")
        values = np.atleast_1d(self._array("image").squeeze())
        if values.dtype.kind == "f" and np.all(values % 1 == 0):
            values = values.astype(np.int64)
        if values.ndim != 1 or values.size == 0 or values.dtype.kind not in "USiu":
            raise InputError(f"`image` in {self._path} must list file names or whole numbers.")
        names = [name.decode() if isinstance(name, bytes) else str(name) for name in values]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{self._path} has several rows for {listing(repeated)}. "
                "Give each image one row, not one for each trial."
            )
        return names

    def read(self, layer: str) -> np.ndarray:
        """Give float32 (images, units). Further axes are flattened."""
        values = self._array(layer)
        if values.dtype.kind not in "fiub":
            raise InputError(f"{layer!r} in {self._path} holds {values.dtype}. Save real numbers.")
        with np.errstate(over="ignore", invalid="ignore"):
            values = _as_float32(values.reshape(len(values), -1))
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise InputError(
                f"{layer!r} in {self._path} is NaN or infinite for "
                f"{listing(np.array(self.images)[~finite])}. Compute those features again."
            )
        return values


@contextmanager
def open_features(path: FilePath, layers: Sequence[str] | None) -> Iterator[FeatureFile]:
    """Open a seed's features, for these layers or all."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file. Save it with numpy.savez.")
    with np.load(path, allow_pickle=False) as arrays:
        yield FeatureFile(path, arrays, layers)


def import_features(path: FilePath, output: FilePath, settings: Mapping[str, Any]) -> None:
    """Store a seed's features as its activations."""
    with open_features(path, settings["layers"]) as file:
        layers = {layer: file.read(layer) for layer in file.layers}
        metadata = {
            **settings,
            "layers": file.layers,
            "units": file.units,
            "preprocess": None,
            "pooling": None,
        }
        write_activations(output, file.images, [layers], metadata)
