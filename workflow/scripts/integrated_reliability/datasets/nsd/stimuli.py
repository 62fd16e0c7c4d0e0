"""Which image each trial showed, and the stimulus sets: the shared images, and a subject's own."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat

from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.sessions import count_trials
from integrated_reliability.datasets.nsd.voxels import open_hdf5, reading
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container
from integrated_reliability.storage.stimuli import FORMAT_VERSION, write_stimuli


def read_design(folder: str, subject: str, trials: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Give the nsdIds of the first `trials`, or of all that were planned, and which are shared."""
    path = Path(folder, release.DESIGN)
    with reading(path):
        fields = loadmat(str(path))
        # NSD's design counts from 1, and an nsdId from 0.
        slots, images, shared = (
            fields[name].astype(np.int64) - 1
            for name in ("masterordering", "subjectim", "sharedix")
        )
    row = release.subject_index(subject)
    if min(slots.min(), images.min()) < 0 or slots.max() >= images.shape[1]:
        raise InputError(f"{path} does not count from 1, as NSD's design does. Fetch it again.")
    if row >= len(images) or trials > slots.size:
        raise InputError(
            f"{path} lists {slots.size:,} trials of {len(images)} subjects, too few for the betas "
            f"of {subject}. Both must come from the same copy of NSD."
        )
    shown = images[row, slots.ravel()[: trials or None]]
    return shown, np.isin(shown, shared)


def images_of(wanted: release.StimulusSet, count_trials: Callable[[], int]) -> list[int]:
    """List a set's nsdIds, ascending, given what counts the trials of a session."""
    name, sessions = wanted["name"], wanted["sessions"]
    # Shared images fall on the same trials for everyone, so any subject's design will do.
    planned, is_shared = read_design(wanted["folder"], name.replace(release.SHARED, "subj01"))
    # Cut at the end of the design: the shared set may be sized for a subject who stayed longer.
    run = slice(sessions and sessions * count_trials())
    chosen = np.unique(planned[run][is_shared[run] == (name == release.SHARED)])
    if not chosen.size:
        raise InputError(f"The first {sessions} sessions show none of the {name} images. Use more.")
    return chosen.tolist()


def checked_pixels(file: h5py.File, images: list[int], name: str) -> h5py.Dataset:
    """Give the pictures (images, height, width, 3), whose row is the nsdId."""
    pixels = file["imgBrick"]
    if pixels.dtype != np.uint8 or pixels.shape[3:] != (3,) or len(pixels) <= images[-1]:
        raise InputError(
            f"{name} holds {pixels.dtype} of shape {pixels.shape}, but the design needs at least "
            f"{images[-1] + 1:,} RGB images of uint8. Fetch it again."
        )
    return pixels


def link_stimuli(output: str, settings: Mapping[str, Any]) -> None:
    """Store a set of a local copy as references to its pictures, which take no disk."""
    brick = Path(settings["wanted"]["folder"], release.STIMULI)
    images = images_of(settings["wanted"], lambda: count_trials(settings["first_betas"]))
    names = list(map(str, images))
    # Snakemake compares small files by content, so new pictures must change the references too.
    metadata = {"inputs": settings["stamps"], "modified": brick.stat().st_mtime_ns}
    with open_hdf5(brick) as source:
        pixels = checked_pixels(source, images, str(brick))
        shape, offset, size = pixels.shape, pixels.id.get_offset(), pixels.nbytes
        if offset is None:  # Chunked or compressed, unlike NSD's own file.
            return write_stimuli(output, names, (pixels[image] for image in images), metadata)
    with container.create(output, "stimuli", FORMAT_VERSION, metadata) as file:
        container.write_names(file, "images", names)
        # A view of another HDF5 file reads as black when that file is gone. External raw storage
        # raises instead, so the view goes through it.
        raw = (str(brick.resolve()), offset, size)
        file.create_dataset("all_pixels", shape, np.uint8, external=[raw])
        everything = h5py.VirtualSource(".", "all_pixels", shape)
        view = h5py.VirtualLayout((len(images), *shape[1:]), np.uint8)
        for row, image in enumerate(images):
            view[row] = everything[image]
        file.create_virtual_dataset("pixels", view)
