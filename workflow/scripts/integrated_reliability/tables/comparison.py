"""comparison.tsv: every two layers or populations, on the same stimuli."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, Pools
from integrated_reliability.reliability.correlations import XY, Influence
from integrated_reliability.reliability.intervals import ceiling
from integrated_reliability.reliability.uncertainty import summarise
from integrated_reliability.tables.pooling import grouped

_SHARED = ["subject", "region", "basis", "replicates"]
_SCORES = ("r_xy", "corrected")
_COLUMNS = [
    *_SHARED,
    *("population_a", "layer_a", "population_b", "layer_b"),
    *(
        f"{score}_{part}"
        for score in _SCORES
        for part in ("a", "b", "difference", "difference_low", "difference_high", "better")
    ),
    *("control_difference", "order_changes", "synthetic"),
]


def _scores(pools: Pools) -> Influence:
    """Express the pool of all dimensions as two rows, r_xy and corrected, in the slot of r_xy."""
    whole = pools.influence.rows([0])
    (integrated,), (slope,) = ceiling(whole.values)
    r_xy = whole.values[0, XY]
    directions = np.zeros((2, 3, 3))
    directions[0, XY] = np.eye(3)[XY]
    directions[1, XY] = (np.eye(3)[XY] - slope * r_xy / integrated) / integrated
    values = np.zeros((2, 3))
    values[:, XY] = r_xy, r_xy / integrated
    return Influence(values, *(np.tensordot(directions, part[0], 1) for part in whole.parts()[1:]))


def _compare(a: tuple[Pools, Influence], b: tuple[Pools, Influence]) -> dict[str, object]:
    (pools_a, first), (pools_b, second) = a, b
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
    controls = []
    for side, pools in (("a", pools_a), ("b", pools_b)):
        row |= {f"population_{side}": pools.key.population, f"layer_{side}": pools.key.layer}
        controls.append(pools.facts["control_r_xy"].iloc[0] / ceiling(pools.influence.values)[0][0])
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
        "control_difference": controls[0] - controls[1],
        "order_changes": bool(difference.values[:, XY].prod() < 0),
        "synthetic": pools_a.synthetic,
    }


def comparison_table(pools: Sequence[Pools]) -> pd.DataFrame:
    """Give paired intervals for differences in raw and corrected score, pooled over dimensions."""
    rows = []
    for members in grouped(pools, lambda key: key._replace(population="", layer="")).values():
        scored = [(member, _scores(member)) for member in members]
        rows += [
            _compare(a, b)
            for a, b in combinations(scored, 2)
            # The mean over layers is compared only with another such mean.
            if (a[0].key.layer == ALL_LAYERS) == (b[0].key.layer == ALL_LAYERS)
            and a[1].subjects.shape == b[1].subjects.shape
            and a[0].clusters == b[0].clusters
        ]
    return pd.DataFrame(rows, columns=_COLUMNS)
