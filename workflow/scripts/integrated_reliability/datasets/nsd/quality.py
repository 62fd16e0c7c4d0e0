"""Find a subject's valid voxels, and test our reading of the betas against NSD's own ncsnr."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.nsd import ncsnr
from integrated_reliability.datasets.nsd.sessions import open_session, zscored
from integrated_reliability.datasets.nsd.stimuli import read_design
from integrated_reliability.datasets.nsd.voxels import select, shipped_ncsnr
from integrated_reliability.errors import InputError
from integrated_reliability.storage import container

FORMAT_VERSION = 1
# With a subject's 30,000 trials, a block takes about 120 MB.
_BLOCK_CHANNELS = 1024
# Enough to know the spread of chance correlations to about 13%.
_SHUFFLES = 30


class Quality(NamedTuple):
    """Arrays over the regions' channels, and the counts and verdict in `summary`."""

    valid: np.ndarray
    ncsnr: np.ndarray
    shipped_ncsnr: np.ndarray
    summary: dict[str, Any]


def read_quality(path: str) -> Quality:
    """Read a stored check."""
    with container.open_stored(path, "NSD check", FORMAT_VERSION) as file:
        return Quality(**{key: file[key][()] for key in file}, summary=container.metadata_of(file))


def check_subject(output: str, settings: Mapping[str, Any]) -> None:
    """Store the check, whatever its outcome, so that a page can show why it failed."""
    where, sessions = settings["where"], settings["sessions"]
    selection = select(where)
    shipped = shipped_ncsnr(where, selection)
    trials, inputs = _survey(sessions, selection.coordinates)
    images, is_shared = read_design(where["folder"], where["subject"], trials)

    valid, share = np.zeros(len(shipped), bool), np.full(len(shipped), np.nan)
    for start in progress(range(0, len(shipped), _BLOCK_CHANNELS), "blocks of voxels"):
        block = slice(start, start + _BLOCK_CHANNELS)
        values = _read(sessions, block)
        valid[block] = np.isfinite(values).all(axis=0)
        share[block] = ncsnr.signal_share(values, images)

    compared, repeats = valid & np.isfinite(shipped), ncsnr.count_repeats(images)
    # The chance level: the same comparison with the wrong images, on an even sample of channels.
    sample, shuffled = slice(None, None, -(-len(shipped) // _BLOCK_CHANNELS)), np.ones(1)
    if repeats and compared[sample].any():
        values = np.ascontiguousarray(_read(sessions, sample)[:, compared[sample]])
        theirs = ncsnr.shipped_share(shipped[sample][compared[sample]])
        wrong = map(np.random.default_rng(0).permutation, [images] * _SHUFFLES)
        shuffled = np.array([ncsnr.correlate(ncsnr.signal_share(values, w), theirs) for w in wrong])
    agreement = ncsnr.compare(share[compared], shipped[compared], shuffled, repeats)
    logging.info("%s", agreement)
    summary = {
        "agreement": agreement._asdict(),
        "inputs": inputs,
        "sessions": len(sessions),
        "trials": trials,
        "repeats": repeats,
        "images": {"own": _by_trials(images[~is_shared]), "shared": _by_trials(images[is_shared])},
        "regions": [
            {"name": name, "kept": int(valid[inside].sum()), "dropped": int((~valid[inside]).sum())}
            for name, inside in selection.members.items()
        ],
    }
    with container.create(output, "NSD check", FORMAT_VERSION, summary) as file:
        file.update(valid=valid, ncsnr=ncsnr.to_ncsnr(share), shipped_ncsnr=shipped)


def _survey(sessions: Sequence[str], coordinates: np.ndarray) -> tuple[int, list[Any]]:
    """Count all trials and list the source files. Sessions must agree in voxels and length."""
    counts, inputs = [], []
    for number, path in enumerate(sessions, start=1):
        with open_session(path) as file:
            counts.append(file["values"].shape[1])
            inputs.append(container.metadata_of(file)["inputs"])
            if not np.array_equal(file["coordinates"], coordinates):
                raise InputError(f"{path} holds other voxels than the regions. Delete it.")
        if counts[-1] != counts[0]:
            raise InputError(
                f"Session {number} ({path}) has {counts[-1]} trials and session 1 has {counts[0]}, "
                "so trials cannot be matched to images. Fetch the betas again."
            )
    return sum(counts), inputs


def _read(sessions: Sequence[str], channels: slice) -> np.ndarray:
    """Read (trials, channels), z-scored in each session."""
    parts = []
    for path in sessions:
        with open_session(path) as file:
            parts.append(zscored(file["values"][channels]).T)
    return np.ascontiguousarray(np.concatenate(parts))


def _by_trials(images: np.ndarray) -> list[int]:
    """Count the images that have 1, 2, 3... trials."""
    return np.bincount(np.unique(images, return_counts=True)[1], minlength=4)[1:].tolist()
