"""From what a basis measured to the scores that are stored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from integrated_reliability.analysis.basis import Measurement
from integrated_reliability.analysis.control import Control
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import (
    Key,
    LayerScores,
    Pools,
)
from integrated_reliability.stats.asymptote.powers import Powers
from integrated_reliability.stats.reliability.correlations import XX, XY, Influence
from integrated_reliability.stats.reliability.intervals import ceiling
from integrated_reliability.stats.reliability.pools import ceiling_shares
from integrated_reliability.stats.reliability.uncertainty import Estimates, summarise


def layer_scores(
    key: Key,
    measurement: Measurement,
    layer: Layer,
    images: int,
    training: float,
    *,
    synthetic: bool,
) -> LayerScores:
    """Add the control and pool. The subject saw this many `images`; a fit saw `training` ones."""
    statistics, families = measurement.statistics, measurement.asymptotes
    count = len(measurement.dimensions)
    # A dimension takes its readout from its bin of ranks, if there are any. Late ranks have none.
    runs = list(families.values())[len(families) > 1 :]
    known = [family.dimensions for family in runs]
    powers = Powers.concatenate([*known, Powers.unknown(count - sum(map(len, known)))])
    control = Control.of(measurement.method, count, runs, training)
    numbers = pd.DataFrame(vars(statistics.counts) | vars(statistics.order)).assign(
        universality=np.nan if measurement.universality is None else measurement.universality,
        channel_ceiling=measurement.channel_ceiling,
    )
    rows = []
    for name, members in statistics.pools.items():
        inside = members & statistics.usable
        own, pooled = numbers[inside], (np.nan, np.nan)
        if inside.any():
            clear = statistics.clear[inside]
            weights = ceiling_shares(statistics.estimates.values[inside], clear, np.ones(len(own)))
            # One readout lies behind all controls, so their errors do not average out.
            pooled = _mean(control.score[inside], weights), _mean(control.error[inside], weights)
        rows.append(
            {"ranks": name, "n_dimensions": len(own)}
            | {"control": pooled[0], "control_error": pooled[1]}
            | own.mean().to_dict()
        )
    means, folds, table = (
        statistics.pool_means(),
        len(statistics.stimuli.fold_sizes),
        pd.DataFrame(rows),
    )
    if families:
        score = _no_worse(control.score, statistics.estimates)
        control = replace(control, score=score, learning=measurement.learning)
        table["control"] = _no_worse(table["control"].to_numpy(), summarise(means, folds))
    pools = Pools(
        key._replace(region=measurement.site[0], time=measurement.site[1]),
        table,
        _on_all_seeds(means, layer.distinct),
        statistics.stimuli.cluster_names,
        folds,
        synthetic,
        control.method,
        layer.description,
        images,
        [families[name].pooled if name in families else None for name in statistics.pools],
    )
    dimensions = numbers.assign(dimension=list(measurement.dimensions), usable=statistics.usable)
    return LayerScores(dimensions, statistics.estimates, control, pools, powers)


@np.errstate(divide="ignore", invalid="ignore")
def _no_worse(control: np.ndarray, estimates: Estimates) -> np.ndarray:
    """Raise a control to what this model is shown to score, since a right one does no worse.

    It matters for a dimension that is easier to learn than its region is on average.
    """
    known = estimates.where_unknown(XX, np.isnan(estimates.values[:, XX]))
    value, slope = ceiling(known.values)
    score = known.values[:, XY] / value
    error = known.error((np.eye(3)[XY] - score[:, None] * slope) / value[:, None])
    return np.maximum(control, np.clip(np.nan_to_num(score - error.standard), 0, 1))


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
