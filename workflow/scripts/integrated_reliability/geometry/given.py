"""Dissimilarity matrices that a subject brings, in place of those of its recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from integrated_reliability.alignment.subject import Subject
from integrated_reliability.geometry.measures import Matrix, Measure
from integrated_reliability.storage.rdms import unpack_rdms


@dataclass(frozen=True)
class GivenMatrices:
    """One matrix for each session. Nothing is known of the channels and trials behind them."""

    subject: Subject
    measure: Measure
    channel_ceiling = 1.0
    shared_noise = 0.0
    patterns = None

    @property
    def predecessors(self) -> np.ndarray:
        """(images,) -1 throughout, since the order of the trials is unknown."""
        return np.full(len(self._order), -1)

    @cached_property
    def _order(self) -> np.ndarray:
        row = {name: at for at, name in enumerate(self.subject.responses.channels)}
        return np.array([row[name] for name in self.subject.split.images])

    def _matrix(self, measure: Measure, cells: np.ndarray, images: np.ndarray) -> Matrix:
        own, clusters = self._order[images], self.subject.split.cluster_numbers[images]
        return measure.standardise(cells[np.ix_(own, own)], images, clusters)

    @property
    def makers(self) -> list[Callable[[], Matrix]]:
        """What makes each session's matrix."""
        everything = np.arange(len(self._order))
        sessions = unpack_rdms(self.subject.responses)
        return [partial(self._matrix, self.measure, cells, everything) for cells in sessions]

    def mean_cells(self, images: np.ndarray) -> np.ndarray:
        """Average the sessions' z-scored cells, to (images, images); NaN where none has one."""
        total, count = np.zeros((2, len(images), len(images)), np.float32)
        for cells in unpack_rdms(self.subject.responses):
            matrix = self._matrix(Measure(self.measure.kind), cells, images)
            total += matrix.scores
            count += matrix.known
        return total / np.where(count > 0, count, np.nan)
