"""What the reader of every format gives: a trials x channels matrix that is not yet in memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.containers import choose_array, read_array
from integrated_reliability.datasets.files.formats import check_size
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError

# As they are stored, after any axes of length 1. With x and y, `channels` is a volume's z.
_ORDER = ("repeats", "images", "trials", "time", "x", "y", "channels")


@dataclass(frozen=True)
class Matrix:
    """A response file's layout, and the means to read it.

    Attributes:
        rows: how many trials or images it holds.
        channels: how many it holds.
        read: from the positions of some channels to floats (repeats, rows, samples, channels), or
            any shape in that order. Only the samples in `bins` are read.
        repeats: the length of its `repeats` axis.
        bins: the time axis, if there is one.
        kinds: (channels,) each one's type of sensor, which decides its unit.
        names, regions, coordinates: those of each channel, if the file or an atlas gives them.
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


def count_mismatch(settings: SubjectFiles, listed: int, found: int, hint: str = "") -> InputError:
    """Say that the responses and the table differ in length."""
    axis, table = settings.row_axis, settings.trials or settings.image_table or settings.images
    return InputError(
        f"{settings.responses} has {found:,} {axis}, but {table} lists {listed:,}. "
        f"{hint or f'Both must hold the same {axis}, in the same order.'}"
    )


def named_axes(settings: SubjectFiles, shape: Sequence[int], listed: int) -> list[str]:
    """Name an array's axes without guessing. Those of length 1 may be left with their position."""
    rows = settings.row_axis
    # GLMsingle stores volumes, and a surface as (vertices, 1, 1, trials).
    if shape[3:] == (listed,) and not settings.axes:
        return ["channels", "1", "2", rows] if shape[1:3] == (1, 1) else [*_ORDER[-3:], rows]
    axes = list(settings.axes or [rows, "channels"])
    described = f"the shape {' x '.join(map(str, shape)) or 'of a single number'}"
    meant = [at for at, length in enumerate(shape) if length != 1 or len(shape) == len(axes)]
    if len(meant) != len(axes):
        raise InputError(
            f"{settings.responses} has {described}, which does not fit [{', '.join(axes)}]. Name "
            "its `axes`, such as [trials, channels, time] or [channels, images, repeats]."
        )
    if not settings.axes and all(shape[at] == listed for at in meant):
        raise InputError(
            f"{settings.responses} has {described}, so either axis could be the {rows}. "
            f"Set `axes: [{rows}, channels]` or `axes: [channels, {rows}]`."
        )
    if (found := shape[meant[axes.index(rows)]]) != listed:
        hint = f"It has {described}; if that is right, put `axes` in order."
        if len(axes) == 2:
            hint = f"If its axes are the other way round, set `axes: [{axes[1]}, {axes[0]}]`."
        raise count_mismatch(settings, listed, found, hint if listed in shape else "")
    return [axes[meant.index(at)] if at in meant else str(at) for at in range(len(shape))]


def open_array(settings: SubjectFiles, listed: int) -> Matrix:
    """Check a binary array's shape against the `listed` rows of its table."""
    path = settings.responses
    array = choose_array(path, settings.variable, lambda shape: sum(n > 1 for n in shape) > 1)
    axes = named_axes(settings, array.shape, listed)
    order = np.argsort([_ORDER.index(name) if name in _ORDER else -1 for name in axes]).tolist()
    sizes = dict(zip(axes, array.shape, strict=True))
    bins = settings.bins(sizes["time"]) if "time" in axes else None

    def read(chosen: np.ndarray) -> np.ndarray:
        if "x" in axes:
            values = read_array(path, array, order, {}).reshape(listed, -1)
            return values if len(chosen) == values.shape[1] else values[:, chosen]
        samples = {axes.index("time"): np.r_[bins.samples]} if bins else {}
        return read_array(path, array, order, {**samples, axes.index("channels"): chosen})

    if "x" not in axes:
        return Matrix(listed, sizes["channels"], read, sizes.get("repeats", 1), bins)
    check_size(path, listed, math.prod(grid := array.shape[:3]))
    names = [f"{x}_{y}_{z}" for x, y, z in np.ndindex(*grid)]
    return Matrix(listed, len(names), read, names=names, notes=[f"read as volumes of {grid}"])
