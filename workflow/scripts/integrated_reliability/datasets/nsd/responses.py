"""Join a subject's sessions into the one format for responses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.nsd.quality import read_quality
from integrated_reliability.datasets.nsd.release import HEMISPHERES, SURFACE
from integrated_reliability.datasets.nsd.sessions import open_session, zscored
from integrated_reliability.datasets.nsd.stimuli import read_design
from integrated_reliability.datasets.nsd.voxels import select
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.atomic import atomic_path
from integrated_reliability.storage.responses import Responses, write_responses


def assemble_responses(output: str, settings: Mapping[str, Any]) -> None:
    """Store the valid voxels' trials, unless the quality check failed."""
    where, zscore = settings["where"], settings["zscore"]
    valid, _, _, summary = read_quality(settings["check"])
    agreement, page = summary["agreement"], Path(settings["check"]).with_suffix(".html")
    details = f"See {page} (`snakemake {page}` writes it, if it is not there yet)"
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
    grid, coordinates, members = select(where)
    images, is_shared = read_design(where["folder"], where["subject"], summary["trials"])
    points = coordinates[valid].tolist()
    # Volumes hold percent signal change times 300; surfaces are already in percent.
    if where["space"] == SURFACE:
        scale, names = 1, [f"{HEMISPHERES[side]}_{vertex}" for side, vertex in points]
    else:
        scale, names = 300, [f"{x}_{y}_{z}" for x, y, z in points]
    responses = Responses(
        # Untouched zeros take no memory; the sessions are filled in on disk, one at a time.
        values=np.zeros((len(images), len(names)), np.float32),
        images=list(map(str, images)),
        channels=names,
        regions={
            key: np.flatnonzero(own[valid]) for key, own in members.items() if own[valid].any()
        },
        is_test=is_shared,
        coordinates=coordinates[valid],
        metadata={
            **{key: settings[key] for key in ("source", "synthetic")},
            **{key: where[key] for key in ("space", "betas")},
            **grid._asdict(),
            "units": "z-score in session" if zscore else "percent signal change",
            "sessions": summary["sessions"],
            "dropped_channels": int((~valid).sum()),
            "quality": agreement,
            "inputs": summary["inputs"],
        },
    )
    with atomic_path(output) as partial:
        write_responses(partial, responses)
        with h5py.File(partial, "r+", locking=False) as file:
            for number, path in enumerate(progress(settings["sessions"], "sessions")):
                with open_session(path) as session:
                    raw = session["values"][()][valid]
                values = zscored(raw) if zscore else raw.astype(np.float32) / scale
                file["values"][number * raw.shape[1] : (number + 1) * raw.shape[1]] = values.T
