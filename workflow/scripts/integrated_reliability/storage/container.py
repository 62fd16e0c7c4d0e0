"""HDF5 files that say what they hold, in which format version, and what wrote them."""

import json
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import h5py

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath, atomic_path
from integrated_reliability.version import __version__

_LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "h5py",
    "nibabel",
    "PIL",
    "torch",
    "torchvision",
    "timm",
    "transformers",
)


def software_versions() -> dict[str, str]:
    """List the versions of Python, this package and the numerical libraries in use."""
    loaded = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    return {
        "python": platform.python_version(),
        "integrated-reliability": __version__,
        **loaded,
    }


@contextmanager
def create(
    path: FilePath, content: str, version: int, metadata: Mapping[str, Any]
) -> Iterator[h5py.File]:
    """Write a stored file atomically. `metadata` is anything that JSON can hold."""
    # No locks: a file has one writer and is never changed, and many cluster disks lack them.
    with atomic_path(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs["content"] = content
        file.attrs["format_version"] = version
        file.attrs["metadata"] = json.dumps(dict(metadata), sort_keys=True)
        yield file
        file.attrs["software"] = json.dumps(software_versions())


@contextmanager
def open_stored(path: FilePath, content: str, version: int) -> Iterator[h5py.File]:
    """Open a stored file, refusing other content and formats newer than `version`."""
    try:
        # No stored array is compressed, so a cache of chunks would only copy them once more.
        file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read as stored {content} ({error}). Delete it and run again."
        ) from error
    with file:
        if file.attrs.get("content") != content:
            raise InputError(f"{path} does not hold {content}. Delete it and run again.")
        if file.attrs["format_version"] > version:
            raise InputError(
                f"{path} has format version {file.attrs['format_version']}, and this release reads "
                f"up to {version}. Upgrade integrated-reliability."
            )
        yield file


def metadata_of(file: h5py.File) -> dict[str, Any]:
    """Read what was passed to `create` as metadata."""
    return dict(json.loads(file.attrs["metadata"]))


def write_names(group: h5py.Group, key: str, names: Iterable[str]) -> None:
    """Store a list of strings."""
    group.create_dataset(key, data=[str(name) for name in names], dtype=h5py.string_dtype())


def read_names(group: h5py.Group, key: str) -> list[str]:
    """Read a list of strings."""
    return [name.decode() for name in group[key][()]]
