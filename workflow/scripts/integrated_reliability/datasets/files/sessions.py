"""Remove the offset and gain of each of a lab's sessions, whatever the sessions showed."""

import logging
from collections import Counter
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.trials import Trials
from integrated_reliability.datasets.normalise import zscore_sessions
from integrated_reliability.errors import InputError, listing

# The mean of n trials takes 1/n of the signal's variance with it.
FEWEST_TRIALS = 10
_MOST_LEFT_OUT = 0.05
_CHANNELS_COMPARED = 1000


def in_short_sessions(trials: Trials) -> np.ndarray:
    """Mark the few trials (trials,) whose sessions are too short to z-score; refuse many."""
    sizes = Counter(trials.sessions or [])
    short = [session for session, size in sizes.items() if size < FEWEST_TRIALS]
    if (count := sum(sizes[session] for session in short)) > _MOST_LEFT_OUT * len(trials):
        raise InputError(
            f"{count:,} of the {len(trials):,} trials in {trials.source} are in sessions of fewer "
            f"than {FEWEST_TRIALS} trials, too few to z-score: {listing(short)}. Give sessions "
            "that belong together one label, or set `zscore: false`."
        )
    return np.isin(trials.sessions, short) if trials.sessions else np.zeros(len(trials), bool)


def sessions_per_image(trials: Trials) -> Counter[str]:
    """Count the sessions in which each image was shown."""
    return Counter(
        image for image, _ in set(zip(trials.images, trials.sessions or [], strict=True))
    )


def _reference_trials(values: np.ndarray, trials: Trials) -> np.ndarray | None:
    """Mark the trials of the images that every session showed, if z-scoring must rest on them.

    Z-scoring on all trials assumes that sessions drew their images alike. Where they did not, it
    sets the same images at different levels in different sessions. Those images alone then make
    the better reference, although their mean is noisier.
    """
    sessions = np.asarray(trials.sessions)
    labels, shown = np.unique(sessions), sessions_per_image(trials)
    common = np.array([shown[image] == len(labels) for image in trials.images])
    members = [common & (sessions == label) for label in labels]
    if common.all() or min(map(np.count_nonzero, members)) < FEWEST_TRIALS:
        return None
    sample = values[:, :: -(-values.shape[1] // _CHANNELS_COMPARED)].copy()
    zscore_sessions(sample, sessions)
    parts = [np.ma.masked_invalid(sample[rows]) for rows in members]
    between = np.ma.stack([part.mean(axis=0) for part in parts]).var(axis=0, ddof=1).mean()
    by_chance = np.ma.stack([part.var(axis=0) / part.count(axis=0) for part in parts]).mean()
    # In z units: more than 1% of the variance, and well over what the noisier mean would add.
    return common if between > max(0.01, 4 * by_chance) else None


def remove_session_effects(values: np.ndarray, trials: Trials) -> dict[str, Any]:
    """Z-score (trials, channels) by session in place, and say for the record what was done."""
    if trials.sessions is None:
        return {"zscore": False}
    reference = _reference_trials(values, trials)
    constant = zscore_sessions(values, trials.sessions, reference)
    record = {
        "zscore": True,
        "zscore_reference": "all trials" if reference is None else "images shown in every session",
        "sessions": len(set(trials.sessions)),
        "channels_constant_in_a_session": int(np.count_nonzero(constant)),
    }
    logging.info("Z-scored by session: %s", record)
    return record
