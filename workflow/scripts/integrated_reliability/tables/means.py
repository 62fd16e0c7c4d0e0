"""Means over layers and over subjects, from pools of dimensions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_SUBJECTS, Key, Pools
from integrated_reliability.control import powers
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.pools import PoolSums, ceiling_shares, is_clear


def grouped(pools: Iterable[Pools], **labels: str) -> dict[Key, list[Pools]]:
    """Collect the pools whose keys are the same once these fields get these labels."""
    groups = defaultdict(list)
    for one in pools:
        groups[one.key._replace(**labels)].append(one)
    return groups


def _on_clusters(pools: Pools, rows: list[int], clusters: dict[str, int]) -> Influence:
    """Select rows, on a wider list of clusters; those that these pools lack have no influence."""
    values, *parts = pools.influence.rows(rows).parts()
    columns = [clusters[name] for name in pools.clusters]
    widened = [np.zeros((*part.shape[:-1], len(clusters)), part.dtype) for part in parts]
    for wide, part in zip(widened, parts, strict=True):
        wide[..., columns] = part
    return Influence(values, *widened)


def pool_rows(
    rows: Influence, labels: pd.DataFrame, weights: np.ndarray
) -> tuple[Influence, pd.Series]:
    """Pool rows and their counts and controls, the `labels`, by (rows,) weights."""
    shares = ceiling_shares(rows.values, is_clear(rows), weights)
    pooled = labels.drop(columns="ranks").mean()
    pooled["n_dimensions"] = labels["n_dimensions"].sum()
    for name in ("control", "control_error"):
        pooled[name] = shares @ labels[name].to_numpy()
    for name in labels.columns.intersection(powers.COLUMNS):
        # Variances are averaged too, since the rows share their images and their doubts.
        pooled[name] = np.average(labels[name], weights=weights)
    return PoolSums.of(rows, weights[None]).mean(0), pooled


def _subject_cells(rows: Influence) -> np.ndarray:
    """Turn a row for each subject into one row's influences, with the subjects as instances."""
    count, _, clusters = rows.stimuli.shape
    cells = rows.stimuli + rows.values[..., None] / clusters
    cells = np.nan_to_num(cells - cells.mean(axis=0)) / np.sqrt(count * (count - 1))
    return cells.transpose(1, 0, 2)[None]


def shared_ranks(members: Sequence[Pools]) -> list[str]:
    """Name the pools that all members have scores in."""
    labels = [list(m.rows["ranks"][m.rows["n_dimensions"] > 0]) for m in members]
    return [ranks for ranks in labels[0] if all(ranks in own for own in labels)]


def _mean(key: Key, members: Sequence[Pools], *, subjects: bool) -> Pools:
    """Average the pools of ranks that all members have."""
    names = list(dict.fromkeys(name for member in members for name in member.clusters))
    clusters = {name: position for position, name in enumerate(names)}
    common, equally = shared_ranks(members), np.ones(len(members))
    means, labels = [], []
    for ranks in common:
        chosen = [(m, [list(m.rows["ranks"]).index(ranks)]) for m in members]
        rows = Influence.concatenate(
            [_on_clusters(member, row, clusters) for member, row in chosen]
        )
        mean, pooled = pool_rows(rows, pd.concat([m.rows.iloc[r] for m, r in chosen]), equally)
        if subjects:
            mean = replace(mean, subjects=_subject_cells(rows))
        means.append(mean)
        labels.append(pooled)
    table = pd.DataFrame(labels).astype({"n_dimensions": int}).assign(ranks=common)
    return replace(
        members[0],
        key=key,
        rows=table,
        influence=Influence.concatenate(means),
        clusters=names,
        features=members[0].features if subjects else f"mean of {len(members)} layers",
    )


def with_means(pools: Iterable[Pools]) -> list[Pools]:
    """Add the means over layers, and then those over subjects, wherever there are several."""
    found = list(pools)
    for field, label in (("layer", ALL_LAYERS), ("subject", ALL_SUBJECTS)):
        groups = grouped(found, **{field: label})
        for key, members in groups.items():
            scored = [member for member in members if member.rows["n_dimensions"].iloc[0] > 0]
            if len(scored) > 1:
                found.append(_mean(key, scored, subjects=field == "subject"))
    return found
