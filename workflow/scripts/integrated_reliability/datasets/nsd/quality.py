"""Find a subject's valid voxels, and test our reading of the betas against NSD's own ncsnr."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.nsd import ncsnr
from integrated_reliability.datasets.nsd.design import read_design
from integrated_reliability.datasets.nsd.release import SubjectRegions
from integrated_reliability.datasets.nsd.sessions import read_session, trials_per_session, zscored
from integrated_reliability.datasets.nsd.voxels import read_map, select
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1
_CONTENT = "NSD check"
_ARRAYS = ("valid", "ncsnr", "shipped_ncsnr")
# With a subject's 30,000 trials, a block takes about 120 MB.
_BLOCK_CHANNELS = 1024
# Enough to know the spread of chance correlations to about 13%.
_SHUFFLES = 30


@dataclass(frozen=True)
class Quality:
    """Arrays over the regions' channels, and the counts and verdict in `summary`."""

    valid: np.ndarray
    ncsnr: np.ndarray
    shipped_ncsnr: np.ndarray
    summary: dict[str, Any]


def write_quality(path: FilePath, check: Quality) -> None:
    """Store a check."""
    with container.create(path, _CONTENT, FORMAT_VERSION, check.summary) as file:
        for name in _ARRAYS:
            file[name] = getattr(check, name)


def read_quality(path: FilePath) -> Quality:
    """Read a stored check."""
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        arrays = {name: file[name][()] for name in _ARRAYS}
        return Quality(**arrays, summary=container.metadata_of(file))


def check_subject(
    sessions: Sequence[str], shipped_paths: Sequence[str], output: str, where: SubjectRegions
) -> None:
    """Store the check, whatever its outcome, so that a page can show why it failed."""
    selection = select(where)
    shipped_map, grid = read_map(shipped_paths)
    selection.grid.require(grid, shipped_paths[0])
    shipped = shipped_map[tuple(selection.coordinates.T)]
    design = read_design(where["folder"], where["subject"])
    images = design.shown(len(sessions) * trials_per_session(sessions, selection.coordinates))

    valid, share = np.zeros(len(shipped), bool), np.full(len(shipped), np.nan)
    for start in progress(range(0, len(shipped), _BLOCK_CHANNELS), "blocks of voxels"):
        block = slice(start, start + _BLOCK_CHANNELS)
        values = _read(sessions, block)
        valid[block] = np.isfinite(values).all(axis=0)
        share[block] = ncsnr.signal_share(values, images)

    compared = valid & np.isfinite(shipped)
    shuffled = _shuffled_correlations(sessions, images, shipped, compared)
    repeats = ncsnr.count_repeats(images)
    agreement = ncsnr.compare(share[compared], shipped[compared], shuffled, repeats)
    logging.info("%s", agreement)
    summary = {
        "agreement": agreement._asdict(),
        "sessions": len(sessions),
        "trials": len(images),
        "repeats": repeats,
        "images": {
            "own": _images_by_trials(images[~np.isin(images, design.shared)]),
            "shared": _images_by_trials(images[np.isin(images, design.shared)]),
        },
        "regions": [
            {"name": name, "kept": int(valid[inside].sum()), "dropped": int((~valid[inside]).sum())}
            for name, inside in selection.members.items()
        ],
    }
    write_quality(output, Quality(valid, ncsnr.to_ncsnr(share), shipped, summary))


def _read(sessions: Sequence[str], channels: slice) -> np.ndarray:
    """Read (trials, channels), z-scored in each session."""
    parts = [zscored(read_session(path, channels)).T for path in sessions]
    return np.ascontiguousarray(np.concatenate(parts))


def _shuffled_correlations(
    sessions: Sequence[str], images: np.ndarray, shipped: np.ndarray, compared: np.ndarray
) -> np.ndarray:
    """Repeat the comparison with the wrong images, on an even sample of the channels."""
    sample = slice(None, None, -(-len(shipped) // _BLOCK_CHANNELS))
    if not (compared[sample].any() and ncsnr.count_repeats(images)):
        return np.ones(1)
    values = np.ascontiguousarray(_read(sessions, sample)[:, compared[sample]])
    theirs = ncsnr.shipped_share(shipped[sample][compared[sample]])
    generator = np.random.default_rng(0)
    shares = (ncsnr.signal_share(values, generator.permutation(images)) for _ in range(_SHUFFLES))
    return np.array([ncsnr.correlate(share, theirs) for share in shares])


def _images_by_trials(images: np.ndarray) -> list[int]:
    """Count the images that have 1, 2, 3... trials."""
    return np.bincount(np.unique(images, return_counts=True)[1], minlength=4)[1:].tolist()
