"""Fetch the regions' part of one session from a server."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from integrated_reliability.datasets.nsd.betas import checked_volume, read_betas
from integrated_reliability.datasets.nsd.remote_files import open_hdf5
from integrated_reliability.datasets.nsd.selection import Selection, select
from integrated_reliability.datasets.nsd.sessions import (
    describe_session,
    read_session,
    write_session,
)
from integrated_reliability.download.files import download_file
from integrated_reliability.download.partial import sole_writer
from integrated_reliability.download.remote import RemoteFile


def download_session(output: str, settings: Mapping[str, Any]) -> None:
    """Store the regions' voxels of the betas at `settings["urls"]`."""
    final, urls = Path(output), settings["urls"]
    with sole_writer(final):
        if final.exists():
            return
        selection = select(**settings["selection"])
        whole = [final.with_name(f".{url.rpartition('/')[2]}") for url in urls]
        values = _from_other_regions(final, selection)
        if values is None and len(urls) == 1:
            values = _by_range(urls[0], selection, final.parent)
        try:
            if values is None:
                for url, path in zip(urls, whole, strict=True):
                    download_file(url, path)
                values = read_betas(whole, selection)
            write_session(final, values, selection.coordinates, {"inputs": urls})
        finally:
            if all(path.exists() for path in whole):
                for path in whole:
                    path.unlink()


def _by_range(url: str, selection: Selection, folder: Path) -> np.ndarray | None:
    """Read (channels, trials), or give None where only the whole file will do."""
    remote = RemoteFile(url)
    if not remote.serves_ranges:
        logging.info("%s ignores byte ranges, so the whole file is fetched", url)
        return None
    with open_hdf5(remote, folder) as (file, source):
        betas = checked_volume(file, selection, url)
        if betas.chunks is None or betas.chunks[0] < len(betas):
            logging.info("%s scatters a voxel's trials, so the whole file is fetched", url)
            return None
        values = np.empty((len(selection.coordinates), len(betas)), np.int16)
        voxels = selection.coordinates.tolist()

        def read(channel: int) -> None:
            x, y, z = voxels[channel]
            values[channel] = betas[:, z, y, x]

        # HDF5 itself walks its index, so nothing is assumed about where chunks lie.
        source.read_together(read, np.lexsort(selection.coordinates.T).tolist())
    return values


def _from_other_regions(final: Path, selection: Selection) -> np.ndarray | None:
    """Take the voxels from a download of this session for regions that cover them."""
    wanted = np.ravel_multi_index(tuple(selection.coordinates.T), selection.grid.shape)
    for other in sorted(final.parents[1].glob(f"*/{final.name}")):
        held = np.ravel_multi_index(tuple(describe_session(other)[0].T), selection.grid.shape)
        if np.isin(wanted, held).all():
            logging.info("%s already holds these voxels", other)
            return read_session(other)[np.searchsorted(held, wanted)]
    return None
