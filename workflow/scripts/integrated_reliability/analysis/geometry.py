"""The `cka` and `rsa` bases: nothing is fitted, and each instance is an images x images matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import squareform

from integrated_reliability.analysis.basis import Basis, Inputs, Measurement
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import Arrays, Site, SubjectSummary, one_pool
from integrated_reliability.analysis.subject import Subject, positions
from integrated_reliability.stats.design.drift import (
    carried_share,
    constant_predecessors,
    in_geometry,
)
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.geometry.agreement import Pairings, Side
from integrated_reliability.stats.geometry.channels import ChannelInfluence
from integrated_reliability.stats.geometry.given import GivenMatrices
from integrated_reliability.stats.geometry.measures import CKA, Measure, ScoredCells, mean_scores
from integrated_reliability.stats.geometry.recordings import Recordings
from integrated_reliability.stats.inference.sketches import BrainSketch, Sketch, sketched_cells
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI, Stimuli
from integrated_reliability.stats.reliability.statistics import Statistics
from integrated_reliability.storage.rdms import holds_rdms, unpack_rdms

# Cells, of 5 bytes each, that either side keeps. Beyond that, matrices are made when needed.
_KEPT_CELLS = 150_000_000


@dataclass(frozen=True)
class _Frame:
    """The images that are compared, as positions in the subject's split, and the measure."""

    inputs: Inputs
    measure: Measure
    images: np.ndarray

    def matrix(self, cells: np.ndarray, own: np.ndarray) -> ScoredCells:
        """Standardise the cells of some of the frame's images."""
        clusters = self.inputs.subject.split.cluster_numbers[self.images[own]]
        return self.measure.standardise(cells, own, clusters)

    def side(self, makers: Sequence[Callable[[], ScoredCells]], *, sketched: bool = False) -> Side:
        """Sum matrices, and keep them if they are small."""
        count, sample = len(self.images), sketched_cells if sketched else None
        return Side(makers, count, kept=len(makers) * count**2 <= _KEPT_CELLS, sample=sample)

    def models(self, layer: Layer) -> Side:
        """Give the matrices of the seeds that differ in a layer."""

        def make(seed: Representation) -> ScoredCells:
            if layer.holds_rdms:
                cells = seed.values[:, :].copy()
            else:
                cells = self.measure.cells(seed.inner_products())
            if len(cells) > len(self.images):
                cells = cells[np.ix_(self.images, self.images)]
            return self.matrix(cells, np.arange(len(cells)))

        return self.side([partial(make, seed) for seed in layer.seeds], sketched=True)

    @property
    def stimuli(self) -> Stimuli:
        """Describe the images to the estimator."""
        clusters = self.inputs.subject.split.clusters
        return Stimuli((len(self.images),), tuple(clusters[image] for image in self.images))

    def statistics(self, agreement: Pairings, brain_cells: np.ndarray) -> Statistics:
        """Reduce the influences of the one dimension."""
        stimuli = self.stimuli
        expected = np.array([agreement.xx.pairs.any(), True, agreement.yy.pairs.any()])
        influence = agreement.influence(stimuli, brain_cells)
        return Statistics.of(influence, agreement.counts(), expected, one_pool(1), stimuli)


def _region(subject: Subject, columns: np.ndarray, measure: Measure) -> Recordings | GivenMatrices:
    responses, split = subject.responses, subject.split
    if measure == CKA or not holds_rdms(responses):
        return Recordings(subject.trials, columns, measure)
    order = np.array(positions(split.names, responses.channels))
    matrices = unpack_rdms(responses, columns[0] // len(responses.channels))
    return GivenMatrices(matrices, order, split.cluster_numbers, measure)


class Geometry:
    """Brain instances are the repeats, on all of the subject's images."""

    def __init__(self, measure: Measure, inputs: Inputs) -> None:
        subject = inputs.subject
        self._frame = _Frame(inputs, measure, np.arange(len(subject.split.names)))
        self._sites = {
            site: _region(subject, columns, measure)
            for site, columns in subject.responses.region_columns().items()
        }
        matrices = sum(len(site.makers) + 1 for site in self._sites.values())
        self._keeps_brains = matrices * len(self._frame.images) ** 2 <= _KEPT_CELLS
        self._brains: dict[Site, Side] = {}
        self._sketches: dict[Site, BrainSketch] = {}

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        frame, models = self._frame, self._frame.models(layer)
        found = {site: self._compare(models, site) for site in self._sites}
        seeds = models.samples
        del models
        for site, recordings in self._sites.items():
            # A subject's geometry is the same for all layers, so only the first hands it on.
            is_first = layer.name == frame.inputs.features.layers[0]
            yield Measurement(
                site,
                [frame.measure.name],
                found[site],
                NOTHING_FITTED,
                channel_ceiling=recordings.channel_ceiling,
                summary=self._summary(recordings) if is_first else {},
                sketch=Sketch(seeds, layer.distinct, self._sketches[site]),
            )

    def _compare(self, models: Side, site: Site) -> Statistics:
        frame, recordings = self._frame, self._sites[site]
        brains = self._brains.get(site) or frame.side(recordings.makers)
        if self._keeps_brains:
            self._brains[site] = brains
        if site not in self._sketches:
            self._sketches[site] = BrainSketch.of_cells(brains, frame.stimuli)
        channels = ChannelInfluence(frame.measure, models, brains, recordings.patterns)
        agreement = Pairings.of(models, brains, channels.observe)
        statistics = frame.statistics(agreement, channels.cells(agreement))
        return statistics.doubting_drift(recordings.shared_noise)

    def _summary(self, recordings: Recordings | GivenMatrices) -> Arrays:
        """Give the mean responses' cells above the diagonal, on the first subject's images."""
        inputs = self._frame.inputs
        images = np.flatnonzero(np.isin(inputs.subject.split.keys, inputs.subject.anchor.keys))
        if len(images) < FEWEST_STIMULI or not recordings.makers:
            return {}
        pictures = np.array([name.encode() for name in (*inputs.features.images, "")])
        return {
            "pictures": pictures[images],
            "before": pictures[recordings.predecessors[images]],
            "cells": squareform(recordings.mean_cells(images), "tovector", checks=False),
        }


class GeometryBetweenSubjects:
    """Brain instances are the subjects, on the first one's images that two of them saw."""

    def __init__(
        self, measure: Measure, inputs: Inputs, subjects: Sequence[SubjectSummary]
    ) -> None:
        self._inputs, self._measure = inputs, measure
        self._sites: dict[Site, list[Arrays]] = {}
        self._sketches: dict[Site, BrainSketch] = {}
        for subject in subjects:
            for (site, _), arrays in subject.arrays.items():
                self._sites.setdefault(site, []).append(arrays)

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region that two subjects have."""
        wanted = [name.encode() for name in self._inputs.features.images]
        models: dict[bytes, Side] = {}
        for site, subjects in self._sites.items():
            rows = np.array([positions(wanted, one["pictures"].tolist()) for one in subjects])
            images = np.flatnonzero((rows >= 0).sum(axis=0) > 1)
            if len(images) < FEWEST_STIMULI:
                continue
            frame = _Frame(self._inputs, self._measure, images)
            if images.tobytes() not in models:
                models.clear()
                models[images.tobytes()] = frame.models(layer)
            makers = [
                partial(_subject_matrix, frame, one["cells"], own)
                for one, own in zip(subjects, rows[:, images], strict=True)
            ]
            agreement = Pairings.of(models[images.tobytes()], frame.side(makers))
            statistics = frame.statistics(agreement, agreement.subject_cells())
            if site not in self._sketches:
                self._sketches[site] = BrainSketch.of_cells(agreement.yy.side, frame.stimuli)
            sketch = Sketch(agreement.xx.side.samples, layer.distinct, self._sketches[site])
            del agreement
            statistics = statistics.doubting_drift(_order_share(frame, subjects))
            # Subjects have channels of their own, so r_yy counts their sampling as noise already.
            yield Measurement(
                site,
                [self._measure.name],
                statistics,
                NOTHING_FITTED,
                channel_ceiling=1.0,
                sketch=sketch,
            )


def _order_share(frame: _Frame, subjects: Sequence[Arrays]) -> float:
    """Bound the share of r_yy that subjects owe to seeing the frame's images in one order."""
    names = [frame.inputs.features.images[image].encode() for image in frame.images]
    clusters = frame.inputs.subject.split.cluster_numbers[frame.images]
    rows, before = np.full((2, len(subjects), len(names)), -1)
    for at, one in enumerate(subjects):
        rows[at] = positions(names, one["pictures"].tolist())
        # Summaries from before `drift: remove` have no order.
        if "before" in one:
            before[at] = np.array([*positions(one["before"].tolist(), names), -1])[rows[at]]
    own, earlier = constant_predecessors(before).T
    if not len(own):
        return 0.0

    def mean_cells(half: int, images: np.ndarray) -> np.ndarray:
        matrices = []
        for one, kept in zip(subjects[half::2], rows[half::2, images], strict=True):
            cells = squareform(one["cells"], "tomatrix")[np.ix_(kept, kept)]
            cells[kept < 0] = cells[:, kept < 0] = np.nan
            matrices.append(
                Measure(frame.measure.kind).standardise(cells, images, clusters[images])
            )
        return mean_scores(matrices, len(images))

    share = carried_share(mean_cells(0, own), mean_cells(1, own), mean_cells(1, earlier))
    return in_geometry(share)


def _subject_matrix(frame: _Frame, condensed: np.ndarray, rows: np.ndarray) -> ScoredCells:
    """Standardise a subject's cells, whose row for each of the frame's images is given, or -1."""
    own = np.flatnonzero(rows >= 0)
    return frame.matrix(squareform(condensed, "tomatrix")[np.ix_(rows[own], rows[own])], own)


def _basis(measure: Measure, inputs: Inputs, subjects: Sequence[SubjectSummary]) -> Basis:
    if subjects:
        return GeometryBetweenSubjects(measure, inputs, subjects)
    return Geometry(measure, inputs)


def cka(inputs: Inputs, subjects: Sequence[SubjectSummary] = ()) -> Basis:
    """Set up unbiased linear CKA, between trials or, given their summaries, between subjects."""
    return _basis(CKA, inputs, subjects)


def rsa(inputs: Inputs, subjects: Sequence[SubjectSummary] = ()) -> Basis:
    """Set up RSA likewise, with the configured distance and comparison."""
    settings = inputs.settings
    measure = Measure(settings.rsa_distance, ranked=settings.rsa_comparison == "spearman")
    return _basis(measure, inputs, subjects)
