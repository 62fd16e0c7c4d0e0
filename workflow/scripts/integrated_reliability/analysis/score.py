"""The one path from responses and features to scores, for the workflow and for notebooks."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from integrated_reliability.analysis.basis import Basis, Inputs
from integrated_reliability.analysis.brain_components import RegionComponents, decompose_regions
from integrated_reliability.analysis.pooling import layer_scores
from integrated_reliability.analysis.population import Features, Layer, Population
from integrated_reliability.analysis.registry import BASES, Analysis
from integrated_reliability.analysis.scored import (
    ALL_SUBJECTS,
    Key,
    LayerScores,
    Site,
    SubjectSummary,
)
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.common.progress import progress

Components = Mapping[Site, RegionComponents]


class _Joined:
    """A population, joined only once to each list of images."""

    def __init__(self, population: Population) -> None:
        self.population = population
        self._features: dict[tuple[str, ...], Features] = {}

    def on(self, images: Sequence[str]) -> Features:
        if (key := tuple(images)) not in self._features:
            found = self.population.on(images)
            # Two subjects may spell the same images differently.
            same = (one for one in self._features.values() if one.images == found.images)
            self._features[key] = next(same, found)
        return self._features[key]


class _Scorer:
    """One basis for one subject, or between all of them, which takes one layer at a time."""

    def __init__(
        self,
        basis: str,
        subject: Subject,
        features: _Joined,
        settings: AnalysisSettings,
        components: Components,
        between: Sequence[SubjectSummary] = (),
    ) -> None:
        entry, population = BASES[basis], features.population
        self.own = self._anchor = features.on(subject.split.names)
        if entry.needs_first_subject:
            self._anchor = features.on(subject.anchor.names)
        inputs = Inputs(subject, self.own, components, settings)
        self._basis: Basis
        if not between:
            self._basis, who, replicates = entry.within_subject()(inputs), subject.name, "trials"
        elif entry.between_subjects:
            self._basis = entry.between_subjects()(inputs, between)
            who, replicates = ALL_SUBJECTS, "subjects"
        else:
            raise ValueError(f"The basis {basis!r} cannot compare subjects.")
        self._training = subject.split.training_size
        self._key = Key(who, "", population.name, "", basis, replicates)
        self._synthetic = population.synthetic or bool(subject.responses.metadata.get("synthetic"))
        self.scores: list[LayerScores] = []
        self.summary = SubjectSummary(inputs.test_pictures, {})

    def add(self, name: str, opened: Callable[[Features], Layer]) -> None:
        """Score the named layer, which `opened` gives on any set of images."""
        layer, images = opened(self.own).anchored(opened(self._anchor)), len(self.own.images)
        for measurement in self._basis.measure(layer):
            key = self._key._replace(layer=name)
            self.scores.append(
                layer_scores(
                    key, measurement, layer, images, self._training, synthetic=self._synthetic
                )
            )
            if measurement.summary:
                self.summary.arrays[measurement.site, name] = measurement.summary


def _within_subjects(
    analyses: Sequence[Analysis],
    subjects: Mapping[str, Subject],
    features: _Joined,
    settings: AnalysisSettings,
    components: dict[str, Components],
) -> dict[Analysis, _Scorer]:
    scorers: dict[Analysis, _Scorer] = {}
    for name, basis in analyses:
        if name is not None:
            if BASES[basis].needs_components and name not in components:
                components[name] = decompose_regions(subjects[name])
            own = components.get(name, {})
            scorers[name, basis] = _Scorer(basis, subjects[name], features, settings, own)
    return scorers


def score_population(
    analyses: Sequence[Analysis],
    subjects: Mapping[str, Subject],
    population: Population,
    settings: AnalysisSettings,
    *,
    components: dict[str, Components] | None = None,
    summaries: Sequence[SubjectSummary] = (),
) -> dict[Analysis, tuple[list[LayerScores], SubjectSummary]]:
    """Score every layer of a population against every region.

    It goes layer by layer, so that all bases, and all subjects who saw the same images, share each
    Gram matrix and decomposition. An analysis gives the same scores alone as with others.

    Args:
        analyses: all of `list_analyses`, or some.
        subjects: those that the analyses name. Between subjects, the first lends its images.
        population: whose seeds are the model's replicates.
        settings: the config's `analysis`.
        components: the subjects' PCs as far as they are known. Those that a basis needs are added,
            so one dict can serve several populations.
        summaries: every subject's summary from earlier calls, for one basis between subjects.

    Returns:
        For each analysis in turn, the scores of each layer and region, and its summary.
    """
    features, first = _Joined(population), next(iter(subjects.values()))
    components = {} if components is None else components
    scorers = _within_subjects(analyses, subjects, features, settings, components)
    by_images: dict[Features, list[_Scorer]] = {}
    for scorer in scorers.values():
        by_images.setdefault(scorer.own, []).append(scorer)
    names, firsts = list(subjects), features.on(first.split.names)
    between = {basis: first for name, basis in analyses if name is None}
    # The bases have taken what they need of the responses, and the rest may be gigabytes.
    del subjects, components, first
    for layer in progress(firsts.layers, population.name):
        # The first subject's images are everyone's anchor, so they stay open beside each other set.
        opened = lru_cache(2)(partial(Features.layer, name=layer))
        for group in by_images.values():
            opened(firsts)
            for scorer in group:
                scorer.add(layer, opened)
        for basis, subject in between.items():
            if (None, basis) not in scorers:
                each = summaries or [scorers[name, basis].summary for name in names]
                scorers[None, basis] = _Scorer(basis, subject, features, settings, {}, each)
            scorers[None, basis].add(layer, opened)
    return {key: (scorers[key].scores, scorers[key].summary) for key in analyses}


def score(
    basis: str, subject: Subject, population: Population, settings: AnalysisSettings
) -> tuple[list[LayerScores], SubjectSummary]:
    """Call `score_population` for one subject in one basis."""
    analysis = subject.name, basis
    return score_population([analysis], {subject.name: subject}, population, settings)[analysis]
