"""Fetch one stimulus set from a server."""

import json
import logging
import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from integrated_reliability.datasets.nsd.grid import reading
from integrated_reliability.datasets.nsd.remote_files import count_remote_trials, open_hdf5
from integrated_reliability.datasets.nsd.stimuli import checked_pixels, images_of
from integrated_reliability.download.files import download_file
from integrated_reliability.download.partial import Partial, sole_writer
from integrated_reliability.download.ranges import merged, read_spans
from integrated_reliability.download.remote import RemoteFile
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.storage.stimuli import open_stimuli, write_stimuli

_REQUEST_BYTES = 1 << 24


def download_stimuli(output: str, settings: Mapping[str, Any]) -> None:
    """Store a set's pictures, fetching only those that no earlier download of it holds."""
    final, url = Path(output), settings["url"]
    with sole_writer(final) as partial, ExitStack() as stack:
        if final.exists():
            return
        images = images_of(
            settings, lambda: count_remote_trials(settings["first_betas"], final.parent)
        )
        places: dict[int, tuple[h5py.Dataset, int]] = {}
        for other in sorted(final.parent.glob("[!.]*.h5")):
            names, pixels = stack.enter_context(open_stimuli(other))
            places |= {int(name): (pixels, row) for row, name in enumerate(names)}
        lacking = [image for image in images if image not in places]
        logging.info("%d images, of which %d are to be fetched", len(images), len(lacking))
        fetched = _pictures(url, lacking, partial, Path(settings["whole_file"]))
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
    """Yield each image as (height, width, 3)."""
    remote = RemoteFile(url)
    with open_hdf5(remote, partial.path.parent) as (file, _):
        pixels = checked_pixels(file, images, url)
        shape, offset = pixels.shape[1:], pixels.id.get_offset()
    if offset is None or not remote.serves_ranges:
        logging.info("%s cannot be read by range; keeping it as %s for all sets", url, whole_file)
        download_file(url, whole_file)
        with reading(whole_file), h5py.File(whole_file, "r", locking=False) as file:
            yield from (file["imgBrick"][image] for image in images)
        return
    size = math.prod(shape)
    starts = [offset + size * image for image in images]
    identity = json.dumps([url, remote.version, images]) if remote.version.tag else None
    with partial.resume(identity) as spool:
        done = spool.tell() // size
        spool.truncate(done * size)
        requests = list(_requests(starts[done:], size))
        for data in progress(read_spans(remote, requests), "images", len(requests)):
            spool.write(data)
            spool.flush()
    with partial.path.open("rb") as spool:
        yield from (np.frombuffer(spool.read(size), np.uint8).reshape(shape) for _ in images)


def _requests(starts: list[int], size: int) -> Iterator[tuple[int, int]]:
    """Ask for neighbouring images together, in pieces that are cheap to hold and to lose."""
    for start, stop in merged(((start, start + size) for start in starts), gap=0):
        for piece in range(start, stop, _REQUEST_BYTES):
            yield piece, min(piece + _REQUEST_BYTES, stop)
