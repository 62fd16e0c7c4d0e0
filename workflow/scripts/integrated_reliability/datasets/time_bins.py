"""A time axis: its samples' times, and their averages in a window or in bins. All are in ms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from integrated_reliability.errors import InputError

# A list, or the first sample's time and the step between samples.
Times = ArrayLike | Mapping[str, float]
MAX_BINS = 10_000
# Times are rounded to a nanosecond, so that 0.1 + 0.2 lies on the edge at 0.3.
_DIGITS = 6


def _sample_times(times: Times | None, samples: int, where: str) -> np.ndarray:
    if isinstance(times, Mapping) and set(times) == {"start", "step"}:
        times = times["start"] + times["step"] * np.arange(samples)
    listed = np.asarray(times)
    if listed.ndim != 1 or listed.dtype.kind not in "iuf":
        raise InputError(
            f"{where} has a time axis, so it needs `times` in ms: a list of numbers, or the first "
            "and the step, as in `times: {start: -100, step: 20}`."
        )
    if len(listed) != samples:
        raise InputError(
            f"{where} has {samples:,} samples in time, but `times` lists {len(listed):,}. Correct "
            "it, or the order of `axes`."
        )
    listed = listed.astype(float).round(_DIGITS) + 0.0
    if not (np.isfinite(listed).all() and (np.diff(listed) > 0).all()):
        raise InputError(f"The `times` of {where} must rise. Put the samples in order.")
    return listed


def bin_edges(window: Sequence[float], bin_width: float | None) -> np.ndarray:
    """Divide [start, stop) into bins, or leave it whole, and give the (bins + 1,) edges."""
    if len(window) != 2 or not -np.inf < window[0] < window[1] < np.inf:
        raise InputError(f"`window` is {list(window)}. Give a start and a later stop, in ms.")
    start, stop = window
    count = 1 if bin_width is None else (stop - start) / bin_width
    if not 1 <= round(count, _DIGITS) <= MAX_BINS or round(count, _DIGITS) % 1:
        raise InputError(
            f"From {start:g} to {stop:g} ms there are {count:g} bins of {bin_width:g} ms. Choose "
            f"a `window` and a `bin_width` that give a whole number, from 1 to {MAX_BINS:,}."
        )
    return np.linspace(start, stop, round(count) + 1).round(_DIGITS)


def middles(edges: np.ndarray) -> np.ndarray:
    """Give each bin's time, which does not depend on how often a subject was sampled."""
    return np.asarray((edges[:-1] + edges[1:]) / 2).round(_DIGITS) + 0.0


@dataclass(frozen=True)
class TimeBins:
    """Which samples make up each bin.

    Attributes:
        times: (bins,) each bin's time.
        bounds: (bins + 1,) each bin's first sample, and the one after the last bin.
        recorded: the number of samples, in a bin or not.
    """

    times: np.ndarray
    bounds: np.ndarray
    recorded: int

    @property
    def samples(self) -> slice:
        """The samples that lie in some bin."""
        return slice(int(self.bounds[0]), int(self.bounds[-1]))

    @property
    def length(self) -> int:
        """How many those are."""
        return int(self.bounds[-1] - self.bounds[0])

    def average(self, values: np.ndarray) -> np.ndarray:
        """Average floats (rows, `samples` x columns) into (rows, bins x columns).

        A bin that lacks a sample is missing, since the others would stand for another time.
        """
        starts, sizes = self.bounds[:-1] - self.bounds[0], np.diff(self.bounds)
        if (sizes == 1).all():
            return values
        samples = values.reshape(len(values), self.length, -1)
        means = np.empty((len(values), len(sizes), samples.shape[2]), values.dtype)
        for at, (start, size) in enumerate(zip(starts, sizes, strict=True)):
            means[:, at] = samples[:, start : start + size].mean(axis=1, dtype=float)
        return means.reshape(len(values), -1)


def time_bins(
    times: Times | None,
    samples: int,
    where: str,
    window: Sequence[float] | None = None,
    bin_width: float | None = None,
) -> TimeBins:
    """Check the times of `samples` samples, and sort them into bins.

    Args:
        times: as the user gave them.
        samples: the length of the time axis.
        where: names the recording in errors.
        window: [start, stop). Without a `bin_width`, it is one bin.
        bin_width: without a `window`, bins start at its multiples, so that none straddles 0.
            With neither, each sample is a bin.
    """
    listed = _sample_times(times, samples, where)
    if window is None and bin_width is None:
        if samples > MAX_BINS:
            raise InputError(f"{where} has over {MAX_BINS:,} samples in time. Set a `bin_width`.")
        return TimeBins(listed, np.arange(samples + 1), samples)
    if bin_width is not None and not bin_width > 0:
        raise InputError(f"`bin_width` is {bin_width}. Give a positive number of ms.")
    # A bin is whole if the samples just before and after the recording would lie outside it.
    step = float(np.median(np.diff(listed))) if samples > 1 else np.inf
    before, after = round(listed[0] - step, _DIGITS), round(listed[-1] + step, _DIGITS)
    if window is None:
        first, last = np.floor(np.round(np.array([before, after]) / bin_width, _DIGITS))
        window = ((first + 1) * bin_width, last * bin_width)
    edges = bin_edges(window, bin_width)
    bounds = np.searchsorted(listed, edges)
    if edges[0] <= before or edges[-1] > after or not np.diff(bounds).all():
        raise InputError(
            f"{where} has a sample every {step:g} ms from {listed[0]:g} to {listed[-1]:g} ms, "
            f"which does not fill bins of {edges[1] - edges[0]:g} ms from {edges[0]:g} to "
            f"{edges[-1]:g} ms. Correct `window` or `bin_width`; all times are in ms."
        )
    return TimeBins(middles(edges), bounds, samples)
