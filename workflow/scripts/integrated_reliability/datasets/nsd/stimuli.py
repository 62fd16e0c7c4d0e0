"""NSD's stimulus sets: the shared images, and each subject's own."""

from collections.abc import Callable, Mapping
from pathlib import Path

import h5py
import numpy as np

from integrated_reliability.datasets.nsd.design import read_design
from integrated_reliability.datasets.nsd.release import StimulusSet
from integrated_reliability.datasets.nsd.sessions import count_trials
from integrated_reliability.datasets.nsd.voxels import reading
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.stimuli import FORMAT_VERSION, write_stimuli


def images_of(wanted: StimulusSet, count_trials: Callable[[], int]) -> list[int]:
    """List a set's nsdIds, ascending. Without `sessions`, the set is all that were planned."""
    design = read_design(wanted["folder"], wanted["subject"])
    sessions = wanted["sessions"]
    # Cut at the end of the design: the shared set may be sized for a subject who stayed longer.
    shown = np.unique(design.planned[: sessions and sessions * count_trials()])
    chosen = shown[np.isin(shown, design.shared) == wanted["shared"]]
    if not chosen.size:
        kind = "the shared" if wanted["shared"] else f"{wanted['subject']}'s own"
        raise InputError(f"The first {sessions} sessions show none of {kind} images. Use more.")
    return chosen.tolist()


def checked_pixels(file: h5py.File, images: list[int], name: FilePath) -> h5py.Dataset:
    """Give the pictures (images, height, width, 3), whose row is the nsdId."""
    pixels = file["imgBrick"]
    if pixels.dtype != np.uint8 or pixels.shape[3:] != (3,) or len(pixels) <= images[-1]:
        raise InputError(
            f"{name} holds {pixels.dtype} of shape {pixels.shape}, but the design needs at least "
            f"{images[-1] + 1:,} RGB images of uint8. Fetch it again."
        )
    return pixels


def require_pictures(brick: str, images: list[int]) -> None:
    """Refuse a local stimulus file that cannot hold these nsdIds."""
    with reading(brick), h5py.File(brick, "r", locking=False) as file:
        checked_pixels(file, images, brick)


def link_stimuli(
    brick: str, first_betas: str, output: str, *, wanted: StimulusSet, stamps: Mapping[str, str]
) -> None:
    """Store a set of a local copy as references to its pictures, which take no disk."""
    images = images_of(wanted, lambda: count_trials(Path(first_betas)))
    names = list(map(str, images))
    # Snakemake compares small files by content, so new pictures must change the references too.
    metadata = {"inputs": stamps, "modified": Path(brick).stat().st_mtime_ns}
    with reading(brick), h5py.File(brick, "r", locking=False) as source:
        pixels = checked_pixels(source, images, brick)
        offset = pixels.id.get_offset()
        if offset is None:  # Chunked or compressed, unlike NSD's own file.
            write_stimuli(output, names, (pixels[image] for image in images), metadata)
            return
        shape, size = pixels.shape, pixels.nbytes
    with container.create(output, "stimuli", FORMAT_VERSION, metadata) as file:
        container.write_names(file, "images", names)
        # A view of another HDF5 file reads as black when that file is gone. External raw storage
        # raises instead, so the view goes through it.
        raw = (str(Path(brick).resolve()), offset, size)
        file.create_dataset("all_pixels", shape, np.uint8, external=[raw])
        everything = h5py.VirtualSource(".", "all_pixels", shape)
        view = h5py.VirtualLayout((len(images), *shape[1:]), np.uint8)
        for row, image in enumerate(images):
            view[row] = everything[image]
        file.create_virtual_dataset("pixels", view)
