"""Join a subject's sessions into the one format for responses."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.design import read_design
from integrated_reliability.datasets.nsd.quality import read_quality
from integrated_reliability.datasets.nsd.release import SubjectRegions
from integrated_reliability.datasets.nsd.sessions import describe_session, read_session, zscored
from integrated_reliability.datasets.nsd.voxels import select
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.atomic import atomic_path
from integrated_reliability.storage.responses import Responses, write_responses

# Volumes hold percent signal change times this; surfaces are already in percent.
_VOLUME_SCALE = 300


def assemble_responses(
    sessions: Sequence[str],
    check_path: str,
    output: str,
    *,
    where: SubjectRegions,
    zscore: bool,
    record: Mapping[str, Any],
) -> None:
    """Store the valid voxels' trials, unless the quality check failed. `record` is metadata."""
    check = read_quality(check_path)
    page = Path(check_path).with_suffix(".html")
    details = f"See {page} (`snakemake {page}` writes it, if it is not there yet)"
    agreement, valid = check.summary["agreement"], check.valid
    if agreement["status"] == "failed":
        raise InputError(
            f"{where['subject']} failed the quality check: our ncsnr correlates "
            f"{agreement['correlation']:.2f} with NSD's, where about {agreement['expected']:.2f} "
            "is expected. The trial order or the orientation may be wrong, or the files may come "
            f"from different subjects. {details}, and fetch the files again."
        )
    if not valid.any():
        raise InputError(
            f"No voxel of {listing(where['regions'])} has data in every session of "
            f"{where['subject']}. {details}; an empty session file would cause this."
        )
    selection = select(where)
    design = read_design(where["folder"], where["subject"])
    images = design.shown(check.summary["trials"])
    coordinates = selection.coordinates[valid]
    on_surface = where["space"] == release.SURFACE
    responses = Responses(
        # Untouched zeros take no memory; the sessions are filled in on disk, one at a time.
        values=np.zeros((len(images), len(coordinates)), np.float32),
        images=list(map(str, images)),
        channels=[_channel_name(point, on_surface) for point in coordinates.tolist()],
        regions={
            name: np.flatnonzero(inside[valid])
            for name, inside in selection.members.items()
            if inside[valid].any()
        },
        is_test=np.isin(images, design.shared),
        coordinates=coordinates,
        metadata={
            **record,
            "units": "z-score in session" if zscore else "percent signal change",
            "space": where["space"],
            "shape": selection.grid.shape,
            "affine": selection.grid.affine,
            "sessions": len(sessions),
            "dropped_channels": int((~valid).sum()),
            "quality": agreement,
            "inputs": [describe_session(path)[2]["inputs"] for path in sessions],
        },
    )
    scale = 1 if on_surface else _VOLUME_SCALE
    with atomic_path(output) as partial:
        write_responses(partial, responses)
        with h5py.File(partial, "r+", locking=False) as file:
            for number, path in enumerate(progress(sessions, "sessions")):
                raw = read_session(path)[valid]
                values = zscored(raw) if zscore else raw.astype(np.float32) / scale
                file["values"][number * raw.shape[1] : (number + 1) * raw.shape[1]] = values.T


def _channel_name(point: list[int], on_surface: bool) -> str:
    return (
        f"{release.HEMISPHERES[point[0]]}_{point[1]}" if on_surface else "_".join(map(str, point))
    )
