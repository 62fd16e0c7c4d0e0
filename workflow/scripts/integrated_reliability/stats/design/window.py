"""The bins of time that a summary averages."""

from collections.abc import Iterable, Sequence
from math import inf

from integrated_reliability.errors import InputError


def summary_times(times: Iterable[float], window: Sequence[float] | None) -> list[float]:
    """Choose the bins in [start, stop): by default those from 0 ms on, or else all."""
    times, (start, stop) = sorted(times), window or (0, inf)
    inside = [time for time in times if start <= time < stop]
    if window and not inside:
        raise InputError(
            f"`verdicts.summary_window` is {list(window)}, but the bins are from "
            f"{times[0]:g} to {times[-1]:g} ms. Give a start and a later stop that hold some."
        )
    return inside or times
