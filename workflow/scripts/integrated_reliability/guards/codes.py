"""Numbers that stand for a missing value: masked if declared, and refused if they stand alone."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from integrated_reliability.errors import InputError

# NumPy fills masked floats with 1e20 and netCDF with 1e37; float32 cannot square either.
_LARGEST_RESPONSE = 1e18
_CUSTOMARY = re.compile(r"-?(99+(\.9+)?|888+|777+|1000+|12[78]|255|3276[78]|65535|214748364[78])")
_BLOCK_VALUES = 2**22


def _written(value: Any) -> str:
    return np.format_float_positional(value + 0, trim="-")


def _stands_alone(value: Any, column: np.ndarray) -> bool:
    """Whether a value is unlike the rest of its channel, as no tail, floor or ceiling is."""
    others = column[~np.isnan(column) & (column != value)]
    levels, times = np.unique(others), np.count_nonzero(column == value)
    if times == 0 or len(levels) < 2:
        return False
    # A channel of few levels has gaps by nature. In any other, a second code may be at the far end.
    is_graded = len(levels) >= 10
    span = np.ptp(levels[1:-1] if is_graded else levels)
    gap = max(levels[0] - value, value - levels[-1]) / span
    if value == 0 or _CUSTOMARY.fullmatch(_written(value)):
        # A burst of spikes can happen to count 99, but hardly twice.
        is_far = gap > (1 if value <= 0 or times > 1 else 3) if is_graded else value and gap > 10
    else:
        is_far = is_graded and gap > (10 if times > 2 else 1e6)
    # Among values that never tie, a whole number recurs only as a code, or at a floor.
    recurs = is_graded and times >= 5 and value % 1 == 0 and len(levels) > 0.9 * len(others)
    return bool(is_far or (recurs and (gap < 0 or (value < 0 and gap > 0.1))))


def _coded_cells(values: np.ndarray, sessions: Sequence[str] | None) -> Iterator[tuple[int, Any]]:
    """Yield each channel in which its least value, its greatest or 0 stands alone, with that."""
    session = np.unique(sessions or [""] * len(values), return_inverse=True)[1]
    # Where events are rare, zero is the usual response, whatever size the events have.
    some = values[:, :: values.shape[1] // 1000 + 1]
    is_sparse = np.count_nonzero(some == 0) > np.count_nonzero(~np.isnan(some)) / 2
    width = max(1, _BLOCK_VALUES // len(values))
    for start in range(0, values.shape[1], width):
        block = np.ascontiguousarray(values[:, start : start + width])
        low, high = np.fmin.reduce(block), np.fmax.reduce(block)
        inner = np.where((block == low) | (block == high), np.nan, block)
        next_low, next_high = np.fmin.reduce(inner), np.fmax.reduce(inner)
        span, zeros = next_high - next_low, np.count_nonzero(block == 0, axis=0)
        for suspects, worth_a_look in (
            (low, (next_low - low > span) | ((low < 0) & (low % 1 == 0))),
            (high, high - next_high > span),
            (np.zeros_like(low), (zeros >= 5) & (low < 0) & (high > 0)),
        ):
            for at in np.flatnonzero(worth_a_look & ~(is_sparse & (suspects == 0))):
                value, column = suspects[at], block[:, at]
                # Z-scoring masks a channel in the sessions in which it is constant.
                live = np.isin(session, session[(column != value) & ~np.isnan(column)])
                if _stands_alone(value, column[live]):
                    yield start + int(at), value
    # Counts and rates have no negative values, other than a code.
    code = np.nanmin(lows := np.fmin.reduce(values), initial=0)
    if code < 0 and code % 1 == 0 and np.nanmax(values) > 2 and values[values < 0].max() == code:
        yield int(np.nanargmin(lows)), code


def _pads_the_end(is_filled: np.ndarray, images: Sequence[str], repeats: int) -> bool:
    """Whether the marked trials (trials,) gather in the last repeat, or in the last rows."""
    first, last = is_filled.reshape(repeats, -1)[[0, -1]]
    only_last, only_first = np.sum(last & ~first), np.sum(first & ~last)
    start = len(images) - int(np.argmin(is_filled[::-1]))
    by_chance = is_filled[:start].mean() ** (len(images) - start)
    return bool(
        only_last - only_first > 4 * np.sqrt(only_last + only_first)
        or (len(set(images[start:])) >= 10 and by_chance < 1e-9)
    )


def _filled_trials(
    values: np.ndarray, images: Sequence[str], repeats: int
) -> Iterator[tuple[int, Any]]:
    """Yield a trial for each value that fills whole trials, unlike any other trial."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    others = values[:, :: values.shape[1] // 1000 + 1][low < high]
    is_whole = np.sum(~np.isnan(values[low == high]), axis=1) >= min(4, values.shape[1])
    fills = np.unique(low[low == high][is_whole])
    if not len(others):
        return
    # Where any number can fill a trial, as in very smooth data, a round one does so by chance.
    if any(value % 1 and np.nanmin(others) < value < np.nanmax(others) for value in fills):
        return
    for value in fills:
        is_filled = (low == high) & (low == value)
        differing = np.count_nonzero(~np.isnan(others) & (others != value), axis=1)
        # Among sparse counts, silent trials have neighbours with a spike or two.
        is_alone = differing.min() > max(3, np.median(differing) / 4)
        is_alone |= value == 0 and not (others == 0).any()
        if is_alone or (value == 0 and _pads_the_end(is_filled, images, repeats)):
            yield int(np.argmax(is_filled)), value


def mask_codes(
    values: np.ndarray,
    images: Sequence[str],
    channels: Sequence[str],
    where: str,
    *,
    missing_values: Sequence[float] = (),
    real_values: Sequence[float] = (),
    sessions: Sequence[str] | None = None,
    repeats: int = 1,
) -> int:
    """Put NaN for the declared codes in (trials, channels), count them, and refuse other codes.

    `sessions` labels the trials if they will be z-scored. `repeats` is the length of the file's
    axis of repeats, if it has one; the trials then run through all images that many times.
    """
    missing, real = (np.array(codes, values.dtype) for codes in (missing_values, real_values))

    def refuse(value: Any, place: str) -> None:
        if value not in real:
            raise InputError(
                f"{where} has the value {_written(value)} {place}, unlike its other responses. If "
                f"that marks missing data, set `missing_values: [{_written(value)}]` on the "
                f"dataset. If it was measured, set `real_values: [{_written(value)}]`."
            )

    before = np.count_nonzero(np.isnan(values)) if len(missing) else 0
    for code in missing:
        # A single zero can be a count of no spikes, even in a file that is padded with zeros.
        values[values == code if code else ~np.any(np.abs(values) > 0, axis=1)] = np.nan
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    for trial in np.flatnonzero(largest > _LARGEST_RESPONSE).tolist():
        channel = int(np.nanargmax(np.abs(values[trial])))
        raise InputError(
            f"{where} holds infinite or huge values, first {values[trial, channel]:g} in the "
            f"channel {channels[channel % len(channels)]!r} on a trial of {images[trial]!r}. "
            "Write NaN where a value is missing or masked, or list its code in `missing_values`."
        )
    for row, value in _filled_trials(values, images, repeats):
        refuse(value, f"in every channel of trial {row + 1:,}")
    for channel, value in _coded_cells(values, sessions):
        if value in missing:
            values[values[:, channel] == value, channel] = np.nan
        else:
            refuse(value, f"in the channel {channels[channel % len(channels)]!r}")
    return int(np.count_nonzero(np.isnan(values)) - before) if len(missing) else 0
