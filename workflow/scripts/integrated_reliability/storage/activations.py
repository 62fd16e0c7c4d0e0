"""The format for one seed's pooled activations: an images x units array per layer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_names

FORMAT_VERSION = 1
# 10,000 images of this many units take 8 GB.
MAX_UNITS = 200_000


def check_units(layer: str, units: int, where: str = "") -> None:
    """Refuse a layer too large to store and fit."""
    if units > MAX_UNITS:
        raise InputError(
            f"The layer {layer!r}{where} has {units:,} units, or {units * 4e-6:,.1f} GB for every "
            f"1,000 images; the limit is {MAX_UNITS:,} units. Pool it on a coarser grid."
        )


def write_activations(
    path: FilePath,
    images: Sequence[str],
    batches: Iterable[Mapping[str, np.ndarray]],
    metadata: Mapping[str, Any],
) -> None:
    """Stream batches to disk. Each maps every layer to (batch, units), in the order of `images`."""
    with container.create(path, "activations", FORMAT_VERSION, metadata) as file:
        container.write_names(file, "images", images)
        written = 0
        for batch in batches:
            if written == 0:
                container.write_names(file, "layer_names", batch)
                stores = {
                    layer: file.create_dataset(
                        f"layers/{position}", (len(images), values.shape[1]), np.float32
                    )
                    for position, (layer, values) in enumerate(batch.items())
                }
            size = len(next(iter(batch.values())))
            for layer, store in stores.items():
                store[written : written + size] = batch[layer]
            written += size
        if written != len(images):
            raise ValueError(f"Got activations for {written} of {len(images)} images.")


def read_layer_names(path: FilePath) -> list[str]:
    """List the stored layers, in the order that they were configured."""
    with container.open_stored(path, "activations", FORMAT_VERSION) as file:
        return container.read_names(file, "layer_names")


def read_metadata(path: FilePath) -> dict[str, Any]:
    """Read what the writer put on record about the network."""
    with container.open_stored(path, "activations", FORMAT_VERSION) as file:
        return container.metadata_of(file)


class SeedActivations(Mapping[str, np.ndarray]):
    """One seed's layers, each read on demand as (images, units) in the order of `images`.

    `paths` holds a file for each stimulus set; together they cover `images`. The attribute
    `images` spells them as the files do.
    """

    def __init__(self, paths: Sequence[FilePath], images: Sequence[str]) -> None:
        self._paths = paths
        self._layers = read_layer_names(paths[0])
        stored: list[str] = []
        for path in paths:
            with container.open_stored(path, "activations", FORMAT_VERSION) as file:
                stored += container.read_names(file, "images")
        self._rows = match_names(images, stored, f"the activations in {paths[0]}")
        self.images = [stored[row] for row in self._rows]

    def __getitem__(self, layer: str) -> np.ndarray:
        if layer not in self._layers:
            raise KeyError(layer)
        parts = []
        for path in self._paths:
            with container.open_stored(path, "activations", FORMAT_VERSION) as file:
                parts.append(file[f"layers/{self._layers.index(layer)}"][()])
        return np.concatenate(parts)[self._rows]

    def __iter__(self) -> Any:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)
