"""The format for one seed's pooled activations: an images x units array per layer."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError, listing
from integrated_reliability.stats.blocks import BLOCK_UNITS, LazyMatrix, Rows, SelectedRows
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_stimuli

_TILE_IMAGES = 64
# Stored rows read at once, of which a subject may have seen only a few.
_RUN = 4096
FORMAT_VERSION = 1
# 256 channels of 64 x 64. A thousand images of this many units take 4.2 GB.
MAX_UNITS = 2**20
_BATCH_VALUES = 2**25


def check_units(layer: str, units: int, where: str = "") -> None:
    """Refuse a layer too large to store and fit."""
    if units > MAX_UNITS:
        raise InputError(
            f"The layer {layer!r}{where} has {units:,} units, or {units * 4e-6:,.1f} GB for every "
            f"1,000 images; the limit is {MAX_UNITS:,} units. Pool it on a coarser grid."
        )


def refuse_non_finite(layers: Mapping[str, np.ndarray], images: Sequence[str], remedy: str) -> None:
    """Stop at a NaN or an infinity among (images, units), which would spread through every fit."""
    for layer, values in layers.items():
        if not (finite := np.isfinite(values).all(axis=1)).all():
            image = f"the image {images[int(finite.argmin())]!r}"
            raise InputError(f"The layer {layer!r} is NaN or infinite for {image}. {remedy}")


def images_at_once(units: int) -> int:
    """Size a batch of images that have this many units in all layers together."""
    return min(max(_BATCH_VALUES // units, 1), _TILE_IMAGES)


def check_space(path: FilePath, values: int) -> None:
    """Refuse activations of this many values if the disk of `path`, made or not, lacks room."""
    folder = next(folder for folder in Path(path).absolute().parents if folder.exists())
    needed, free = 4e-6 * values, 1e-6 * shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"The activations need {needed:,.1f} MB, but {folder} has {free:,.1f} MB free. Record "
            "fewer `layers` or seeds, set a coarser `pooling.grid`, or free some space."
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
                check_space(path, len(images) * sum(each.shape[1] for each in batch.values()))
                container.write_names(file, "layer_names", batch)
                stores = {
                    layer: file.create_dataset(
                        f"layers/{position}",
                        (len(images), values.shape[1]),
                        np.float32,
                        chunks=_chunks(*values.shape),
                    )
                    for position, (layer, values) in enumerate(batch.items())
                }
            size = len(next(iter(batch.values())))
            for layer, store in stores.items():
                store[written : written + size] = batch[layer]
            written += size
        if written != len(images):
            raise ValueError(f"Got activations for {written} of {len(images)} images.")


def _chunks(batch: int, units: int) -> tuple[int, int] | None:
    """Tile a wide layer, so that both a batch of images and a block of units are whole tiles."""
    return (min(batch, _TILE_IMAGES), BLOCK_UNITS) if units > BLOCK_UNITS else None


def read_layer_names(path: FilePath) -> list[str]:
    """List the stored layers, in the order that they were configured."""
    with container.open_stored(path, "activations", FORMAT_VERSION) as file:
        return container.read_names(file, "layer_names")


def read_widths(path: FilePath) -> tuple[int, ...]:
    """Count each stored layer's units."""
    with container.open_stored(path, "activations", FORMAT_VERSION) as file:
        return tuple(layer.shape[1] for layer in file["layers"].values())


def read_metadata(path: FilePath) -> dict[str, Any]:
    """Read what the writer put on record about the network."""
    with container.open_stored(path, "activations", FORMAT_VERSION) as file:
        return container.metadata_of(file)


class _StoredLayer:
    """One layer of several files, as one matrix with their rows in turn."""

    def __init__(self, paths: Sequence[FilePath], sizes: Sequence[int], key: str) -> None:
        self._paths, self._starts, self._key = paths, np.cumsum([0, *sizes]), key
        with container.open_stored(paths[0], "activations", FORMAT_VERSION) as file:
            self.shape = (sum(sizes), file[key].shape[1])

    def __getitem__(self, index: tuple[Rows, slice]) -> np.ndarray:
        rows, columns = np.arange(self.shape[0])[index[0]], index[1]
        values = np.empty((len(rows), len(range(self.shape[1])[columns])), np.float32)
        for path, first, end in zip(self._paths, self._starts, self._starts[1:], strict=False):
            with container.open_stored(path, "activations", FORMAT_VERSION) as file:
                for start in range(first, end, _RUN):
                    wanted = np.flatnonzero((rows >= start) & (rows < min(start + _RUN, end)))
                    if wanted.size:
                        own = rows[wanted] - first
                        run = file[self._key][own.min() : own.max() + 1, columns]
                        if len(wanted) == len(rows):
                            return run.take(own - own.min(), axis=0, out=values, mode="clip")
                        values[wanted] = run[own - own.min()]
        return values


class _RowMeans:
    """The means of some sets of a matrix's rows."""

    def __init__(self, values: LazyMatrix, sets: Sequence[list[int]]) -> None:
        self._values, self._sets, self.shape = values, sets, (len(sets), values.shape[1])

    def __getitem__(self, index: tuple[Rows, slice]) -> np.ndarray:
        sets = [self._sets[at] for at in np.arange(len(self._sets))[index[0]]]
        sizes = np.array(list(map(len, sets)))
        values = self._values[np.concatenate(sets), index[1]]
        sums = np.add.reduceat(values, np.cumsum(sizes) - sizes, dtype=np.float64)
        return (sums / sizes[:, None]).astype(np.float32)


def by_stimulus(values: LazyMatrix, rows: Sequence[list[int]]) -> LazyMatrix:
    """Give each stimulus the mean of its images' `rows`, which `match_stimuli` lists."""
    if all(len(own) == 1 for own in rows):
        return SelectedRows(values, np.array(rows, int).ravel())
    return _RowMeans(values, rows)


class SeedActivations(Mapping[str, np.ndarray]):
    """One seed's layers, each read on demand as (images, units) in the order of `images`.

    `paths` holds a file for each stimulus set; together they cover `images`. The attribute
    `images` spells them as the files do, and `descriptions` says what each layer's units are, if
    the files do. A folder among `images` gets the mean of its images.
    """

    def __init__(self, paths: Sequence[FilePath], images: Sequence[str]) -> None:
        self._paths = paths
        self._layers = read_layer_names(paths[0])
        self.descriptions: dict[str, str] = read_metadata(paths[0]).get("descriptions", {})
        self._sizes: list[int] = []
        stored: list[str] = []
        unreadable: list[str] = []
        for path in paths:
            with container.open_stored(path, "activations", FORMAT_VERSION) as file:
                stored += container.read_names(file, "images")
                self._sizes.append(len(file["images"]))
                unreadable += container.metadata_of(file).get("left_out", [])
        names = [*stored, *unreadable]
        self.images, self._rows = match_stimuli(images, names, f"the activations in {paths[0]}")
        # A folder's mean must not go without one of its images.
        if lost := [names[row] for rows in self._rows for row in rows if row >= len(stored)]:
            raise InputError(
                f"The trials show {listing(lost)}, which could not be read. Save each again as an "
                "ordinary, still PNG or JPEG."
            )

    def lazy(self, layer: str) -> LazyMatrix:
        """Open a layer, to read parts of it as `[rows, units]`."""
        if layer not in self._layers:
            raise KeyError(layer)
        stored = _StoredLayer(self._paths, self._sizes, f"layers/{self._layers.index(layer)}")
        return by_stimulus(stored, self._rows)

    def __getitem__(self, layer: str) -> np.ndarray:
        return self.lazy(layer)[:, :]

    def __iter__(self) -> Any:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)
