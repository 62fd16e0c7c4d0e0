"""comparison.tsv: every two layers or populations, on the same stimuli."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, Pools
from integrated_reliability.reliability.correlations import XY, Influence
from integrated_reliability.reliability.intervals import ceiling
from integrated_reliability.reliability.uncertainty import summarise
from integrated_reliability.tables.means import grouped, pool_rows, shared_ranks

_SHARED = ["subject", "region", "basis", "replicates"]
_SCORES = ("r_xy", "corrected")
_COLUMNS = [
    *_SHARED,
    "ranks",
    *("population_a", "layer_a", "population_b", "layer_b"),
    *(
        f"{score}_{part}"
        for score in _SCORES
        for part in ("a", "b", "difference", "difference_low", "difference_high", "better")
    ),
    *("control_difference", "order_changes", "synthetic"),
]


def _on_ranks(pools: Pools, ranks: list[str]) -> tuple[Influence, float]:
    """Join some pools into one row, with its control."""
    chosen = pools.rows["ranks"].isin(ranks).to_numpy()
    sizes = pools.rows["n_dimensions"].to_numpy()[chosen]
    row, pooled = pool_rows(pools.influence.rows(chosen), pools.rows[chosen], sizes)
    return row, pooled["control"]


def _scores(whole: Influence) -> Influence:
    """Express one row as two, r_xy and corrected, in the slot of r_xy."""
    (integrated,), (slope,) = ceiling(whole.values)
    r_xy = whole.values[0, XY]
    directions = np.zeros((2, 3, 3))
    directions[0, XY] = np.eye(3)[XY]
    directions[1, XY] = (np.eye(3)[XY] - slope * r_xy / integrated) / integrated
    values = np.zeros((2, 3))
    values[:, XY] = r_xy, r_xy / integrated
    return Influence(values, *(np.tensordot(directions, part[0], 1) for part in whole.parts()[1:]))


def _compare(pools_a: Pools, pools_b: Pools) -> dict[str, object]:
    # Late PCs score low, so a layer with few of them would win if each side pooled all of its own.
    same_ranks = list(pools_a.rows["ranks"]) == list(pools_b.rows["ranks"])
    ranks = [ALL_RANKS] if same_ranks else shared_ranks([pools_a, pools_b])[1:]
    (first, control_a), (second, control_b) = (_on_ranks(p, ranks) for p in (pools_a, pools_b))
    first, second = _scores(first), _scores(second)
    # Two layers of one population come from the same seeds; two populations each have their own.
    same_seeds = pools_a.key.population == pools_b.key.population
    difference = Influence(
        first.values - second.values,
        first.stimuli - second.stimuli,
        first.seeds - second.seeds
        if same_seeds
        else np.concatenate([first.seeds, second.seeds], 2),
        first.subjects - second.subjects,
    )
    halves = summarise(difference, pools_a.folds).error(np.eye(3)[[XY, XY]]).half_width
    row: dict[str, object] = {name: getattr(pools_a.key, name) for name in _SHARED}
    row["ranks"] = ALL_RANKS if same_ranks else f"1-{ranks[-1].rpartition('-')[2]}"
    for side, pools in (("a", pools_a), ("b", pools_b)):
        row |= {f"population_{side}": pools.key.population, f"layer_{side}": pools.key.layer}
    for index, score in enumerate(_SCORES):
        value, half = difference.values[index, XY], halves[index]
        row |= {
            f"{score}_a": first.values[index, XY],
            f"{score}_b": second.values[index, XY],
            f"{score}_difference": value,
            f"{score}_difference_low": value - half,
            f"{score}_difference_high": value + half,
            f"{score}_better": "a" if value > half else "b" if value < -half else "unclear",
        }
    return row | {
        "control_difference": control_a - control_b,
        "order_changes": bool(difference.values[:, XY].prod() < 0),
        "synthetic": pools_a.synthetic,
    }


def comparison_table(pools: Sequence[Pools]) -> pd.DataFrame:
    """Give paired intervals for differences in raw and corrected score, pooled over dimensions."""
    rows = []
    for members in grouped(pools, population="", layer="").values():
        rows += [
            _compare(a, b)
            for a, b in combinations(members, 2)
            # The mean over layers is compared only with another such mean.
            if (a.key.layer == ALL_LAYERS) == (b.key.layer == ALL_LAYERS)
            and a.influence.subjects.shape[2] == b.influence.subjects.shape[2]
            and a.clusters == b.clusters
            # Where there are bins of ranks, both must have scores in one.
            and len(shared_ranks([a, b])) >= min(len(a.rows), 2)
        ]
    return pd.DataFrame(rows, columns=_COLUMNS)
