"""Dissimilarity matrices that a subject brings, in place of those of its recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from integrated_reliability.stats.geometry.measures import Measure, ScoredCells, mean_scores


@dataclass(frozen=True)
class GivenMatrices:
    """One matrix for each session. Nothing is known of the channels and trials behind them.

    Attributes:
        sessions: (sessions, stimuli, stimuli) cells.
        order: (stimuli,) the row of each stimulus there.
        clusters: (stimuli,) the number of each one's cluster.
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
        """(stimuli,) -1 throughout, since the order of the trials is unknown."""
        return np.full(len(self.order), -1)

    def _matrix(self, measure: Measure, cells: np.ndarray, stimuli: np.ndarray) -> ScoredCells:
        own = self.order[stimuli]
        return measure.standardise(cells[np.ix_(own, own)], stimuli, self.clusters[stimuli])

    @property
    def makers(self) -> list[Callable[[], ScoredCells]]:
        """What makes each session's matrix."""
        everything = np.arange(len(self.order))
        return [partial(self._matrix, self.measure, cells, everything) for cells in self.sessions]

    def mean_cells(self, stimuli: np.ndarray) -> np.ndarray:
        """Average the sessions' z-scored cells, to (stimuli, stimuli); NaN where none has one."""
        matrices = (self._matrix(Measure(self.measure.kind), own, stimuli) for own in self.sessions)
        return mean_scores(matrices, len(stimuli))
