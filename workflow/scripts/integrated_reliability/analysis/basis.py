"""What a basis is given, and what it gives back.

A basis is a choice of the dimensions along which a model and a brain are compared.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from integrated_reliability.alignment.brain_components import RegionComponents
from integrated_reliability.alignment.population import Features, Layer
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.asymptotes import Asymptotes
from integrated_reliability.analysis.scored import Arrays, SubjectSummary
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.control.scores import Control
from integrated_reliability.reliability.statistics import Statistics


@dataclass(frozen=True)
class Inputs:
    """One subject and one population. Between subjects it is the first, without its values.

    Attributes:
        features: on `subject.split.images`.
        components: for each region, the responses' PCs; only if the basis needs them.
    """

    subject: Subject
    features: Features
    components: Mapping[str, RegionComponents]
    settings: AnalysisSettings

    @property
    def test_pictures(self) -> list[str]:
        """Label the test images so that two subjects' agree for one picture in one fold only."""
        split = self.subject.split
        return [f"{split.folds[image]} {self.features.images[image]}" for image in split.tested]


@dataclass(frozen=True)
class Measurement:
    """One layer against one region.

    Attributes:
        dimensions: their names.
        statistics: a row for each dimension, and sums for each pool of them.
        control: says what a right model would score, and how a verdict is reached.
        universality: (dimensions,) how well the other seeds predict a model PC.
        summary: what the comparison between subjects needs from this subject.
    """

    region: str
    dimensions: Sequence[str]
    statistics: Statistics
    control: Control
    universality: np.ndarray | None = None
    summary: Arrays = field(default_factory=dict)
    asymptotes: Asymptotes | None = None


class Basis(Protocol):
    """A basis that is set up for one subject, or for all, and one population."""

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""


WithinSubject = Callable[[Inputs], Basis]
BetweenSubjects = Callable[[Inputs, Sequence[SubjectSummary]], Basis]
