"""What follows from the recorded channels being a sample of a region's.

Another sample would give another geometry. That adds variance to every score, and it keeps even a
model with the whole region's geometry from reaching 1.
"""

from collections.abc import Callable

import numpy as np

from integrated_reliability.stats.blocks import evenly
from integrated_reliability.stats.geometry.agreement import Pairings, Side, split_by_stimulus
from integrated_reliability.stats.geometry.measures import (
    ANGLES,
    INNER_PRODUCT,
    Measure,
    ScoredCells,
    row_blocks,
)

# Influences are summed in this many sets of channels, whatever their number, so that the rows of
# all subjects have one shape.
_SETS = 32
# The variance between channels is estimated from this many at most.
_MOST_CHANNELS = 256
# Rows of cells that are multiplied at once: enough for matrix products to run at full speed.
_BLOCK = 2**19


class ChannelInfluence:
    """How r_xy and r_yy move when a channel is drawn once more.

    With W the derivative of a correlation by a matrix's cells, and u one channel's values, that is
    the sum over cells of W_ij times

        inner product:       u_i u_j
        squared Euclidean:   (u_i - u_j)^2, and for Euclidean distances d that over 2 d_ij
        cosine, correlation: (1 - d_ij) (u_i^2 + u_j^2) / 2 - u_i u_j, for patterns of length 1

    Ranks are taken as linear in the distances.

    Args:
        patterns: gives the (own stimuli, channels) values behind the numbered brain matrix, in the
            unit of its cells and with 0 where missing. None if they are unknown: no channel counts.
    """

    def __init__(
        self,
        measure: Measure,
        models: Side,
        brains: Side,
        patterns: Callable[[int], np.ndarray] | None,
    ) -> None:
        self._kind, self._models, self._brains = measure.kind, models, brains
        self._patterns = patterns
        self._rows: np.ndarray | None = None
        self._channels = 0

    def observe(self, number: int, matrix: ScoredCells) -> None:
        """Add one brain matrix's part."""
        if self._patterns is None:
            return
        values = self._patterns(number)
        self._channels = values.shape[1]
        if self._kind == "correlation":
            values = values - values.mean(axis=1, keepdims=True)
        if self._kind in ANGLES:
            lengths = np.linalg.norm(values, axis=1, keepdims=True)
            values = values / np.where(lengths > 0, lengths, 1)
        else:
            values = values - values.mean(axis=0)
        values = values[:, evenly(self._channels, _MOST_CHANNELS)]
        if self._rows is None:
            self._rows = np.zeros((2, len(self._models.total), values.shape[1]))
        if matrix.known.any():
            self._rows[0, matrix.stimuli] += self._along(matrix, values, self._models)
            self._rows[1, matrix.stimuli] += self._along(matrix, values, self._brains)

    def _along(self, matrix: ScoredCells, values: np.ndarray, partners: Side) -> np.ndarray:
        """Give (own stimuli, channels): the change in each row's products with the `partners`."""
        size, stimuli = len(matrix.stimuli), len(partners.total)
        blocks, known = list(row_blocks(size, _BLOCK)), np.count_nonzero(matrix.known)
        level = slope = 0.0
        for rows in blocks:
            total = partners.total[matrix.within(rows, stimuli)] * matrix.known[rows]
            level += float(total.sum()) / known
            slope += float(np.vecdot(total, matrix.scores[rows]).sum()) / known
        change, squares = np.empty(values.shape), np.square(values)
        for rows in blocks:
            # Z-scoring undoes any change along the constant, or along the matrix itself.
            weights = partners.total[matrix.within(rows, stimuli)] - slope * matrix.scores[rows]
            weights -= level
            weights *= matrix.known[rows]
            if self._kind == INNER_PRODUCT:
                change[rows] = values[rows] * (weights @ values)
                continue
            distances = matrix.mean + matrix.spread * matrix.scores[rows]
            if self._kind == "euclidean":
                weights /= np.maximum(distances, matrix.mean / 10)
            elif self._kind not in ANGLES:
                weights *= 2
            outer = weights * (1 - distances) if self._kind in ANGLES else weights
            change[rows] = (squares[rows] * outer.sum(axis=1, keepdims=True) + outer @ squares) / 2
            change[rows] -= values[rows] * (weights @ values)
        return change / matrix.spread

    def cells(self, agreement: Pairings) -> np.ndarray:
        """Give (3, sets of channels, stimuli), once all matrices were observed."""
        cells = np.zeros((3, _SETS, len(self._models.total)))
        if self._rows is None:
            return cells
        sampled = self._rows.shape[2]
        # Both matrices of a pair of repeats hold the channel.
        scales = 1 / max(agreement.yx.pairs.sum(), 1), 2 / max(agreement.yy.pairs.sum(), 1)
        rows = self._rows - self._rows.mean(axis=2, keepdims=True)
        rows *= np.sqrt(self._channels / max(sampled - 1, 1)) * np.array(scales)[:, None, None]
        for first in range(min(_SETS, sampled)):
            cells[1:, first] = rows[..., first::_SETS].sum(axis=2)
        return split_by_stimulus(cells)
