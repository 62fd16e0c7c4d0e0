"""Remove the offset and gain of each of a lab's sessions, whatever the sessions showed."""

from collections import Counter
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.cells import header_key
from integrated_reliability.datasets.files.tables import undecided
from integrated_reliability.datasets.files.trials import TrialLabels
from integrated_reliability.datasets.normalise import zscore_sessions
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.copies import evenly

# The mean of n trials takes 1/n of the signal's variance with it.
FEWEST_TRIALS = 10
_MAX_LEFT_OUT = 0.05
_MAX_SIGNAL_REMOVED = 0.01
_CHANNELS_COMPARED = 1000
# Enough to say whether to ask the user.
_CHANNELS_SCREENED = 100
_STRETCHES = 10


def in_short_sessions(trials: TrialLabels) -> np.ndarray:
    """Mark the few trials (trials,) whose sessions are too short to z-score; refuse many."""
    sizes = Counter(trials.sessions or [])
    short = [session for session, size in sizes.items() if size < FEWEST_TRIALS]
    if (count := sum(sizes[session] for session in short)) > _MAX_LEFT_OUT * len(trials):
        raise InputError(
            f"{count:,} of the {len(trials):,} trials in {trials.source} are in sessions of fewer "
            f"than {FEWEST_TRIALS} trials, too few to z-score: {listing(short)}. Give sessions "
            "that belong together one label, or set `zscore: false`."
        )
    return np.isin(trials.sessions, short) if trials.sessions else np.zeros(len(trials), bool)


def _samples(values: np.ndarray, bins: int, columns: int = _CHANNELS_SCREENED) -> list[np.ndarray]:
    """Copy some columns of each stretch of time, since a brief response is lost in the whole."""
    stretches = np.array_split(values, min(bins, _STRETCHES), axis=1)
    return [part[:, evenly(part.shape[1], columns)] for part in stretches]


def _cell_means(values: np.ndarray, trials: TrialLabels, sets: Any) -> Any:
    """Average the trials of each image in each set, into a frame indexed by set and image."""
    import pandas as pd

    return pd.DataFrame(values).groupby([np.asarray(sets), np.asarray(trials.images)]).mean()


def _levels_differ(cells: Any, unit: Any) -> bool:
    """Whether the sets' means differ by over 1% of the variance `unit`, and well beyond chance."""
    sets = cells.groupby(level=0)
    between = (sets.mean().var() / unit).mean()
    by_chance = ((sets.var() / sets.count()).mean() / unit).mean()
    return bool(between > max(0.01, 4 * by_chance))


def _means_differ(sample: np.ndarray, trials: TrialLabels, sets: Any) -> bool:
    cells = _cell_means(sample, trials, sets)
    return _levels_differ(cells, cells.var().where(cells.max() > cells.min()))


def refuse_drifting_runs(values: np.ndarray, trials: TrialLabels, bins: int) -> None:
    """Refuse to ignore a column such as `run` if the responses shift with it."""
    for header in trials.runs:
        runs = trials.labels[header_key(header)]
        if any(_means_differ(sample, trials, runs) for sample in _samples(values, bins)):
            raise undecided(trials.source, header, "session")


def _counts(trials: TrialLabels) -> tuple[Any, np.ndarray]:
    """Count trials, as sparse (sessions, images), and give each trial's row (trials,)."""
    from scipy.sparse import csr_array

    image, session = (
        np.unique(each or [], return_inverse=True)[1] for each in (trials.images, trials.sessions)
    )
    return csr_array((np.ones(len(trials)), (session, image))), session


def _signal_removed(trials: TrialLabels) -> float:
    """Give the share of signal variance that sessions' means take from two repeats alike.

    It passes for signal that no model explains. For sessions with k images of their own, it is 1/k.
    """
    counts, _ = _counts(trials)
    sizes = counts.sum(axis=1)
    together = (counts @ counts.T).toarray()
    overlap = together / np.outer(sizes, sizes)
    # The mean over all trials is no loss.
    with_all = overlap @ sizes / len(trials)
    overlap += with_all @ sizes / len(trials) - with_all - with_all[:, None]
    repeats = together - np.diag(sizes)
    return float(np.average(overlap, weights=repeats if repeats.any() else together))


def _linked_sessions(trials: TrialLabels) -> np.ndarray:
    """Give each trial (trials,) a number that sessions share if enough common images link them."""
    from scipy.sparse.csgraph import connected_components

    counts, session = _counts(trials)
    shared = (counts @ (counts > 0).T).toarray()
    # Where repeats are spread over many sessions, any two have few in common.
    enough = np.minimum(FEWEST_TRIALS, shared.diagonal()[:, None] / (2 * len(shared)))
    return np.asarray(connected_components(shared >= enough, connection="strong")[1])[session]


def _confounds_kinds(sample: np.ndarray, trials: TrialLabels) -> bool:
    """Whether z-scoring on all trials could remove real differences between sessions' images."""
    linked = _linked_sessions(trials)
    if linked.any() and _means_differ(sample, trials, linked):
        return True
    zscore_sessions(sample, np.asarray(trials.sessions))
    cells = _cell_means(sample, trials, trials.sessions)
    shared = cells[cells.index.get_level_values(1).duplicated(keep=False)]
    # Z-scoring that is right leaves an image at one level in all of its sessions.
    return len(shared) > 0 and _levels_differ(shared - shared.groupby(level=1).transform("mean"), 1)


def refuse_confounded_sessions(values: np.ndarray, trials: TrialLabels, bins: int) -> None:
    """Refuse to choose between drift and a real difference where the data cannot tell."""
    if _common_trials(trials) is None and any(
        _confounds_kinds(sample, trials) for sample in _samples(values, bins)
    ):
        raise InputError(
            f"The sessions of {trials.source} differ in their responses, and have too few images "
            "in common to tell drift from a difference between their images. On the dataset, set "
            "`zscore: true` to remove the difference, which is right if sessions drew their "
            "images alike, or `zscore: false` to keep it, if the recording was stable."
        )
    if (lost := _signal_removed(trials)) > _MAX_SIGNAL_REMOVED:
        raise InputError(
            f"Each session of {trials.source} has so few images of its own that its mean holds "
            f"{lost:.0%} of their signal, and z-scoring would bias every score. On the dataset, "
            "set `zscore: false` if the recording was stable, or `zscore: true` to accept that. "
            "Sessions that shared one offset and gain can also be given one label."
        )


def _common_trials(trials: TrialLabels) -> np.ndarray | None:
    """Mark the trials of the images that every session showed, if each has enough of them."""
    sessions = np.asarray(trials.sessions)
    labels = np.unique(sessions)
    shown = Counter(image for image, _ in set(zip(trials.images, sessions.tolist(), strict=True)))
    common = np.array([shown[image] == len(labels) for image in trials.images])
    fewest = min(np.count_nonzero(common & (sessions == label)) for label in labels)
    return common if fewest >= FEWEST_TRIALS else None


def _reference_trials(values: np.ndarray, trials: TrialLabels, bins: int) -> np.ndarray | None:
    """Mark the trials of the images that every session showed, if z-scoring must rest on them.

    Z-scoring on all trials assumes that sessions drew their images alike. Where they did not, it
    sets the same images at different levels in different sessions. Those images alone then make
    the better reference, although their mean is noisier.
    """
    import pandas as pd

    sessions, common = np.asarray(trials.sessions), _common_trials(trials)
    if common is None or common.all():
        return None
    for sample in _samples(values, bins, _CHANNELS_COMPARED):
        zscore_sessions(sample, sessions)
        if _levels_differ(pd.DataFrame(sample[common], sessions[common]), 1):
            return common
    return None


def _silent_bins(values: np.ndarray, sessions: np.ndarray, bins: int) -> np.ndarray:
    """Mark the values of bins that are constant in a session, though their channel is not."""
    silent = np.zeros(values.shape, bool)
    for session in np.unique(sessions) if bins > 1 else ():
        part = values[sessions == session]
        varies = (np.fmax.reduce(part) > np.fmin.reduce(part)).reshape(bins, -1)
        silent[sessions == session] = (~varies & varies.any(axis=0)).ravel() & ~np.isnan(part)
    return silent


def remove_session_effects(values: np.ndarray, trials: TrialLabels, bins: int) -> dict[str, Any]:
    """Z-score (trials, bins x channels) by session in place, and say what was done."""
    if trials.sessions is None:
        return {"zscore": False}
    reference = _reference_trials(values, trials, bins)
    silent = _silent_bins(values, np.asarray(trials.sessions), bins)
    constant = zscore_sessions(values, trials.sessions, reference)
    # A working unit with no spike in a short bin is at its mean there, and is not missing.
    values[silent] = 0
    return {
        "zscore": True,
        "zscore_reference": "all trials" if reference is None else "images shown in every session",
        "sessions": len(set(trials.sessions)),
        "channels_constant_in_a_session": int(np.count_nonzero(constant[np.isnan(values).any(0)])),
    }
