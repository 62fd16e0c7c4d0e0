"""Responses in a binary array with named axes."""

import math
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.containers import StoredArray, choose_array, list_arrays
from integrated_reliability.datasets.files.formats import BLOCK_VALUES, check_size, reading
from integrated_reliability.datasets.files.matrix import (
    Matrix,
    check_real,
    checked_axes,
    float_type,
)
from integrated_reliability.datasets.files.subject import SubjectFiles

# As they are stored. With x and y, the axis `channels` is a volume's z.
_ORDER = ("repeats", "images", "trials", "time", "x", "y", "channels")


def _blocks(source: Any) -> tuple[int, int]:
    """Choose the axis to step along, and a step that reads each of HDF5's chunks once."""
    chunks = getattr(source, "chunks", None) or (1,) * source.ndim
    slabs = [source.size // size * chunk for size, chunk in zip(source.shape, chunks, strict=True)]
    axis = next(at for at, slab in enumerate(slabs) if slab <= max(BLOCK_VALUES, min(slabs)))
    return axis, chunks[axis] * max(1, BLOCK_VALUES // slabs[axis])


def _read(
    path: str, array: StoredArray, axes: list[str], wanted: dict[str, np.ndarray]
) -> np.ndarray:
    """Copy what a mask for some axes marks, a block at a time, into floats (trials, columns)."""
    source = array.open()
    check_real(path, source.dtype)
    axes = axes[::-1] if array.is_reversed else axes
    # Axes of length 1 that have no meaning come first, and vanish in the last reshape.
    order = sorted(axes, key=lambda name: _ORDER.index(name) if name in _ORDER else -1)
    sizes = dict(zip(axes, source.shape, strict=True))
    sizes |= {name: np.count_nonzero(mask) for name, mask in wanted.items()}
    values = np.empty([sizes[name] for name in order], float_type(source.dtype))
    target = values.transpose([order.index(name) for name in axes])
    axis, step = _blocks(source)
    before, written = (slice(None),) * axis, 0
    for start in range(0, source.shape[axis], step):
        span = slice(start, start + step)
        block = source[(*before, span)]
        for name, mask in wanted.items():
            block = np.compress(mask[span] if name == axes[axis] else mask, block, axes.index(name))
        if array.is_missing is not None:
            block = np.where(array.is_missing(block), np.nan, block)
        target[(*before, slice(written, written + block.shape[axis]))] = block
        written += block.shape[axis]
    return values.reshape(math.prod(sizes.get(name, 1) for name in _ORDER[:3]), -1)


def _all_axes(settings: SubjectFiles, shape: tuple[int, ...], listed: int) -> list[str]:
    """Name every axis, giving those of length 1 that `axes` leaves out their position."""
    # GLMsingle stores volumes, and a surface as (vertices, 1, 1, trials).
    if shape[3:] == (listed,) and shape[1:3] != (1, 1) and not settings.axes:
        return ["x", "y", "channels", settings.row_axis]
    if shape[1:] == (1, 1, listed) and not settings.axes:
        return ["channels", "1", "2", settings.row_axis]
    long = [at for at, length in enumerate(shape) if length != 1]
    if len(long) == len(shape) or len(long) != (len(settings.axes) or 2):
        return checked_axes(settings, shape, listed)
    names = dict(zip(long, checked_axes(settings, [shape[at] for at in long], listed), strict=True))
    return [names.get(at, str(at)) for at in range(len(shape))]


def open_array(settings: SubjectFiles, listed: int) -> Matrix:
    """Check an array's shape against the `listed` rows of its table."""
    path = settings.responses
    array = choose_array(path, list_arrays(path), settings.variable)
    axes = _all_axes(settings, array.shape, listed)
    sizes, samples, bins = dict(zip(axes, array.shape, strict=True)), {}, None
    if "time" in axes:
        bins, samples["time"] = settings.bins(sizes["time"]), np.zeros(sizes["time"], bool)
        samples["time"][bins.samples] = True

    def read(chosen: np.ndarray) -> np.ndarray:
        with reading(path, "an array"):
            if "x" not in axes:
                return _read(path, array, axes, {**samples, "channels": chosen})
            values = _read(path, array, axes, {})
        return values if chosen.all() else values[:, chosen]

    if "x" not in axes:
        return Matrix(listed, sizes["channels"], read, sizes.get("repeats", 1), bins)
    grid = array.shape[:3]
    check_size(path, listed, math.prod(grid))
    names = [f"{x}_{y}_{z}" for x, y, z in np.ndindex(*grid)]
    notes = [f"read as volumes of {' x '.join(map(str, grid))}"]
    return Matrix(listed, len(names), read, names=names, notes=notes)
