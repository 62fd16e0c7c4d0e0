"""The format for what is computed once of a population's layers: groups of arrays, by key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1
_CONTENT = "layer decompositions"


@contextmanager
def create_decompositions(
    path: FilePath, images: Sequence[str]
) -> Iterator[Callable[[str, Mapping[str, np.ndarray]], None]]:
    """Start a file for these images, and give the function that stores arrays under a key."""
    with container.create(path, _CONTENT, FORMAT_VERSION, {}) as file:
        container.write_names(file, "images", images)
        yield lambda key, arrays: file.create_group(key).update(arrays)


def stored_images(path: FilePath) -> list[str]:
    """Name the images that a file is about."""
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        return container.read_names(file, "images")


def read_stored(path: FilePath | None, key: str) -> dict[str, np.ndarray] | None:
    """Read the arrays under a key, if there is a file and it has them."""
    if path is None:
        return None
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        return {name: array[...] for name, array in file[key].items()} if key in file else None
