"""What the reader of every format gives: a trials x channels matrix that is not yet in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.trials import Trials
from integrated_reliability.errors import InputError


@dataclass(frozen=True)
class Matrix:
    """A response file's layout, and the means to read it.

    Attributes:
        channels: how many it holds.
        read: from a (channels,) mask to floats (repeats x rows, chosen channels), with all rows
            of the first repeat first.
        repeats: the length of its `repeats` axis.
        names: the channels' names, if the file has them.
        regions: (channels,) each one's region, if an atlas gives them.
        coordinates: (channels, 3) voxel indices, or (channels, 1) places on a surface.
        metadata: the `space` and `shape` of a volume or surface.
        notes: what was passed over, for the check.
    """

    channels: int
    read: Callable[[np.ndarray], np.ndarray]
    repeats: int = 1
    names: list[str] | None = None
    regions: list[str] | None = None
    coordinates: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def float_type(stored: np.dtype) -> np.dtype:
    """Give the smallest type that holds stored values exactly, and NaN."""
    return np.dtype(np.float32 if np.can_cast(stored, np.float32) else np.float64)


def row_axis(settings: SubjectFiles) -> str:
    """Name the axis that the subject's table describes."""
    return "trials" if settings.trials else "images"


def count_mismatch(settings: SubjectFiles, trials: Trials, found: int, hint: str = "") -> str:
    """Say that the responses and the table differ in length."""
    axis = row_axis(settings)
    return (
        f"{settings.responses} has {found:,} {axis}, but {trials.source} lists "
        f"{len(trials):,}. {hint or f'Both must hold the same {axis}, in the same order.'}"
    )


def checked_axes(settings: SubjectFiles, shape: Sequence[int], trials: Trials) -> list[str]:
    """Name an array's axes, refusing to guess and checking its length against the table."""
    path, rows = settings.responses, row_axis(settings)
    described = f"{path} has the shape {' x '.join(map(str, shape)) or 'of a single number'}"
    axes = settings.axes or [rows, "channels"]
    if len(axes) != len(shape):
        raise InputError(
            f"{described}, which does not fit the axes [{', '.join(axes)}]. Name two or three in "
            "`axes`, such as [channels, images, repeats]. Average over any others, such as time."
        )
    if not settings.axes and shape[0] == shape[1] == len(trials):
        raise InputError(
            f"{described}, so either axis could be the {rows}. "
            f"Set `axes: [{rows}, channels]` or `axes: [channels, {rows}]`."
        )
    if (found := shape[axes.index(rows)]) != len(trials):
        hint = f"Its shape is {' x '.join(map(str, shape))}; if that is right, put `axes` in order."
        if len(axes) == 2:
            hint = f"If its axes are the other way round, set `axes: [{axes[1]}, {axes[0]}]`."
        raise InputError(
            count_mismatch(settings, trials, found, hint if len(trials) in shape else "")
        )
    return list(axes)


def check_real(path: str, dtype: np.dtype) -> None:
    """Refuse an array of anything but real numbers."""
    if dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {dtype}. Save an array of real numbers.")
