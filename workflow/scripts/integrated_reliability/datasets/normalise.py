"""What is done to values on import: large offsets are removed, and sessions z-scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.storage.responses import Responses

_BLOCK_VALUES = 2**22
# Up to this many times a column's range, its offset leaves four of float32's seven digits.
_LARGEST_OFFSET = 1e3


def as_float32(values: np.ndarray, sessions: Sequence[str] | None = None) -> tuple[np.ndarray, int]:
    """Convert (rows, columns), first centring the columns that would drown in their offset.

    Also gives their number. No score depends on an offset, and z-scoring removes each session's.
    """
    stored, centred = np.ascontiguousarray(values, np.float32), np.zeros(values.shape[1], bool)
    labels = np.asarray(sessions or [""] * len(values))
    for session in np.unique(labels) if values.dtype != np.float32 else ():
        rows = labels == session
        part = values[rows] if sessions else values
        low, high = np.fmin.reduce(part), np.fmax.reduce(part)
        drowned = (np.abs(low) > _LARGEST_OFFSET * (high - low)) & (high > low)
        stored[np.ix_(rows, drowned)] = part[:, drowned] - np.nanmean(part[:, drowned], axis=0)
        centred |= drowned
    return stored, int(centred.sum())


def with_reliability(values: np.ndarray, responses: Responses, where: str) -> Responses:
    """Add the (channels,) reliabilities of averaged responses, with NaN where one is unknown."""
    if responses.times is not None and len(responses.times) > 1:
        problem = "holds for one time, and the responses have several. Set a `window` of one bin"
    elif len(set(responses.images)) < len(responses.images):
        problem = "is for averaged responses, and these have repeats, which measure it. Remove it"
    elif values.shape != (len(responses.channels),):
        problem = f"has {values.size:,} values. Give one for each channel"
    elif np.isnan(values).all() or (np.abs(values) > 1).any():
        problem = "must hold correlations, from -1 to 1. Divide percentages by 100"
    else:
        return replace(responses, reliability=values)
    raise InputError(f"{where} {problem}.")


def zscore(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Z-score each channel of one session's float (trials, channels) array, in place.

    NaN is passed over. `reference` (trials,) marks the trials that give the mean and the standard
    deviation; all of them by default. A channel that does not vary there has no z-score: it becomes
    NaN, and is marked in the (channels,) array that is returned.
    """
    constant = np.empty(values.shape[1], dtype=bool)
    width = max(1, _BLOCK_VALUES // len(values))
    for start in range(0, values.shape[1], width):
        columns = slice(start, start + width)
        block = values[:, columns].astype(np.float64)
        sample = block if reference is None else block[reference]
        # Compared exactly: the computed variance of a constant need not be zero.
        varies = np.fmax.reduce(sample) > np.fmin.reduce(sample)
        counted = np.isfinite(sample) & varies
        count = np.where(varies, counted.sum(axis=0), np.nan)
        mean = sample.sum(axis=0, where=counted) / count
        deviation = np.sqrt(np.square(sample - mean).sum(axis=0, where=counted) / count)
        values[:, columns] = (block - mean) / deviation
        constant[columns] = ~varies
    return constant


def zscore_sessions(
    values: np.ndarray, sessions: Sequence[str] | np.ndarray, reference: np.ndarray | None = None
) -> np.ndarray:
    """Apply `zscore` to each session's trials, in place.

    Returns (channels,): the number of sessions in which each channel was constant or absent.
    """
    labels = np.asarray(sessions)
    constant = np.zeros(values.shape[1], dtype=int)
    for session in np.unique(labels):
        rows = labels == session
        part = values[rows]
        constant += zscore(part, None if reference is None else reference[rows])
        values[rows] = part
    return constant
