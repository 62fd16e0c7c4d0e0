"""Look at an NSD entry in seconds and without a network: counts, costs and problems."""

from pathlib import Path

import h5py
import numpy as np

from integrated_reliability.datasets.nsd import costs, keys
from integrated_reliability.datasets.nsd.betas import count_trials
from integrated_reliability.datasets.nsd.copies import Copy, subject_name
from integrated_reliability.datasets.nsd.design import read_design
from integrated_reliability.datasets.nsd.grid import read_map, reading
from integrated_reliability.datasets.nsd.local_files import missing_files
from integrated_reliability.datasets.nsd.selection import select
from integrated_reliability.datasets.nsd.stimuli import checked_pixels
from integrated_reliability.datasets.nsd.terms import require_accepted
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection
from integrated_reliability.pipeline.kinds import RecordingSize


def inspect(dataset: Settings, config: Settings) -> Inspection:
    """Count what a local copy holds, or forecast it for a server, and estimate the costs."""
    found, copy = Inspection(), Copy(dataset, config["downloads"])
    needs_images = any("features" not in population for population in config["populations"])
    with found.collecting():
        require_accepted(dataset["accept_terms"])
    if isinstance(dataset.get("sessions"), dict):
        found.problems += [
            f"`sessions` names {name}, who is not among the `subjects` of {dataset['name']}."
            for name in map(subject_name, dataset["sessions"])
            if name not in copy.subjects
        ]
    missing = [] if copy.is_remote else missing_files(copy, needs_images)
    found.problems += missing
    sizes = []
    for subject in copy.subjects:
        size, about = costs.recording_size(copy, subject), "about "
        with found.collecting():
            copy.region_keys(subject)
            if not (copy.is_remote or missing):
                size, about = _measure(copy, subject, needs_images, found), ""
        sizes.append(size)
        found.findings.append(
            f"{subject}: {len(copy.sessions(subject))} of {copy.released(subject)} sessions, "
            f"{size.trials:,} trials of {about}{size.images:,} images, "
            f"{about}{size.channels:,} channels."
        )
    found.findings += _costs(copy, sizes, needs_images)
    return found


def _measure(copy: Copy, subject: str, needs_images: bool, found: Inspection) -> RecordingSize:
    selection = select(**copy.selection(subject))
    shipped = [copy.path(key) for key in copy.ncsnr_keys(subject)]
    selection.grid.require(read_map(shipped)[1], shipped[0])
    found.findings += [
        f"{subject} has no voxels in {name}, which is left out for this subject."
        for name, inside in selection.members.items()
        if not inside.any()
    ]
    trials = count_trials(Path(copy.path(copy.betas_keys(subject, 1)[0])))
    shown = read_design(copy.folder, subject).shown(trials * len(copy.sessions(subject)))
    images = np.unique(shown).tolist()
    found.images[subject] = list(map(str, images))
    if needs_images:
        brick = copy.path(keys.STIMULI)
        with reading(brick), h5py.File(brick, "r", locking=False) as file:
            checked_pixels(file, images, brick)
    return RecordingSize(len(shown), len(images), len(selection.coordinates))


def _costs(copy: Copy, sizes: list[RecordingSize], needs_images: bool) -> list[str]:
    betas = costs.betas_cost(copy, sizes)
    images = costs.images_cost(copy, sizes) if needs_images else costs.Cost(0, 0)
    memory = max(
        costs.reading_memory_mb(size, len(copy.sessions(subject)))
        for subject, size in zip(copy.subjects, sizes, strict=True)
    )
    largest = max(4 * size.trials * size.channels for size in sizes)
    return [
        f"Download: about {_gb(betas.download)} of betas and {_gb(images.download)} of images, "
        "less what is already there."
        if copy.is_remote
        else "Download: nothing; the local copy is read in place, its images too.",
        f"Disk: about {_gb(betas.disk)} for sessions and responses"
        + (f", and {_gb(images.disk)} for the images at full size" if images.disk else "")
        + ". Activations and results come on top.",
        f"Memory: about {_gb(1e6 * memory)} to read a subject. The largest subject's responses, "
        f"which the analysis loads, take {_gb(largest)}.",
    ]


def _gb(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:,.0f} MB"
