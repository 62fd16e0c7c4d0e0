"""What the reader of every format gives: a trials x channels matrix that is not yet in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError


@dataclass(frozen=True)
class Matrix:
    """A response file's layout, and the means to read it.

    Attributes:
        rows: how many trials or images it holds.
        channels: how many it holds.
        read: from a (channels,) mask to floats (repeats x rows, samples x chosen channels), with
            the first repeat and the first sample first. Only the samples in `bins` are read.
        bins: the time axis, if there is one.
        kinds: (channels,) each one's type of sensor, which decides its unit.
        repeats: the length of its `repeats` axis.
        names: the channels' names, if the file has them.
        regions: (channels,) each one's region, if an atlas gives them.
        coordinates: (channels, 3) voxel indices, or (channels, 1) places on a surface.
        metadata: the `space` and `shape` of a volume or surface.
        notes: what was passed over, for the check.
    """

    rows: int
    channels: int
    read: Callable[[np.ndarray], np.ndarray]
    repeats: int = 1
    bins: TimeBins | None = None
    kinds: list[str] | None = None
    names: list[str] | None = None
    regions: list[str] | None = None
    coordinates: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def samples(self) -> int:
        """How many are read of each trial."""
        return self.bins.length if self.bins else 1


def float_type(stored: np.dtype) -> np.dtype:
    """Give the smallest type that holds stored values exactly, and NaN."""
    return np.dtype(np.float32 if np.can_cast(stored, np.float32) else np.float64)


def count_mismatch(settings: SubjectFiles, listed: int, found: int, hint: str = "") -> InputError:
    """Say that the responses and the table differ in length."""
    axis, table = settings.row_axis, settings.trials or settings.image_table or settings.images
    return InputError(
        f"{settings.responses} has {found:,} {axis}, but {table} lists {listed:,}. "
        f"{hint or f'Both must hold the same {axis}, in the same order.'}"
    )


def checked_axes(settings: SubjectFiles, shape: Sequence[int], listed: int) -> list[str]:
    """Name an array's axes, refusing to guess and checking its length against the table's."""
    path, rows = settings.responses, settings.row_axis
    described = f"{path} has the shape {' x '.join(map(str, shape)) or 'of a single number'}"
    axes = settings.axes or [rows, "channels"]
    if len(axes) != len(shape):
        raise InputError(
            f"{described}, which does not fit the axes [{', '.join(axes)}]. Name them in `axes`, "
            "such as [trials, channels, time] or [channels, images, repeats]."
        )
    if not settings.axes and shape[0] == shape[1] == listed:
        raise InputError(
            f"{described}, so either axis could be the {rows}. "
            f"Set `axes: [{rows}, channels]` or `axes: [channels, {rows}]`."
        )
    if (found := shape[axes.index(rows)]) != listed:
        hint = f"Its shape is {' x '.join(map(str, shape))}; if that is right, put `axes` in order."
        if len(axes) == 2:
            hint = f"If its axes are the other way round, set `axes: [{axes[1]}, {axes[0]}]`."
        raise count_mismatch(settings, listed, found, hint if listed in shape else "")
    return list(axes)


def over_time(settings: SubjectFiles, series: Matrix, listed: int) -> Matrix:
    """Deal a series of maps into `listed` rows and their samples, if `axes` says in which order."""
    if not settings.axes:
        return series
    samples, left_over = divmod(series.rows, listed)
    if left_over:
        hint = f"With time in `axes`, it must hold a multiple of {listed:,} maps."
        raise count_mismatch(settings, listed, series.rows, hint)
    bins, maps = settings.bins(samples), np.arange(series.rows)
    is_by_row = settings.axes.index(settings.row_axis) < settings.axes.index("time")
    order = maps.reshape(listed, samples) if is_by_row else maps.reshape(samples, listed).T

    def read(chosen: np.ndarray) -> np.ndarray:
        return series.read(chosen)[order[:, bins.samples]].reshape(listed, -1)

    return replace(series, rows=listed, read=read, bins=bins)


def check_real(path: str, dtype: np.dtype) -> None:
    """Refuse an array of anything but real numbers."""
    if dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {dtype}. Save an array of real numbers.")
