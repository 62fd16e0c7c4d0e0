"""The format for named images of one size, as uint8 (images, height, width, 3)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import h5py
import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


def write_stimuli(
    path: FilePath,
    names: Sequence[str],
    pictures: Iterable[np.ndarray],
    metadata: Mapping[str, Any],
) -> None:
    """Stream pictures, each (height, width, 3), to disk in the order of `names`."""
    with container.create(path, "stimuli", FORMAT_VERSION, metadata) as file:
        container.write_names(file, "images", names)
        for row, (_, picture) in enumerate(zip(names, pictures, strict=True)):
            if row == 0:
                pixels = file.create_dataset("pixels", (len(names), *picture.shape), np.uint8)
            pixels[row] = picture


def holds_stimuli(path: FilePath) -> bool:
    """Whether a file is in this format, and not any other HDF5 file."""
    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return str(file.attrs.get("content")) == "stimuli"
    return False


@contextmanager
def open_stimuli(path: FilePath) -> Iterator[tuple[list[str], h5py.Dataset]]:
    """Yield the names and the pixels (images, height, width, 3), which stay on disk."""
    with container.open_stored(path, "stimuli", FORMAT_VERSION) as file:
        yield container.read_names(file, "images"), file["pixels"]
