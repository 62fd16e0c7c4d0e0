"""Precomputed features: an .npz for each seed, with `image` and an array for each layer."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks.npz import NpzArray, reading
from integrated_reliability.stats.blocks import Rows
from integrated_reliability.storage.activations import (
    images_at_once,
    refuse_non_finite,
    write_activations,
)
from integrated_reliability.storage.atomic import FilePath


def _batches(images: int, units: int) -> list[slice]:
    step = images_at_once(units)
    return [slice(at, at + step) for at in range(0, images, step)]


class FeatureLayer(NpzArray):
    """A layer on disk, whose parts are read as float32 (images, units)."""

    @cached_property
    def _offsets(self) -> np.ndarray:
        """Give each unit's lowest value if float32 would round its changes away, and else 0."""
        lowest = highest = self.as_saved(np.s_[:1, :])[0]
        for rows in _batches(*self.shape):
            values = self.as_saved((rows, slice(None)))
            lowest = np.minimum(lowest, values.min(axis=0))
            highest = np.maximum(highest, values.max(axis=0))
        spread = highest.astype(np.float64) - lowest
        # float32 has seven digits, so an offset of 1,000 ranges leaves four for the changes.
        return np.where((spread > 0) & (np.abs(lowest) > 1000 * spread), lowest, 0)

    def __getitem__(self, index: tuple[Rows, slice]) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.as_saved(index)
            if not np.can_cast(values.dtype, np.float32):
                values -= self._offsets[index[1]]
            return values.astype(np.float32, copy=False)


class FeatureFile(NamedTuple):
    """One seed's features: the names of its `images`, and each of its `layers` on demand."""

    path: FilePath
    images: list[str]
    layers: dict[str, FeatureLayer]

    @property
    def units(self) -> dict[str, int]:
        """The units of each layer."""
        return {name: layer.shape[1] for name, layer in self.layers.items()}

    def read(self, layer: str) -> FeatureLayer:
        """Open a layer, for as long as the file is open. Further axes are flattened."""
        return self.layers[layer]

    def batches(self) -> Iterator[dict[str, np.ndarray]]:
        """Yield (batch, units) for each layer, refusing values that are damaged or not finite."""
        for layer in self.layers.values():
            layer.verify()
        for rows in _batches(len(self.images), sum(self.units.values())):
            batch = {name: layer[rows, :] for name, layer in self.layers.items()}
            refuse_non_finite(batch, self.images[rows], f"Compute {self.path} again.")
            yield batch


def _names(values: np.ndarray, path: FilePath) -> list[str]:
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        values = values.astype(np.int64)
    if values.ndim != 1 or values.size == 0 or values.dtype.kind not in "USiu":
        raise InputError(f"`image` in {path} must list file names or whole numbers.")
    names = [name.decode() if isinstance(name, bytes) else str(name) for name in values]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path} has several rows for {listing(repeated)}. "
            "Give each image one row, not one for each trial."
        )
    return names


@contextmanager
def open_features(path: FilePath, layers: Sequence[str] | None) -> Iterator[FeatureFile]:
    """Open a seed's features, for these layers or all."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file. Save it with numpy.savez.")
    with np.load(path, allow_pickle=False) as arrays, ExitStack() as files:
        stored, opened = [key for key in arrays if key != "image"], {}
        if "image" not in arrays or not stored:
            raise InputError(
                f"{path} has no array `image`, which names the image of each row, or no images x "
                f"units array for a layer. It has {listing(arrays)}."
            )
        with reading(NpzArray(arrays.zip, "image", files).where):
            values = np.atleast_1d(np.asarray(arrays["image"]).squeeze())
        images = _names(values, path)
        for name in layers or stored:
            if name not in stored:
                raise InputError(f"{path} has no layer {name!r}. {suggestion(name, stored)}")
            layer = opened[name] = FeatureLayer(arrays.zip, name, files)
            is_matrix = len(layer.axes) > 1 and layer.shape[0] == len(images) and layer.shape[1]
            if not is_matrix or layer.dtype.kind not in "fiub":
                raise InputError(
                    f"{layer.where} holds {layer.dtype} of shape {layer.axes}. Save real numbers, "
                    f"as {len(images):,} images x units, or leave the array out with `layers`."
                )
        yield FeatureFile(path, images, opened)


def import_features(path: FilePath, output: FilePath, settings: Mapping[str, Any]) -> None:
    """Store a seed's features as its activations."""
    with open_features(path, settings["layers"]) as file:
        about = {
            "layers": list(file.layers),
            "units": file.units,
            "preprocess": None,
            "pooling": None,
        }
        write_activations(output, file.images, file.batches(), {**settings, **about})
