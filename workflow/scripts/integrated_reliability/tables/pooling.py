"""Pools over layers and over subjects, from pools over dimensions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_SUBJECTS, Key, Pools
from integrated_reliability.reliability.correlations import Influence


def grouped(pools: Iterable[Pools], key: Callable[[Key], Key]) -> dict[Key, list[Pools]]:
    """Collect pools whose keys map to the same one."""
    groups = defaultdict(list)
    for one in pools:
        groups[key(one.key)].append(one)
    return groups


def _on_clusters(pools: Pools, rows: list[int], clusters: dict[str, int]) -> Influence:
    """Select rows, on a wider list of clusters; those that these pools lack have no influence."""
    values, *parts = pools.influence.rows(rows).parts()
    columns = [clusters[name] for name in pools.clusters]
    widened = [np.zeros((*part.shape[:-1], len(clusters)), part.dtype) for part in parts]
    for wide, part in zip(widened, parts, strict=True):
        wide[..., columns] = part
    return Influence(values, *widened)


def _mean(key: Key, members: Sequence[Pools], *, subjects: bool) -> Pools:
    """Average the pools of ranks that all members have."""
    labels = [list(member.facts["ranks"]) for member in members]
    common = [ranks for ranks in labels[0] if all(ranks in own for own in labels)]
    rows = [[own.index(ranks) for ranks in common] for own in labels]
    names = list(dict.fromkeys(name for member in members for name in member.clusters))
    clusters = {name: position for position, name in enumerate(names)}
    each = [_on_clusters(*pair, clusters) for pair in zip(members, rows, strict=True)]
    mean = Influence(
        *(np.mean(part, axis=0) for part in zip(*(e.parts() for e in each), strict=True))
    )
    if subjects:
        # Each subject's own influences and own deviation, as one instance among the subjects.
        cells = np.stack([e.stimuli + e.values[..., None] / len(names) for e in each], axis=2)
        cells = np.nan_to_num(cells - cells.mean(axis=2, keepdims=True))
        mean = replace(mean, subjects=cells / np.sqrt(len(each) * (len(each) - 1)))
    facts = pd.concat([member.facts.iloc[own] for member, own in zip(members, rows, strict=True)])
    by_ranks = facts.groupby("ranks", sort=False)
    facts = by_ranks.mean().assign(n_dimensions=by_ranks["n_dimensions"].sum()).reset_index()
    return Pools(key, facts, mean, names, members[0].folds, members[0].synthetic)


def with_wider_pools(pools: Iterable[Pools]) -> list[Pools]:
    """Add the means over layers, and then those over subjects, wherever there are several."""
    found = list(pools)
    for field, label in (("layer", ALL_LAYERS), ("subject", ALL_SUBJECTS)):
        groups = grouped(found, lambda key, change={field: label}: key._replace(**change))  # type: ignore[misc]
        for key, members in groups.items():
            scored = [member for member in members if member.facts["n_dimensions"].iloc[0] > 0]
            if len(scored) > 1:
                found.append(_mean(key, scored, subjects=field == "subject"))
    return found
