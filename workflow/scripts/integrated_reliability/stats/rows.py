"""Records whose fields are all arrays with one entry for each row."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class RowArrays:
    """The base of dataclasses whose fields all run over the rows along their first axis."""

    def parts(self) -> tuple[np.ndarray, ...]:
        """List the arrays, in the order of the constructor."""
        return tuple(vars(self).values())

    def rows(self, which: np.ndarray | slice | list[int]) -> Self:
        """Select rows."""
        return type(self)(*(part[which] for part in self.parts()))

    @classmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self:
        """Join blocks of rows."""
        return cls(*map(np.concatenate, zip(*(block.parts() for block in blocks), strict=True)))


class Interval(NamedTuple):
    """Values and their bounds, each (rows,)."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
