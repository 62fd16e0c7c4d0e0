"""The outcome of one analysis, before any verdict."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.control.curve import ControlCurve
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.pools import ceiling_shares
from integrated_reliability.reliability.scoring import Tally
from integrated_reliability.reliability.standardise import Stimuli
from integrated_reliability.reliability.uncertainty import Estimates

ALL_RANKS, ALL_LAYERS, ALL_SUBJECTS = "all", "all layers", "all subjects"
COUNTS = ["n_stimuli", "n_models", "n_brains", "repeats"]


class Key(NamedTuple):
    """What was compared with what."""

    subject: str
    region: str
    population: str
    layer: str
    basis: str
    replicates: str


@dataclass(frozen=True)
class Pools:
    """Means over dimensions: all of them first, then any bins of ranks.

    Attributes:
        facts: a row for each pool, with `ranks`, counts and the control.
        influence: a row for each pool.
        clusters: the labels along the influence's last axis.
    """

    key: Key
    facts: pd.DataFrame
    influence: Influence
    clusters: list[str]
    folds: int
    synthetic: bool


@dataclass(frozen=True)
class Scored:
    """One layer against one region.

    Attributes:
        facts: a row for each dimension, with its name, counts and control.
        estimates: a row for each dimension.
        control_curve: an encoding control's scores by the signal's share of the training variance.
    """

    facts: pd.DataFrame
    estimates: Estimates
    pools: Pools
    control_curve: np.ndarray


def rank_bins(count: int) -> tuple[list[str], np.ndarray]:
    """Name the pools of `count` PCs, and give their (pools, count) members: all, 1, 2-3, 4-7..."""
    ranks = np.arange(1, count + 1)
    ends = [(2**power, min(2 ** (power + 1) - 1, count)) for power in range(count.bit_length())]
    names = [str(first) if first == last else f"{first}-{last}" for first, last in ends]
    members = [(ranks >= first) & (ranks <= last) for first, last in [(1, count), *ends]]
    return [ALL_RANKS, *names], np.array(members)


def _pooled_control(
    facts: pd.DataFrame, weights: np.ndarray, curve: ControlCurve | None
) -> tuple[float, float]:
    """Give the weighted mean of the dimensions' controls, and its standard deviation."""
    control, errors = facts["control"].to_numpy(copy=True), facts["control_error"].to_numpy()
    # The dimensions share one planted brain, so their errors are not taken to average out.
    error, doubtful = weights @ errors, ~facts["clear"].to_numpy()
    if curve and doubtful.any():
        # The curve is steep near 0 and never below it, so noisy shares are averaged first.
        shares = facts["training_share"].to_numpy()[doubtful]
        at_mean, below = curve.at(shares.mean() - np.array([0, shares.std() / len(shares) ** 0.5]))
        control[doubtful] = min(control[doubtful].mean(), at_mean)
        error = np.hypot(error, weights[doubtful].sum() * (at_mean - below))
    return weights @ control, error


def gather(
    key: Key,
    tally: Tally,
    facts: pd.DataFrame,
    pools: tuple[list[str], np.ndarray],
    stimuli: Stimuli,
    *,
    synthetic: bool,
    curve: ControlCurve | None = None,
    first_pool: int = 0,
    distinct: np.ndarray | None = None,
) -> Scored:
    """Join a tally with each dimension's `facts`, and its sums from `first_pool` with `pools`.

    `distinct` marks the seeds that were scored; the others get no influence.
    """
    names, members = pools
    facts = pd.concat([facts, tally.counts], axis=1).assign(usable=tally.usable)
    for name in ("control", "control_error", "control_slope", "universality", "training_share"):
        if name not in facts:
            facts[name] = np.nan
    rows = []
    for pool, inside in enumerate(members & tally.usable):
        own, size = facts[inside], inside.sum()
        row = {
            "ranks": names[pool],
            "n_dimensions": size,
            "control": np.nan,
            "control_error": np.nan,
        }
        if size:
            weights = ceiling_shares(
                tally.estimates.values[inside], own["clear"].to_numpy(), np.ones(size)
            )
            row["control"], row["control_error"] = _pooled_control(own, weights, curve)
        rows.append(row | own[[*COUNTS, "universality"]].mean().to_dict())
    pooled = pd.DataFrame(rows)
    influence = Influence.concatenate(
        [tally.sums.mean(first_pool + pool) for pool in range(len(names))]
    )
    if distinct is not None and not distinct.all():
        seeds = np.zeros((len(names), 3, len(distinct), influence.seeds.shape[-1]), np.float32)
        seeds[:, :, distinct] = influence.seeds
        influence = replace(influence, seeds=seeds)
    return Scored(
        facts,
        tally.estimates,
        Pools(key, pooled, influence, stimuli.cluster_names, len(stimuli.fold_sizes), synthetic),
        np.empty(0) if curve is None else curve.scores,
    )
