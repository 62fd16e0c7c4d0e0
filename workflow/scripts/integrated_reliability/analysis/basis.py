"""What a basis is given, and what it gives back.

A basis is a choice of the dimensions along which a model and a brain are compared.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from integrated_reliability.analysis.brain_components import RegionComponents
from integrated_reliability.analysis.population import Features, Layer
from integrated_reliability.analysis.scored import Arrays, Site, SubjectSummary
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.stats.asymptote.bracket import Family
from integrated_reliability.stats.inference.sketches import Sketch
from integrated_reliability.stats.reliability.statistics import Statistics


@dataclass(frozen=True)
class Inputs:
    """One subject and one population. Between subjects it is the first, without its values.

    Attributes:
        features: on `subject.split.names`.
        components: for each site, the responses' PCs; only if the basis needs them.
    """

    subject: Subject
    features: Features
    components: Mapping[Site, RegionComponents]
    settings: AnalysisSettings

    @property
    def test_pictures(self) -> list[str]:
        """Label the test images so that two subjects' agree for one picture in one fold only."""
        split = self.subject.split
        return [f"{split.folds[image]} {self.features.images[image]}" for image in split.tested]


@dataclass(frozen=True)
class Measurement:
    """One layer against one region, in one bin of time.

    Attributes:
        dimensions: their names.
        statistics: a row for each dimension, and sums for each pool of them.
        method: how fitting error is dealt with, which decides how a verdict is reached.
        universality: (dimensions,) how well the other seeds predict a model PC.
        summary: what the comparison between subjects needs from this subject.
        asymptotes: by pool. After the first, of all dimensions, come any bins of ranks.
        learning: see `Control`.
        channel_ceiling: the score that the whole region's geometry would get on its channels.
        sketch: what it takes to find what this layer adds to another model's.
    """

    site: Site
    dimensions: Sequence[str]
    statistics: Statistics
    method: str
    universality: np.ndarray | None = None
    summary: Arrays = field(default_factory=dict)
    asymptotes: Mapping[str, Family] = field(default_factory=dict)
    learning: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    channel_ceiling: float = np.nan
    sketch: Sketch | None = None


class Basis(Protocol):
    """A basis that is set up for one subject, or for all, and one population."""

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each site of `Responses.region_columns`."""


WithinSubject = Callable[[Inputs], Basis]
BetweenSubjects = Callable[[Inputs, Sequence[SubjectSummary]], Basis]
