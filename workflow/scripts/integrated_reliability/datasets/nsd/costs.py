"""What a run on NSD will need, forecast from its published sizes without reading anything."""

import math
from typing import NamedTuple

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.copies import Copy
from integrated_reliability.datasets.nsd.regions import region_of
from integrated_reliability.pipeline.kinds import RecordingSize

TRIALS_PER_SESSION = 750
IMAGE_BYTES = 425 * 425 * 3
_SURFACE_VERTICES = 2 * 163_842
_NSDGENERAL_VOXELS = (15_724, 14_278, 15_226, 13_153, 13_039, 17_907, 12_682, 14_386)
# Other regions in units of nsdgeneral. These are generous guesses; they only size jobs.
_ATLAS_SHARE = {"nsdgeneral": 1.0, "streams": 2.0, "prf-visualrois": 0.4, "prf-eccrois": 0.4}
_FLOC_SHARE, _OTHER_SHARE, _LABEL_SHARE = 0.4, 7.0, 0.25
# Bytes moved for each byte of the regions, measured on a full-size mock session.
_MOVED_PER_KEPT = 7.0


class Cost(NamedTuple):
    """Bytes."""

    download: float
    disk: float


def recording_size(copy: Copy, subject: str) -> RecordingSize:
    """Forecast a subject's trials, distinct images and channels."""
    trials = TRIALS_PER_SESSION * len(copy.sessions(subject))
    images = round(10_000 * (1 - (1 - trials / 30_000) ** 2))
    general = _NSDGENERAL_VOXELS[int(subject.removeprefix("subj")) - 1]
    per_nsdgeneral = {"func1pt8mm": general, "func1mm": 1.8**3 * general, keys.SURFACE: 37_984}
    share = min(sum(map(_share, copy.dataset["regions"])), _OTHER_SHARE)
    return RecordingSize(trials, images, math.ceil(share * per_nsdgeneral[copy.dataset["space"]]))


def _share(name: str) -> float:
    atlas, labels = region_of(name)
    whole = _ATLAS_SHARE.get(atlas, _FLOC_SHARE if atlas.startswith("floc") else _OTHER_SHARE)
    return min(whole, 2.0) * _LABEL_SHARE if labels else whole


def betas_cost(copy: Copy, sizes: list[RecordingSize]) -> Cost:
    """Add up the stored sessions and responses of subjects of these sizes."""
    values = sum(size.trials * size.channels for size in sizes)
    if copy.dataset["space"] == keys.SURFACE:
        moved, kept = 4.0 * _SURFACE_VERTICES * sum(size.trials for size in sizes), 4 * values
    else:
        moved, kept = _MOVED_PER_KEPT * 2 * values, 2 * values
    return Cost(moved if copy.is_remote else 0, kept + 4 * values)


def images_cost(copy: Copy, sizes: list[RecordingSize]) -> Cost:
    """Add up the pictures, a tenth of each subject's being shared. A local copy's stay in place."""
    images = sum(0.9 * size.images for size in sizes) + 0.1 * max(size.images for size in sizes)
    total = images * IMAGE_BYTES if copy.is_remote else 0
    return Cost(total, total)


def reading_memory_mb(size: RecordingSize, sessions: int) -> float:
    """Forecast the peak of any job that reads a subject: one session, or one block of voxels."""
    return 400 + (30 * size.trials / sessions * size.channels + 16 * 1024 * size.trials) / 1e6
