"""The one path from responses and features to scores, for the workflow and for notebooks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from integrated_reliability.alignment.brain_components import RegionComponents
from integrated_reliability.alignment.population import Layer, Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.basis import Basis, Inputs, Measurement, SubjectSummary
from integrated_reliability.analysis.registry import BASES
from integrated_reliability.analysis.scored import ALL_SUBJECTS, COUNTS, Key, LayerScores, Pools
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.pools import ceiling_shares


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
    entry, features = BASES[basis], population.on(subject.split.images)
    anchor = features
    if entry.needs_first_subject and subject.anchor.images != subject.split.images:
        anchor = population.on(subject.anchor.images)
    if entry.needs_components and components is None and not between:
        raise ValueError(f"The basis {basis!r} needs the subject's components.")
    inputs = Inputs(subject, features, components or {}, settings)
    measurer: Basis
    if not between:
        measurer, who, replicates = entry.within_subject()(inputs), subject.name, "trials"
    elif entry.between_subjects:
        measurer = entry.between_subjects()(inputs, between)
        who, replicates = ALL_SUBJECTS, "subjects"
    else:
        raise ValueError(f"The basis {basis!r} cannot compare subjects.")

    synthetic = population.synthetic or bool(subject.responses.metadata.get("synthetic"))
    scores, summary = [], SubjectSummary(inputs.test_pictures, {})
    for name in progress(features.layers, f"{who}, {basis}"):
        layer = features.layer(name, anchor)
        for measurement in measurer.measure(layer):
            key = Key(who, measurement.region, population.name, name, basis, replicates)
            scores.append(
                layer_scores(key, measurement, layer, len(features.images), synthetic=synthetic)
            )
            if measurement.summary:
                summary.arrays[measurement.region, name] = measurement.summary
        # Or two layers of all seeds would be in memory at once.
        del layer
    return scores, summary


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
            | own[[*COUNTS, "universality"]].mean().to_dict()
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
