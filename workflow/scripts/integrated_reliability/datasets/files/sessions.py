"""Remove the offset and gain of each of a lab's sessions, whatever the sessions showed."""

from collections import Counter
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.cells import header_key
from integrated_reliability.datasets.files.tables import undecided
from integrated_reliability.datasets.files.trials import TrialLabels
from integrated_reliability.datasets.normalise import zscore_sessions
from integrated_reliability.errors import InputError, listing
from integrated_reliability.stats.blocks import evenly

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


def _cell_means(values: np.ndarray, sets: Any, images: Any) -> Any:
    """Average the trials of each image in each set, into a frame indexed by set and image."""
    import pandas as pd

    return pd.DataFrame(values).groupby([np.asarray(sets), np.asarray(images)]).mean()


def _levels_differ(cells: Any, unit: Any = None) -> bool:
    """Whether the sets' means differ by over 1% of the variance, or `unit`, and beyond chance."""
    sets, unit = cells.groupby(level=0), unit or cells.var().where(cells.max() > cells.min())
    between = (sets.mean().var() / unit).mean()
    by_chance = ((sets.var() / sets.count()).mean() / unit).mean()
    return bool(between > max(0.01, 4 * by_chance))


def refuse_drifting_runs(values: np.ndarray, trials: TrialLabels, bins: int) -> None:
    """Refuse to ignore a column such as `run` if the responses shift with it."""
    for header in trials.runs:
        runs = trials.labels[header_key(header)]
        if any(_levels_differ(_cell_means(s, runs, trials.images)) for s in _samples(values, bins)):
            raise undecided(trials.source, header, "session")


def _design(trials: TrialLabels) -> tuple[Any, np.ndarray, np.ndarray | None]:
    """Count trials, as sparse (sessions, images), and give each trial's row (trials,).

    Also marks the trials of the images that every session showed, if each has enough of them.
    """
    from scipy.sparse import csr_array

    image, session = (
        np.unique(each or [], return_inverse=True)[1] for each in (trials.images, trials.sessions)
    )
    counts = csr_array((np.ones(len(trials)), (session, image)))
    common = (counts > 0).sum(axis=0) == counts.shape[0]
    return counts, session, common[image] if (counts @ common).min() >= FEWEST_TRIALS else None


def _signal_removed(counts: Any) -> float:
    """Give the share of signal variance that sessions' means take from two repeats alike.

    It passes for signal that no model explains. For sessions with k images of their own, it is 1/k.
    """
    sizes, together = counts.sum(axis=1), (counts @ counts.T).toarray()
    overlap = together / np.outer(sizes, sizes)
    # The mean over all trials is no loss.
    with_all = overlap @ sizes / sizes.sum()
    overlap += with_all @ sizes / sizes.sum() - with_all - with_all[:, None]
    repeats = together - np.diag(sizes)
    return float(np.average(overlap, weights=repeats if repeats.any() else together))


def _confounds_kinds(sample: np.ndarray, images: Any, counts: Any, session: np.ndarray) -> bool:
    """Whether z-scoring on all trials could remove real differences between sessions' images."""
    from scipy.sparse.csgraph import connected_components

    shared = (counts @ (counts > 0).T).toarray()
    # Enough common images link sessions. Where repeats are spread over many, any two have few.
    enough = np.minimum(FEWEST_TRIALS, shared.diagonal()[:, None] / (2 * len(shared)))
    linked = connected_components(shared >= enough, connection="strong")[1][session]
    if linked.any() and _levels_differ(_cell_means(sample, linked, images)):
        return True
    zscore_sessions(sample, session)
    cells = _cell_means(sample, session, images)
    cells = cells[cells.index.get_level_values(1).duplicated(keep=False)]
    # Z-scoring that is right leaves an image at one level in all of its sessions.
    return len(cells) > 0 and _levels_differ(cells - cells.groupby(level=1).transform("mean"), 1)


def refuse_confounded_sessions(values: np.ndarray, trials: TrialLabels, bins: int) -> None:
    """Refuse to choose between drift and a real difference where the data cannot tell."""
    counts, session, common = _design(trials)
    samples = _samples(values, bins) if common is None else []
    if any(_confounds_kinds(sample, trials.images, counts, session) for sample in samples):
        raise InputError(
            f"The sessions of {trials.source} differ in their responses, and have too few images "
            "in common to tell drift from a difference between their images. On the dataset, set "
            "`zscore: true` to remove the difference, which is right if sessions drew their "
            "images alike, or `zscore: false` to keep it, if the recording was stable."
        )
    if (lost := _signal_removed(counts)) > _MAX_SIGNAL_REMOVED:
        raise InputError(
            f"Each session of {trials.source} has so few images of its own that its mean holds "
            f"{lost:.0%} of their signal, and z-scoring would bias every score. On the dataset, "
            "set `zscore: false` if the recording was stable, or `zscore: true` to accept that. "
            "Sessions that shared one offset and gain can also be given one label."
        )


def remove_session_effects(values: np.ndarray, trials: TrialLabels, bins: int) -> dict[str, Any]:
    """Z-score (trials, bins x channels) by session in place, and say what was done.

    Z-scoring on all trials assumes that sessions drew their images alike. Where they did not, it
    sets the same images at different levels in different sessions. The images that every session
    showed then make the better reference, although their mean is noisier.
    """
    if trials.sessions is None:
        return {"zscore": False}
    (counts, session, common), reference = _design(trials), None
    if common is not None and not common.all():
        for sample in _samples(values, bins, _CHANNELS_COMPARED):
            zscore_sessions(sample, session)
            if _levels_differ(_cell_means(sample[common], session[common], common.nonzero()[0]), 1):
                reference = common
    # A working unit with no spike in a short bin is at its mean there, and is not missing.
    silent = np.zeros(values.shape, bool)
    for number in range(counts.shape[0] if bins > 1 else 0):
        part = values[session == number]
        varies = (np.fmax.reduce(part) > np.fmin.reduce(part)).reshape(bins, -1)
        silent[session == number] = (~varies & varies.any(axis=0)).ravel() & ~np.isnan(part)
    constant = zscore_sessions(values, session, reference)
    values[silent] = 0
    return {
        "zscore": True,
        "zscore_reference": "all trials" if reference is None else "images shown in every session",
        "sessions": counts.shape[0],
        "channels_constant_in_a_session": int(np.count_nonzero(constant[np.isnan(values).any(0)])),
    }
