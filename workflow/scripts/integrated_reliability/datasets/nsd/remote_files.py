"""Look inside NSD's large files while they stay on the server."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from integrated_reliability.datasets.nsd.grid import reading
from integrated_reliability.download.ranges import RangeFile
from integrated_reliability.download.remote import RemoteFile


@contextmanager
def open_hdf5(remote: RemoteFile, folder: Path) -> Iterator[tuple[h5py.File, RangeFile]]:
    """Open a remote HDF5 file. What is fetched goes to a nameless file in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as scratch, reading(remote.url):
        source = RangeFile(remote, scratch)
        with h5py.File(source, "r") as file:
            yield file, source


def count_remote_trials(url: str, folder: Path) -> int:
    """Read the number of trials from the header of a session's betas."""
    remote = RemoteFile(url)
    if url.endswith(".mgh"):
        # The header opens with five integers: version, width, height, depth and frames.
        return int.from_bytes(remote.read(16, 20), "big")
    with open_hdf5(remote, folder) as (file, _):
        return len(file["betas"])
