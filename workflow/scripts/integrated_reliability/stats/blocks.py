"""Layers that are read a block of units at a time, so that their width costs no memory."""

from typing import Protocol

import numpy as np

# Enough for matrix products to run at full speed, and only 80 MB for 10,000 stimuli.
BLOCK_UNITS = 2048
Rows = np.ndarray | slice


class LazyMatrix(Protocol):
    """(stimuli, units) values that may lie on disk, such as an array or an HDF5 dataset."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of stimuli and units."""

    def __getitem__(self, index: tuple[Rows, slice], /) -> np.ndarray: ...


def unit_blocks(units: int) -> list[slice]:
    """Cut this many units into blocks."""
    return [slice(at, min(at + BLOCK_UNITS, units)) for at in range(0, units, BLOCK_UNITS)]


def evenly(length: int, count: int) -> np.ndarray:
    """Index up to `count` of `length` items, evenly spread."""
    return np.linspace(0, length - 1, min(count, length)).astype(int)


def as_index(positions: np.ndarray) -> Rows:
    """Give positions as a slice if they are a run, which spares a copy."""
    is_run = len(positions) and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions


class SelectedRows:
    """Some rows of a matrix, in any order. Only what is read is copied."""

    def __init__(self, values: LazyMatrix, rows: np.ndarray) -> None:
        self._values, self._rows = values, rows
        self.shape = (len(rows), values.shape[1])

    def __getitem__(self, index: tuple[Rows, slice]) -> np.ndarray:
        return self._values[self._rows[index[0]], index[1]]
