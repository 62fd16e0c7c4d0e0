"""Dissimilarity matrices that a subject brings, in place of those of its recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from integrated_reliability.geometry.measures import Measure, ScoredCells, mean_scores


@dataclass(frozen=True)
class GivenMatrices:
    """One matrix for each session. Nothing is known of the channels and trials behind them.

    Attributes:
        sessions: (sessions, images, images) cells.
        order: (images,) the row of each image there.
        clusters: (images,) the number of each one's cluster.
    """

    sessions: np.ndarray
    order: np.ndarray
    clusters: np.ndarray
    measure: Measure
    channel_ceiling = 1.0
    shared_noise = 0.0
    patterns = None

    @property
    def predecessors(self) -> np.ndarray:
        """(images,) -1 throughout, since the order of the trials is unknown."""
        return np.full(len(self.order), -1)

    def _matrix(self, measure: Measure, cells: np.ndarray, images: np.ndarray) -> ScoredCells:
        own = self.order[images]
        return measure.standardise(cells[np.ix_(own, own)], images, self.clusters[images])

    @property
    def makers(self) -> list[Callable[[], ScoredCells]]:
        """What makes each session's matrix."""
        everything = np.arange(len(self.order))
        return [partial(self._matrix, self.measure, cells, everything) for cells in self.sessions]

    def mean_cells(self, images: np.ndarray) -> np.ndarray:
        """Average the sessions' z-scored cells, to (images, images); NaN where none has one."""
        matrices = (self._matrix(Measure(self.measure.kind), own, images) for own in self.sessions)
        return mean_scores(matrices, len(images))
