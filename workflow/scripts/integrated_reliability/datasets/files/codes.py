"""Numbers that stand for a missing value, and so are no responses."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.formats import BLOCK_VALUES
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.trials import Trials
from integrated_reliability.errors import InputError

# NumPy fills masked floats with 1e20 and netCDF with 1e37; float32 cannot square either.
_LARGEST_RESPONSE = 1e18
_CUSTOMARY = re.compile(r"-?(99+(\.9+)?|888+|777+|1000+)|-(1|9|100)")
_INTEGER_LIMITS = [
    limit for bits in (7, 8, 15, 16, 31, 32) for limit in (2**bits - 1, 1 - 2**bits, -(2**bits))
]
# A channel with fewer different values has gaps between them by nature.
_FEWEST_LEVELS = 10


def _written(value: Any) -> str:
    return np.format_float_positional(value + 0, trim="-")


def _is_customary(value: Any) -> bool:
    return bool(_CUSTOMARY.fullmatch(_written(value)) or value in _INTEGER_LIMITS)


def _is_code(value: Any, column: np.ndarray) -> bool:
    """Whether a value stands apart from the rest of its channel, as no heavy tail does.

    A tail's extremes are far out too, but they are neither round numbers nor equal to each other.
    """
    levels, counts = np.unique(column[~np.isnan(column) & (column != value)], return_counts=True)
    times = np.count_nonzero(column == value)
    if times == 0 or len(levels) < 2:
        return False
    is_graded = len(levels) >= _FEWEST_LEVELS
    # Another code may lie at the other end.
    inner = levels[1:-1] if is_graded else levels
    gap = max(levels[0] - value, value - levels[-1]) / (inner[-1] - inner[0])
    if value == 0:
        piles_up = levels[0] < 0 < levels[-1] and times >= 5 * counts.max()
        return bool(is_graded and (gap > 1 or piles_up))
    if _is_customary(value):
        # A burst of spikes can happen to count 99 or 255, but hardly twice.
        return bool(gap > (10 if not is_graded else 1 if value < 0 or times > 1 else 3))
    return bool(is_graded and gap > (10 if times > 2 else 1e6))


def _suspects(values: np.ndarray) -> Iterator[tuple[int, Any]]:
    """Yield the channels and values that deserve a closer look, from a few passes over all."""
    width = max(1, BLOCK_VALUES // len(values))
    for start in range(0, values.shape[1], width):
        block = np.ascontiguousarray(values[:, start : start + width])
        low, high = np.fmin.reduce(block), np.fmax.reduce(block)
        inner = np.where((block == low) | (block == high), np.nan, block)
        next_low, next_high = np.fmin.reduce(inner), np.fmax.reduce(inner)
        span = next_high - next_low
        for at in np.flatnonzero(next_low - low > span):
            yield start + int(at), low[at]
        for at in np.flatnonzero(high - next_high > span):
            yield start + int(at), high[at]
        # Zeros in the middle of a channel's range, far more often than a value nearby.
        zeros = np.count_nonzero(block == 0, axis=0)
        for at in np.flatnonzero((zeros >= 5) & (low < 0) & (high > 0)):
            column = block[:, at]
            if zeros[at] >= 5 * np.count_nonzero(column == column[column > 0].min()):
                yield start + int(at), values.dtype.type(0)


def _coded_cells(values: np.ndarray, trials: Trials) -> Iterator[tuple[int, Any]]:
    """Yield each channel that holds a code, with the code."""
    sessions = np.unique(trials.sessions or [""] * len(trials), return_inverse=True)[1]
    for channel, value in _suspects(values):
        column = values[:, channel]
        if trials.sessions:
            # Z-scoring masks a channel in the sessions in which it is constant.
            column = column[np.isin(sessions, sessions[(column != value) & ~np.isnan(column)])]
        if _is_code(value, column):
            yield channel, value
    # Counts and rates have no negative values, other than a code.
    lows = np.fmin.reduce(values)
    negative = np.unique(lows[lows < 0])
    if len(negative) == 1 and _is_customary(negative[0]) and np.nanmax(values) > 2:
        below = np.count_nonzero(values < 0)
        if below == np.count_nonzero(values == negative[0]):
            yield int(np.nanargmin(lows)), negative[0]


def _pads_the_end(is_filled: np.ndarray, trials: Trials, repeats: int) -> bool:
    """Whether the marked trials (trials,) gather in the last repeat, or in the last rows."""
    first, last = is_filled.reshape(repeats, -1)[[0, -1]]
    only_last, only_first = np.sum(last & ~first), np.sum(first & ~last)
    tail = int(np.argmin(is_filled[::-1]))
    usual = is_filled[: len(is_filled) - tail].mean()
    return bool(
        only_last - only_first > 4 * np.sqrt(only_last + only_first)
        or (len(set(trials.images[len(trials) - tail :])) >= 10 and usual**tail < 1e-9)
    )


def _filled_trials(values: np.ndarray, trials: Trials, repeats: int) -> Iterator[tuple[int, Any]]:
    """Yield a trial for each value that fills whole trials, and that no other trial comes near."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    varied = low < high
    if not varied.any() or not (low == high).any():
        return
    others = values[:, :: values.shape[1] // 1000 + 1][varied]
    present = np.count_nonzero(~np.isnan(others), axis=1)
    for value in np.unique(low[low == high]):
        is_filled = (low == high) & (low == value)
        equal = np.count_nonzero(others == value, axis=1)
        differing = present - equal
        # Among sparse counts, silent trials have neighbours with a spike or two.
        is_alone = differing.min() > max(3, np.median(differing) / 4)
        is_unseen = not equal.any() and (value == 0 or _is_customary(value))
        is_whole = np.count_nonzero(values[is_filled] == value, axis=1).max() >= min(
            4, values.shape[1]
        )
        if (is_whole and (is_alone or is_unseen)) or (
            value == 0 and _pads_the_end(is_filled, trials, repeats)
        ):
            yield int(np.argmax(is_filled)), value


def _refuse_huge(path: str, values: np.ndarray, trials: Trials, channels: Sequence[str]) -> None:
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    if np.any(largest > _LARGEST_RESPONSE):
        trial = int(np.argmax(largest > _LARGEST_RESPONSE))
        channel = int(np.nanargmax(np.abs(values[trial])))
        raise InputError(
            f"{path} holds infinite or huge values, first {values[trial, channel]:g} in the "
            f"channel {channels[channel]!r} on a trial of {trials.images[trial]!r}. Write NaN "
            "where a value is missing or masked, or list its code in `missing_values`."
        )


def mask_codes(
    settings: SubjectFiles,
    values: np.ndarray,
    trials: Trials,
    channels: Sequence[str],
    repeats: int,
) -> int:
    """Put NaN for the declared codes in (trials, channels), count them, and refuse other codes."""
    path = settings.responses
    missing, real = (
        np.array(codes, values.dtype) for codes in (settings.missing_values, settings.real_values)
    )

    def refusal(value: Any, place: str) -> InputError:
        return InputError(
            f"{path} has the value {_written(value)} {place}, unlike its other responses. If that "
            f"marks missing data, set `missing_values: [{_written(value)}]` on the dataset. If it "
            f"was measured, set `real_values: [{_written(value)}]`."
        )

    before = np.count_nonzero(np.isnan(values)) if len(missing) else 0
    for code in missing:
        # A single zero can be a count of no spikes, even in a file that is padded with zeros.
        values[values == code if code else ~np.any(np.abs(values) > 0, axis=1)] = np.nan
    _refuse_huge(path, values, trials, channels)
    for trial, value in _filled_trials(values, trials, repeats):
        if value not in real:
            raise refusal(value, f"in every channel of trial {trial + 1:,}")
    for channel, value in _coded_cells(values, trials):
        if value in missing:
            values[values[:, channel] == value, channel] = np.nan
        elif value not in real:
            raise refusal(value, f"in the channel {channels[channel]!r}")
    return int(np.count_nonzero(np.isnan(values)) - before) if len(missing) else 0
