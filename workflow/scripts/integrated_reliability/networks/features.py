"""Precomputed features: an .npz for each seed, with `image` and an array for each layer."""

import hashlib
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks.limits import check_units
from integrated_reliability.storage.activations import write_activations
from integrated_reliability.storage.atomic import FilePath


class FeatureFile:
    """One seed's features: its `images`, the names of its `layers`, and each layer on demand."""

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

    def _array(self, key: str) -> np.ndarray:
        try:
            return np.asarray(self._arrays[key])
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{key!r} in {self._path} cannot be read ({error}). Save numbers, and names as "
                "np.array(names, dtype=str): pickled objects are never loaded."
            ) from error

    def _read_names(self) -> list[str]:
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
        rows = len(self.images)
        if values.ndim < 2 or len(values) != rows or not values.size:
            raise InputError(
                f"{layer!r} in {self._path} has the shape {values.shape}, but `image` names "
                f"{rows:,} images. Save images x units, or leave the array out with `layers`."
            )
        if values.dtype.kind not in "fiub":
            raise InputError(f"{layer!r} in {self._path} holds {values.dtype}. Save real numbers.")
        check_units(layer, values[0].size)
        with np.errstate(over="ignore"):
            values = values.reshape(rows, -1).astype(np.float32, copy=False)
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise InputError(
                f"{layer!r} in {self._path} is NaN or infinite for "
                f"{listing(np.array(self.images)[~finite])}. Compute those features again."
            )
        return values

    def digest(self, values: np.ndarray) -> str:
        """Hash a layer's (images, units), whatever the order of its rows."""
        return hashlib.sha256(values[np.argsort(self.images)].tobytes()).hexdigest()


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
        digests = "".join(file.digest(layers[layer]) for layer in sorted(layers))
        metadata = {
            **settings,
            "layers": file.layers,
            "units": {layer: values.shape[1] for layer, values in layers.items()},
            # The features are all that is known of the weights.
            "weights_sha256": hashlib.sha256(digests.encode()).hexdigest(),
            "preprocess": None,
            "pooling": None,
        }
        write_activations(output, file.images, [layers], metadata)
