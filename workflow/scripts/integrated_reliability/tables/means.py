"""Means over time, layers and subjects, from pools of dimensions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import (
    ALL_LAYERS,
    ALL_RANKS,
    ALL_SUBJECTS,
    JOINT,
    Key,
    Pools,
)
from integrated_reliability.stats.asymptote.powers import PooledPowers
from integrated_reliability.stats.design.window import summary_times
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.pools import PoolSums, ceiling_shares, is_clear
from integrated_reliability.tables.groups import group_labels, group_powers, subjects_at_hand


def grouped(pools: Iterable[Pools], **labels: Any) -> dict[Key, list[Pools]]:
    """Collect the pools whose keys are the same once these fields get these labels."""
    groups = defaultdict(list)
    for one in pools:
        groups[one.key._replace(**labels)].append(one)
    return groups


def on_clusters(values: np.ndarray, own: list[str], clusters: dict[str, int]) -> np.ndarray:
    """Widen influences on the `own` clusters to all `clusters`; the others have none."""
    if own == list(clusters):
        return values
    wide = np.zeros((*values.shape[:-1], len(clusters)), values.dtype)
    wide[..., [clusters[name] for name in own]] = values
    return wide


def _pool_rows(
    rows: Influence, labels: pd.DataFrame, weights: np.ndarray
) -> tuple[Influence, dict[str, float]]:
    """Pool rows and their counts and controls, the `labels`, by (rows,) weights."""
    shares = ceiling_shares(rows.values, is_clear(rows), weights)
    numbers = labels.drop(columns="ranks").astype(float)
    pooled = {str(name): mean for name, mean in numbers.mean().items()}
    pooled["n_dimensions"] = numbers["n_dimensions"].sum()
    for name in ("control", "control_error"):
        pooled[name] = shares @ numbers[name].to_numpy()
    return PoolSums.of(rows, weights[None]).mean(0), pooled


def scored_ranks(pools: Pools) -> tuple[str, ...]:
    """Name the pools that have scores."""
    return tuple(pools.rows["ranks"].to_numpy()[pools.rows["n_dimensions"].to_numpy() > 0])


def _in_all(labels: Sequence[Sequence[str]]) -> list[str]:
    return [ranks for ranks in labels[0] if all(ranks in own for own in labels)]


def fair_ranks(labels: Sequence[Sequence[str]]) -> list[str]:
    """Choose the pools on which layers with these `scored_ranks` can be compared, if any.

    Late PCs score low, so a layer with few of them would win if each pooled all of its own.
    """
    if len(set(map(tuple, labels))) == 1:
        return list(labels[0][:1])
    return _in_all(labels)[1:]


def ranks_label(ranks: Sequence[str]) -> str:
    """Name what `fair_ranks` chose."""
    return ranks[0] if len(ranks) == 1 else f"1-{ranks[-1].rpartition('-')[2]}"


def on_ranks(pools: Pools, ranks: Sequence[str]) -> tuple[Influence, float]:
    """Join some pools into one row, with its control."""
    if ranks[0] == ALL_RANKS:
        return pools.influence.rows(slice(1)), pools.rows["control"].iloc[0]
    chosen = pools.rows["ranks"].isin(ranks).to_numpy()
    sizes = pools.rows["n_dimensions"].to_numpy()[chosen]
    row, pooled = _pool_rows(pools.influence.rows(chosen), pools.rows[chosen], sizes)
    return row, pooled["control"]


def _mean(key: Key, members: Sequence[Pools], *, subjects: bool = False) -> Pools:
    """Average the pools of ranks that all members have."""
    common, equally = _in_all([scored_ranks(m) for m in members]), np.ones(len(members))
    table = pd.concat([member.rows for member in members])
    means, labels, powers = [], [], []
    for ranks in common:
        own = table[table["ranks"] == ranks]
        chosen = list(zip(members, own.index, strict=True))
        rows, clusters = Influence.aligned(
            [(m.influence.rows([at]), m.clusters) for m, at in chosen]
        )
        mean, pooled = _pool_rows(rows, own, equally)
        each = [one for member, at in chosen if (one := member.powers[at])]
        power = PooledPowers.mean(each) if len(each) == len(members) else None
        if subjects:
            pooled |= group_labels(mean, rows)
            power = power and group_powers(power, each)
        means.append(mean)
        labels.append(pooled)
        powers.append(power)
    return replace(
        members[0],
        key=key,
        rows=pd.DataFrame(labels).astype({"n_dimensions": int}).assign(ranks=common),
        influence=Influence.concatenate(means),
        clusters=clusters,
        powers=powers,
        images=float(np.mean([member.images for member in members])),
    )


def _means(pools: Iterable[Pools], field: str, label: str) -> Iterable[Pools]:
    for key, members in grouped(pools, **{field: label}).items():
        scored = [member for member in members if scored_ranks(member)]
        if len(scored) > 1:
            mean = _mean(key, scored, subjects=field == "subject")
            layers = f"mean of {len(scored)} layers"
            yield replace(mean, features=layers) if field == "layer" else mean


def span_label(first: float, last: float) -> str:
    """Name a run of bins by their times."""
    return f"{first:.10g} to {last:.10g}"


def _window_means(pools: Sequence[Pools], window: Sequence[float] | None) -> Iterable[Pools]:
    times = {one.key.time for one in pools if one.key.time is not None}
    inside = set(summary_times(times, window)) if len(times) > 1 else set()
    for key, bins in grouped((one for one in pools if one.key.time in inside), time=None).items():
        scored = [one for one in bins if scored_ranks(one)]
        # A region without any score keeps its row, which says why.
        mean = _mean(key, scored) if scored else replace(bins[0], key=key)
        yield replace(mean, window=f"{span_label(min(inside), max(inside))} ms")


def with_means(pools: Iterable[Pools], window: Sequence[float] | None = None) -> list[Pools]:
    """Add the means over a `window` of bins, then layers, then subjects, if there are several.

    All pools of several subjects are then about the subjects at hand.
    """
    found = list(pools)
    found += list(_window_means(found, window))
    found += list(_means([one for one in found if one.key.layer != JOINT], "layer", ALL_LAYERS))
    found += list(_means(found, "subject", ALL_SUBJECTS))
    return [subjects_at_hand(one) for one in found]
