"""From what a basis measured to the scores that are stored."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.basis import Measurement
from integrated_reliability.analysis.control import Control
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import (
    Arrays,
    Key,
    LayerScores,
    Pools,
)
from integrated_reliability.stats.asymptote.powers import Powers
from integrated_reliability.stats.reliability.correlations import XX, XY, Influence
from integrated_reliability.stats.reliability.intervals import ceiling
from integrated_reliability.stats.reliability.pools import ceiling_shares
from integrated_reliability.stats.reliability.statistics import Statistics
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
    powers = Powers.concatenate([*known, Powers.unknown(count - sum(len(p.signal) for p in known))])
    control = Control.of(measurement.method, count, runs, training)
    universality = measurement.universality
    numbers = vars(statistics.counts) | vars(statistics.order)
    numbers["universality"] = np.full(count, np.nan if universality is None else universality)
    numbers["channel_ceiling"] = np.full(count, measurement.channel_ceiling)
    insides = [own[statistics.usable[own]] for own in statistics.pools.values()]
    pooled = np.array([_pooled(inside, numbers, control, statistics) for inside in insides])
    table: dict[str, Any] = {
        "ranks": list(statistics.pools),
        "n_dimensions": np.array(list(map(len, insides))),
    }
    table |= zip(["control", "control_error", *numbers], pooled.T, strict=True)
    means, folds = statistics.pool_means(), len(statistics.stimuli.fold_sizes)
    if families:
        # In one call, which takes as long for many rows as for one.
        scores = _no_worse(
            np.append(control.score, table["control"]),
            Estimates.concatenate([statistics.estimates, summarise(means, folds)]),
        )
        control = replace(control, score=scores[:count], learning=measurement.learning)
        table["control"] = scores[count:]
    pools = Pools(
        key._replace(region=measurement.site[0], time=measurement.site[1]),
        pd.DataFrame(table),
        _on_all_seeds(means, layer.distinct),
        statistics.stimuli.cluster_names,
        folds,
        synthetic,
        control.method,
        layer.description,
        images,
        [families[name].pooled if name in families else None for name in statistics.pools],
    )
    dimensions = numbers | {"dimension": measurement.dimensions, "usable": statistics.usable}
    scored = LayerScores(
        pd.DataFrame(dimensions), statistics.estimates, control, pools, powers, measurement.sketch
    )
    if not families:
        return scored
    return spanning_seeds(scored, statistics.estimates.values[:, XX], means.values[:, XX])


def spanning_seeds(scored: LayerScores, r_xx: np.ndarray, pooled_r_xx: np.ndarray) -> LayerScores:
    """Apply `Bracket.spanning` with an r_xx for each dimension, and one for each pool."""
    powers, pools = scored.powers, scored.pools
    powers = replace(powers, bracket=powers.bracket.spanning(powers.estimates.values, r_xx))
    pooled = [
        one and replace(one, bracket=one.bracket.spanning(one.influence.values, own))
        for one, own in zip(pools.powers, pooled_r_xx[:, None], strict=True)
    ]
    return replace(scored, powers=powers, pools=replace(pools, powers=pooled))


@np.errstate(invalid="ignore")
def _pooled(
    inside: np.ndarray, numbers: Arrays, control: Control, statistics: Statistics
) -> np.ndarray:
    """Give the control and its error at these positions, and then the mean of all `numbers`."""
    if not len(inside):
        return np.full(2 + len(numbers), np.nan)
    values, clear = statistics.estimates.values[inside], statistics.clear[inside]
    weights = ceiling_shares(values, clear, np.ones(len(inside)))
    # One readout lies behind all controls, so their errors do not average out.
    controls = [_mean(part[inside], weights) for part in (control.score, control.error)]
    own = np.array([part[inside] for part in numbers.values()], float)
    return np.append(controls, np.nansum(own, axis=1) / (~np.isnan(own)).sum(axis=1))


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
