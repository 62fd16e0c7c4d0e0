"""The outcome of one analysis, before any verdict."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.reliability.correlations import XX, YY, Influence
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
        facts: a row for each pool, with `ranks`, counts, and the control on the scale of r_xy.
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


def gather(
    key: Key,
    tally: Tally,
    facts: pd.DataFrame,
    pools: tuple[list[str], np.ndarray],
    stimuli: Stimuli,
    *,
    synthetic: bool,
    control_curve: np.ndarray | None = None,
) -> Scored:
    """Join a tally with each dimension's `facts`, and turn its sums into means over `pools`."""
    names, members = pools
    facts = pd.concat([facts, tally.counts], axis=1).assign(usable=tally.usable)
    for name in ("control", "control_error", "control_slope", "universality", "training_share"):
        if name not in facts:
            facts[name] = np.nan
    members = members & tally.usable
    sizes = members.sum(axis=1)
    weights = members / np.maximum(sizes, 1)[:, None]
    influence = tally.sums.weighted(np.diag(1 / np.maximum(sizes, 1)))
    influence.values[sizes == 0] = np.nan

    def mean(values: np.ndarray, by: np.ndarray = weights) -> np.ndarray:
        return np.where(members @ np.isfinite(values), by @ np.nan_to_num(values), np.nan)

    # Signed, so that dimensions without signal add nothing on average.
    product = tally.estimates.values[:, XX] * tally.estimates.values[:, YY]
    ceilings = np.sign(product) * np.sqrt(np.abs(product))
    errors = np.abs(ceilings) * facts["control_error"].to_numpy()
    pooled = pd.DataFrame(
        {"ranks": names, "n_dimensions": sizes}
        | {name: mean(facts[name].to_numpy(float)) for name in [*COUNTS, "universality"]}
    )
    pooled["control_r_xy"] = mean(ceilings * facts["control"].to_numpy())
    # Encoded dimensions share one control curve, and so its error; decoded ones each have theirs.
    independent = np.sqrt(mean(errors**2, weights**2))
    pooled["control_r_xy_error"] = independent if control_curve is None else mean(errors)
    return Scored(
        facts,
        tally.estimates,
        Pools(key, pooled, influence, stimuli.cluster_names, len(stimuli.fold_sizes), synthetic),
        np.empty(0) if control_curve is None else control_curve,
    )
