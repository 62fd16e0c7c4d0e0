"""Fetch parts of NSD's large files from a server: a session's regions, or a stimulus set."""

import json
import logging
import math
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import h5py
import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.nsd import sessions
from integrated_reliability.datasets.nsd.release import STIMULI, StimulusSet, SubjectRegions
from integrated_reliability.datasets.nsd.stimuli import checked_pixels, images_of
from integrated_reliability.datasets.nsd.voxels import Grid, Selection, open_hdf5, reading, select
from integrated_reliability.download.files import Partial, download_file, sole_writer
from integrated_reliability.download.ranges import RangeFile, merged, read_spans
from integrated_reliability.download.remote import RemoteFile
from integrated_reliability.storage.stimuli import open_stimuli, write_stimuli

# About 30 images: little to hold, and little to lose when a request fails.
_REQUEST_BYTES = 1 << 24


@contextmanager
def _open_hdf5(remote: RemoteFile, folder: Path) -> Iterator[tuple[h5py.File, RangeFile]]:
    """Open a remote HDF5 file. What is fetched goes to a nameless file in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as scratch, reading(remote.url):
        source = RangeFile(remote, scratch)
        with h5py.File(source, "r") as file:
            yield file, source


def _count_trials(url: str, folder: Path) -> int:
    """Read the number of trials from the header of a session's betas."""
    remote = RemoteFile(url)
    if url.endswith(".mgh"):
        # The header opens with five integers: version, width, height, depth and frames.
        return int.from_bytes(remote.read(16, 20), "big")
    with _open_hdf5(remote, folder) as (file, _):
        return len(file["betas"])


def download_session(output: str, *, urls: list[str], where: SubjectRegions) -> None:
    """Store the regions' voxels of the betas at `urls`."""
    final = Path(output)
    with sole_writer(final):
        if final.exists():
            return
        selection = select(where)
        values = _from_other_regions(final, selection)
        if values is None and len(urls) == 1:
            values = _by_range(urls[0], selection, final.parent)
        if values is None:
            whole = [str(final.with_name(f".{url.rpartition('/')[2]}")) for url in urls]
            for url, path in zip(urls, whole, strict=True):
                download_file(url, path)
            try:
                values = sessions.read_betas(whole, selection)
            finally:
                for path in whole:
                    Path(path).unlink()
        sessions.write_session(output, values, selection, urls)


def _by_range(url: str, selection: Selection, folder: Path) -> np.ndarray | None:
    """Read (channels, trials), or give None where only the whole file will do."""
    remote = RemoteFile(url)
    if not remote.serves_ranges:
        logging.info("%s ignores byte ranges, so the whole file is fetched", url)
        return None
    with _open_hdf5(remote, folder) as (file, source):
        betas = file["betas"]
        sessions.require_volume(selection, Grid(betas.shape[:0:-1]), betas.dtype, url)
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
        with sessions.open_session(other) as file:
            held = np.ravel_multi_index(tuple(file["coordinates"][()].T), selection.grid.shape)
            if np.isin(wanted, held).all():
                logging.info("%s already holds these voxels", other)
                return file["values"][()][np.searchsorted(held, wanted)]
    return None


def download_stimuli(output: str, *, wanted: StimulusSet, url: str, first_betas: str) -> None:
    """Store a set's pictures, fetching only those that no earlier download of it holds.

    The header at `first_betas` tells how long a session is.
    """
    final = Path(output)
    with sole_writer(final) as partial, ExitStack() as stack:
        if final.exists():
            return
        images = images_of(wanted, lambda: _count_trials(first_betas, final.parent))
        places: dict[int, tuple[h5py.Dataset, int]] = {}
        for other in sorted(final.parent.glob("[!.]*.h5")):
            names, pixels = stack.enter_context(open_stimuli(other))
            places |= {int(name): (pixels, row) for row, name in enumerate(names)}
        lacking = [image for image in images if image not in places]
        logging.info("%d images, of which %d are to be fetched", len(images), len(lacking))
        fetched = _pictures(url, lacking, partial, Path(wanted["folder"], STIMULI))
        pictures = (
            places[image][0][places[image][1]] if image in places else next(fetched)
            for image in images
        )
        with closing(fetched):
            write_stimuli(final, list(map(str, images)), pictures, {"inputs": [url]})
        partial.discard()


def _pictures(
    url: str, images: list[int], partial: Partial, whole_file: Path
) -> Generator[np.ndarray, None, None]:
    """Yield each image as (height, width, 3). A file that has no parts is kept as `whole_file`."""
    remote = RemoteFile(url)
    with _open_hdf5(remote, partial.path.parent) as (file, _):
        pixels = checked_pixels(file, images, url)
        shape, offset = pixels.shape[1:], pixels.id.get_offset()
    if offset is None or not remote.serves_ranges:
        logging.info("%s cannot be read by range; keeping it as %s for all sets", url, whole_file)
        download_file(url, whole_file)
        with open_hdf5(whole_file) as file:
            yield from (file["imgBrick"][image] for image in images)
        return
    size = math.prod(shape)
    starts = [offset + size * image for image in images]
    identity = json.dumps([url, remote.version, images]) if remote.version.tag else None
    with partial.resume(identity) as spool:
        done = spool.tell() // size
        spool.truncate(done * size)
        # Neighbouring images come together, in pieces that are cheap to hold and to lose.
        requests = [
            (piece, min(piece + _REQUEST_BYTES, stop))
            for start, stop in merged(((start, start + size) for start in starts[done:]), gap=0)
            for piece in range(start, stop, _REQUEST_BYTES)
        ]
        for data in progress(read_spans(remote, requests), "images", len(requests)):
            spool.write(data)
            spool.flush()
    with partial.path.open("rb") as spool:
        yield from (np.frombuffer(spool.read(size), np.uint8).reshape(shape) for _ in images)
