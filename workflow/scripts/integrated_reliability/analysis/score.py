"""The one path from responses and features to scores, for the workflow and for notebooks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np
import pandas as pd

from integrated_reliability.alignment.brain_components import RegionComponents
from integrated_reliability.alignment.population import Features, Layer, Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.basis import Basis, Inputs, Measurement
from integrated_reliability.analysis.registry import BASES, list_analyses
from integrated_reliability.analysis.scored import (
    ALL_SUBJECTS,
    COUNTS,
    Key,
    LayerScores,
    Pools,
    SubjectSummary,
)
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.pools import ceiling_shares
from integrated_reliability.reliability.shared_noise import DRIFT_COLUMNS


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


def layer_scores(
    key: Key, measurement: Measurement, layer: Layer, images: int, *, synthetic: bool
) -> LayerScores:
    """Add the control to a measurement, and pool it. The subject saw this many `images`."""
    statistics = measurement.statistics
    control = measurement.control.scores(statistics.estimates)
    dimensions = statistics.counts.assign(
        dimension=list(measurement.dimensions),
        usable=statistics.usable,
        universality=np.nan if measurement.universality is None else measurement.universality,
    )
    rows = []
    for name, members in statistics.pools.items():
        inside = members & statistics.usable
        own, pooled = dimensions[inside], (np.nan, np.nan)
        if inside.any():
            clear = own["clear"].to_numpy()
            weights = ceiling_shares(statistics.estimates.values[inside], clear, np.ones(len(own)))
            # One readout lies behind all controls, so their errors do not average out.
            pooled = _mean(control.score[inside], weights), _mean(control.error[inside], weights)
        rows.append(
            {"ranks": name, "n_dimensions": len(own)}
            | {"control": pooled[0], "control_error": pooled[1]}
            | own[[*COUNTS, *DRIFT_COLUMNS, "universality"]].mean().to_dict()
            | measurement.control.pooled_powers(name)
        )
    pools = Pools(
        key,
        pd.DataFrame(rows),
        _on_all_seeds(statistics.pool_means(), layer.distinct),
        statistics.stimuli.cluster_names,
        len(statistics.stimuli.fold_sizes),
        synthetic,
        control.method,
        layer.description,
        images,
    )
    return LayerScores(dimensions, statistics.estimates, control, pools)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    """Average those values that are known."""
    known = np.isfinite(values) & (weights > 0)
    return float(np.average(values[known], weights=weights[known])) if known.any() else np.nan


def _on_all_seeds(influence: Influence, distinct: np.ndarray) -> Influence:
    """Give the seeds that share a layer no influence on it, so that all layers' seeds line up."""
    if distinct.all():
        return influence
    rows, _, _, clusters = influence.seeds.shape
    seeds = np.zeros((rows, 3, len(distinct), clusters), np.float32)
    seeds[:, :, distinct] = influence.seeds
    return replace(influence, seeds=seeds)
