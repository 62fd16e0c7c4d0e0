"""The one path from responses and features to scores, for the workflow and for notebooks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial

from integrated_reliability.alignment.brain_components import RegionComponents
from integrated_reliability.alignment.population import Features, Layer, Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.basis import Basis, Inputs
from integrated_reliability.analysis.pooling import layer_scores
from integrated_reliability.analysis.registry import BASES, list_analyses
from integrated_reliability.analysis.scored import (
    ALL_SUBJECTS,
    Key,
    LayerScores,
    SubjectSummary,
)
from integrated_reliability.common.progress import progress
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings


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


class _Analysis:
    """One basis for one subject, or between all of them, which takes one layer at a time."""

    def __init__(
        self,
        basis: str,
        subject: Subject,
        features: _Joined,
        settings: AnalysisSettings,
        components: Mapping[str, RegionComponents] | None,
        between: Sequence[SubjectSummary] = (),
    ) -> None:
        entry, population = BASES[basis], features.population
        self.own = self._anchor = features.on(subject.split.images)
        if entry.needs_first_subject:
            self._anchor = features.on(subject.anchor.images)
        if entry.needs_components and components is None and not between:
            raise ValueError(f"The basis {basis!r} needs the subject's components.")
        inputs = Inputs(subject, self.own, components or {}, settings)
        self._basis: Basis
        if not between:
            self._basis, self.who, replicates = (
                entry.within_subject()(inputs),
                subject.name,
                "trials",
            )
        elif entry.between_subjects:
            self._basis = entry.between_subjects()(inputs, between)
            self.who, replicates = ALL_SUBJECTS, "subjects"
        else:
            raise ValueError(f"The basis {basis!r} cannot compare subjects.")
        self._key = Key(self.who, "", population.name, "", basis, replicates)
        self._synthetic = population.synthetic or bool(subject.responses.metadata.get("synthetic"))
        self.scores: list[LayerScores] = []
        self.summary = SubjectSummary(inputs.test_pictures, {})

    def add(self, name: str, opened: Callable[[Features], Layer]) -> None:
        """Score the named layer, which `opened` gives on any set of images."""
        layer, images = opened(self.own).anchored(opened(self._anchor)), len(self.own.images)
        for measurement in self._basis.measure(layer):
            key = self._key._replace(region=measurement.region, layer=name)
            self.scores.append(
                layer_scores(key, measurement, layer, images, synthetic=self._synthetic)
            )
            if measurement.summary:
                self.summary.arrays[measurement.region, name] = measurement.summary


def score(
    basis: str,
    subject: Subject,
    population: Population,
    settings: AnalysisSettings,
    *,
    components: Mapping[str, RegionComponents] | None = None,
    between: Sequence[SubjectSummary] = (),
) -> tuple[list[LayerScores], SubjectSummary]:
    """Score every layer of a population against every region, in one basis.

    Args:
        basis: a name in `BASES`.
        subject: whose trials are the brain's replicates; with `between`, the first subject.
        population: whose seeds are the model's replicates.
        settings: the config's `analysis`.
        components: the subject's `decompose_regions`, if the basis needs them.
        between: every subject's summary from an earlier call, to make subjects the replicates.

    Returns:
        The scores of each layer and region, and this subject's summary.
    """
    features = _Joined(population)
    analysis = _Analysis(basis, subject, features, settings, components, between)
    # The basis has taken what it needs of the responses, and the rest may be gigabytes.
    del subject, components
    for name in progress(analysis.own.layers, f"{analysis.who}, {basis}"):
        analysis.add(name, cache(partial(Features.layer, name=name)))
    return analysis.scores, analysis.summary


def score_together(
    bases: Sequence[str],
    subjects: Mapping[str, Subject],
    population: Population,
    settings: AnalysisSettings,
    components: Mapping[str, Mapping[str, RegionComponents]],
) -> list[LayerScores]:
    """Give what `score` would for each of `list_analyses`, in that order.

    It goes layer by layer, so that all bases, and all subjects who saw the same images, share each
    Gram matrix and decomposition.
    """
    features, first = _Joined(population), next(iter(subjects.values()))
    analyses: dict[tuple[str | None, str], _Analysis] = {
        (name, basis): _Analysis(basis, subject, features, settings, components.get(name))
        for name, subject in subjects.items()
        for basis in bases
    }
    by_images: dict[Features, list[_Analysis]] = {}
    for analysis in analyses.values():
        by_images.setdefault(analysis.own, []).append(analysis)
    order, firsts = list_analyses(list(subjects), bases), features.on(first.split.images)
    for layer in progress(firsts.layers, population.name):
        # The first subject's images are everyone's anchor, so they stay open beside each other set.
        opened = lru_cache(2)(partial(Features.layer, name=layer))
        for group in by_images.values():
            opened(firsts)
            for analysis in group:
                analysis.add(layer, opened)
        for basis in (basis for name, basis in order if name is None):
            if (None, basis) not in analyses:
                between = [analyses[name, basis].summary for name in subjects]
                analyses[None, basis] = _Analysis(basis, first, features, settings, None, between)
            analyses[None, basis].add(layer, opened)
    return [scored for key in order for scored in analyses[key].scores]
