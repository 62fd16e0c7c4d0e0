"""comparison.tsv: pairs of layers or populations, on the same stimuli."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, Pools
from integrated_reliability.stats.inference import differences
from integrated_reliability.stats.inference.differences import SCORES, instance_error
from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.stats.reliability.uncertainty import Error
from integrated_reliability.stats.rows import Interval
from integrated_reliability.tables.columns import order_effects
from integrated_reliability.tables.means import (
    fair_ranks,
    grouped,
    on_ranks,
    ranks_label,
    scored_ranks,
)
from integrated_reliability.tables.stacking import joined

# With more layers than this in all, every pair would be over a thousand rows for each region.
MOST_LAYERS = 50
_SHARED = ["subject", "region", "basis", "replicates", "time"]
_PARTS = ("a", "b", "difference", "difference_low", "difference_high", "better")
_COLUMNS = [
    *_SHARED,
    *("window", "ranks"),
    *("population_a", "layer_a", "population_b", "layer_b"),
    *(f"{score}_{part}" for score in ("r_xy", "brain_corrected", "corrected") for part in _PARTS),
    *("control_difference", "order_changes", "synthetic"),
]


def _every_pair(positions: Sequence[int]) -> np.ndarray:
    return np.array(positions, int)[np.transpose(np.triu_indices(len(positions), 1))]


def _pairs(members: Sequence[Pools]) -> np.ndarray:
    """Choose (pairs, 2) positions. The mean over layers is compared only with another such mean."""
    means = [at for at, one in enumerate(members) if one.key.layer == ALL_LAYERS]
    layers = [at for at, one in enumerate(members) if one.key.layer != ALL_LAYERS]
    pairs = [_every_pair(means)]
    if len(layers) > MOST_LAYERS:
        ranks = fair_ranks([scored_ranks(members[at]) for at in layers])
        populations: dict[str, int] = {}
        scores = {at: on_ranks(members[at], ranks or [ALL_RANKS])[0].values[0, XY] for at in layers}
        for at in sorted(layers, key=lambda at: -scores[at]):
            best = populations.setdefault(members[at].key.population, at)
            if best != at:
                pairs.append(np.array([sorted((best, at))]))
        layers = sorted(populations.values())
    return np.unique(np.concatenate([*pairs, _every_pair(layers)]), axis=0)


def _seed_error(rows: Sequence[Influence], pairs: np.ndarray, same: np.ndarray) -> Error:
    """Layers of the `same` population share their seeds; two populations each have their own."""
    cells = (
        rows[a].seeds - rows[b].seeds if shared else np.dstack([rows[a].seeds, rows[b].seeds])
        for (a, b), shared in zip(pairs, same, strict=True)
    )
    return Error.concatenate([instance_error(own) for own in cells])


def _compare(members: Sequence[Pools], pairs: np.ndarray, ranks: Sequence[str]) -> pd.DataFrame:
    """Compare (pairs, 2) of the members, all on the same `ranks` and clusters."""
    used, inverse = np.unique(pairs, return_inverse=True)
    pairs, members = inverse.reshape(-1, 2), [members[at] for at in used]
    pooled, controls = zip(*(on_ranks(one, ranks) for one in members), strict=True)
    rows = [differences.as_scores(row) for row in pooled]
    keys = pd.DataFrame([one.key for one in members])
    sides = {"a": keys.iloc[pairs[:, 0]], "b": keys.iloc[pairs[:, 1]]}
    labels = {
        f"{name}_{side}": own[name].to_numpy()
        for side, own in sides.items()
        for name in ("population", "layer")
    }
    stimuli = np.concatenate([row.stimuli for row in rows])
    channels = np.concatenate([row.subjects for row in rows])
    of_images, of_channels = differences.paired_errors(stimuli, channels, pairs, members[0].folds)
    of_seeds = _seed_error(rows, pairs, labels["population_a"] == labels["population_b"])
    halves = (of_images + of_seeds + of_channels).half_width
    first, second = np.concatenate([row.values for row in rows])[pairs.T]
    columns = {name: members[0].labels[name] for name in _SHARED} | labels
    order = order_effects(members[0].rows).rows([0])
    for score, a, b, half in zip(SCORES, first.T, second.T, halves.T, strict=True):
        better = np.select([a - b > half, b - a > half], ["a", "b"], "unclear")
        gap = Interval(a - b, a - b - half, a - b + half)
        parts = (a, b, *(gap if score == "r_xy" else order.widen(gap)), better)
        columns |= {f"{score}_{name}": part for name, part in zip(_PARTS, parts, strict=True)}
    return pd.DataFrame(columns).assign(
        window=members[0].window,
        ranks=ranks_label(ranks),
        control_difference=np.subtract(*np.array(controls)[pairs.T]),
        order_changes=columns["r_xy_difference"] * columns["corrected_difference"] < 0,
        synthetic=np.array([one.synthetic for one in members])[pairs].any(axis=1),
    )


def _tables(pools: Sequence[Pools]) -> Iterator[pd.DataFrame]:
    scored = (one for one in pools if scored_ranks(one))
    for members in grouped(scored, population="", layer="").values():
        pairs, labels = _pairs(members), [scored_ranks(one) for one in members]
        images = [hash(tuple(one.clusters)) for one in members]
        batches = defaultdict(list)
        for at, (a, b) in enumerate(pairs):
            if images[a] == images[b] and (ranks := fair_ranks([labels[a], labels[b]])):
                batches[images[a], tuple(ranks)].append(at)
        tables = [
            _compare(members, pairs[rows], ranks).set_axis(rows)
            for (_, ranks), rows in batches.items()
        ]
        if tables:
            yield pd.concat(tables).sort_index()


def comparison_table(pools: Sequence[Pools]) -> pd.DataFrame:
    """Give paired intervals for differences in raw and corrected scores, pooled over dimensions.

    With over MOST_LAYERS layers, each is compared only with its population's best, and those with
    each other.
    """
    return joined(_tables(pools), _COLUMNS)
