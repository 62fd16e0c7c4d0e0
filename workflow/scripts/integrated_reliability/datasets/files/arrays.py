"""Responses in a binary array with two or three named axes."""

import math
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.containers import StoredArray, find_array
from integrated_reliability.datasets.files.formats import BLOCK_VALUES, check_size, reading
from integrated_reliability.datasets.files.matrix import (
    Matrix,
    check_real,
    checked_axes,
    float_type,
    row_axis,
)
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.trials import Trials


def _blocks(source: Any) -> tuple[int, int]:
    """Choose the axis to step along, and a step that reads each of HDF5's chunks once."""
    chunks = getattr(source, "chunks", None) or (1,) * source.ndim
    slabs = [source.size // size * chunk for size, chunk in zip(source.shape, chunks, strict=True)]
    axis = next(at for at, slab in enumerate(slabs) if slab <= max(BLOCK_VALUES, min(slabs)))
    return axis, chunks[axis] * max(1, BLOCK_VALUES // slabs[axis])


def _read(path: str, array: StoredArray, axes: list[str], chosen: np.ndarray) -> np.ndarray:
    """Copy the chosen channels, a block at a time, into floats (trials, channels)."""
    source = array.open()
    check_real(path, source.dtype)
    axes = axes[::-1] if array.is_reversed else axes
    # Axes of length 1 that have no meaning come first, and vanish in the last reshape.
    named = [name for name in ("repeats", "images", "trials", "x", "y", "channels") if name in axes]
    order = [name for name in axes if name not in named] + named
    sizes = {**dict(zip(axes, source.shape, strict=True)), "channels": int(chosen.sum())}
    values = np.empty([sizes[name] for name in order], float_type(source.dtype))
    target = values.transpose([order.index(name) for name in axes])
    axis, step = _blocks(source)
    before, written = (slice(None),) * axis, 0
    for start in range(0, source.shape[axis], step):
        span = slice(start, start + step)
        wanted = chosen[span] if axes[axis] == "channels" else chosen
        block = np.compress(wanted, source[(*before, span)], axis=axes.index("channels"))
        if array.is_missing is not None:
            block = np.where(array.is_missing(block), np.nan, block)
        target[(*before, slice(written, written + block.shape[axis]))] = block
        written += block.shape[axis]
    return values.reshape(-1, math.prod(sizes.get(name, 1) for name in ("x", "y", "channels")))


def _all_axes(settings: SubjectFiles, shape: tuple[int, ...], trials: Trials) -> list[str]:
    """Name every axis, giving those of length 1 that `axes` leaves out their position."""
    long = [at for at, length in enumerate(shape) if length != 1]
    if len(long) == len(shape) or len(long) != (len(settings.axes) or 2):
        return checked_axes(settings, shape, trials)
    names = dict(zip(long, checked_axes(settings, [shape[at] for at in long], trials), strict=True))
    return [names.get(at, str(at)) for at in range(len(shape))]


def _open_volume(path: str, array: StoredArray, rows: str) -> Matrix:
    """Open (x, y, z, trials), as GLMsingle stores it. A surface is (vertices, 1, 1, trials)."""
    *grid, _ = array.shape

    def read(chosen: np.ndarray) -> np.ndarray:
        with reading(path, "an array"):
            values = _read(path, array, ["x", "y", "channels", rows], np.ones(grid[2], bool))
        return values if chosen.all() else values[:, chosen]

    check_size(path, array.shape[3], math.prod(grid))
    if grid[1:] == [1, 1]:
        return Matrix(grid[0], read)
    names = [f"{x}_{y}_{z}" for x, y, z in np.ndindex(*grid)]
    notes = [f"read as volumes of {' x '.join(map(str, grid))}"]
    return Matrix(len(names), read, names=names, notes=notes)


def open_array(settings: SubjectFiles, ending: str, trials: Trials) -> Matrix:
    """Check an array's shape against its table."""
    path = settings.responses
    array = find_array(path, ending, settings.variable)
    if len(array.shape) == 4 and array.shape[3] == len(trials) and not settings.axes:
        return _open_volume(path, array, row_axis(settings))
    axes = _all_axes(settings, array.shape, trials)
    sizes = dict(zip(axes, array.shape, strict=True))

    def read(chosen: np.ndarray) -> np.ndarray:
        with reading(path, f"a {ending} file"):
            return _read(path, array, axes, chosen)

    return Matrix(sizes["channels"], read, sizes.get("repeats", 1))
