"""ranking.tsv: the models in order, each with its best layer, and whether one of them wins."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, product
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_SUBJECTS, Pools
from integrated_reliability.stats.asymptote.powers import PooledPowers, Powers
from integrated_reliability.stats.inference import differences
from integrated_reliability.stats.inference.differences import (
    BRAIN_CORRECTED,
    SCORES,
    asymptote_difference,
    half_width,
)
from integrated_reliability.stats.inference.verdicts import DECODED
from integrated_reliability.stats.reliability.correlations import XY
from integrated_reliability.stats.reliability.standardise import all_clusters
from integrated_reliability.stats.reliability.uncertainty import Error
from integrated_reliability.tables.best_layer import Entry, best_layer, halves
from integrated_reliability.tables.columns import (
    ASYMPTOTES,
    Columns,
    asymptote_columns,
    with_bounds,
)
from integrated_reliability.tables.groups import without_subjects
from integrated_reliability.tables.means import (
    fair_ranks,
    grouped,
    scored_ranks,
)
from integrated_reliability.tables.stacking import joined, stacked

ALL_REGIONS, ALL_DATASETS = "all regions", "all datasets"
WINNER, TIED, BEHIND, ALONE, UNTESTED = "winner", "tied", "behind", "alone", "untested"
_WORDS = {"brain_corrected": "brain-corrected score", "r_xy": "raw score"}
# A statement names this many models at most.
_NAMED = 4
# With under three seeds, how they vary is not in the intervals. A single model may have none.
_ENDINGS = {1: ", for these very features.", 2: ", for these very seeds."}


class _Contest(NamedTuple):
    """What one ranking is about."""

    subject: str
    region: str
    basis: str
    replicates: str
    time: float | None


# For each ranking, each population's entry.
_Contests = dict[_Contest, dict[str, Entry]]
_COLUMNS = [
    *_Contest._fields,
    *("window", "primary"),
    *("ranks", "rank", "rank_low", "rank_high", "population", "layer", "standing", "statement"),
    *("ranked_by", "compared_with"),
    *(
        score + kind + end
        for score in ("r_xy", "brain_corrected", "corrected", *ASYMPTOTES)
        for kind in ("", "_difference")
        for end in ("", "_low", "_high")
    ),
    *(
        "brain_asymptote_floor",
        "n_comparisons",
        "layer_share",
        "n_layers",
        "n_models",
        "features",
        "synthetic",
    ),
]


def _subjects_behind(pools: Pools) -> float:
    return pools.rows["n_subjects"].iloc[0] if "n_subjects" in pools.rows else 1


def _entries(members: Sequence[Pools]) -> dict[str, Entry]:
    """Enter each population of one region and basis, if they can be compared fairly."""
    # The group's pools, or else those of the only subject who has this region.
    subjects = [_subjects_behind(one) for one in members]
    most = max(subjects)
    members = [one for one, count in zip(members, subjects, strict=True) if count == most]
    # The other subjects may be scored on fewer images than the models, and then have no rank.
    first = max(members, key=lambda one: one.images)
    members = [
        m for m in members if (m.key.subject, m.clusters) == (first.key.subject, first.clusters)
    ]
    ranks = fair_ranks([scored_ranks(one) for one in members])
    # A single network's PCs count as they are, but a population's as other seeds predict them.
    single = {one.influence.seeds.shape[2] == 1 for one in members}
    if not ranks or (first.method == DECODED and len(single) > 1):
        return {}
    signs = halves(first.clusters)
    return {
        key.population: best_layer(layers, ranks, signs)
        for key, layers in grouped(members, layer="").items()
    }


def _mean(
    contests: Sequence[tuple[_Contest, dict[str, Entry]]],
) -> tuple[_Contest, dict[str, Entry]]:
    """Average rankings of one basis, for the populations that are in all of them."""
    keys, entries = zip(*contests, strict=True)
    subject = keys[0].subject if len({key.subject for key in keys}) == 1 else ALL_SUBJECTS
    time = keys[0].time if len({key.time for key in keys}) == 1 else None
    return keys[0]._replace(subject=subject, region=ALL_REGIONS, time=time), {
        name: Entry.mean([own[name] for own in entries])
        for name in entries[0]
        if all(name in own for own in entries)
    }


def _contests(pools: Iterable[Pools]) -> Iterator[_Contests]:
    """Yield the rankings of each basis in one dataset. The first is about all of its regions."""
    layers = [one for one in pools if one.key.layer != ALL_LAYERS]
    # Of several bins, only their stated window is ranked.
    has_bins = len({one.key.time for one in layers}) > 1
    layers = [one for one in layers if (one.window or not has_bins) and scored_ranks(one)]
    bases = defaultdict(list)
    for key, members in grouped(layers, subject="", population="", layer="").items():
        if entries := _entries(members):
            subject = max(members, key=_subjects_behind).key.subject
            contest = _Contest(subject, key.region, key.basis, key.replicates, key.time)
            bases[key.basis, key.replicates].append((contest, entries))
    for regions in bases.values():
        yield dict([_mean(regions), *regions] if len(regions) > 1 else regions)


def _margins(entries: Sequence[Entry], comparisons: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the half-widths of the (models, 3) scores, and of (models, models, 3) differences."""
    clusters = all_clusters(entry.clusters for entry in entries)
    stimuli, channels = map(np.array, zip(*(entry.on(clusters) for entry in entries), strict=True))
    images = differences.stimulus_error(stimuli)
    own = [
        Error.concatenate([entry.seeds for entry in entries]),
        Error(np.array([entry.choice for entry in entries]), images.freedom),
    ]
    pairs = np.transpose(np.triu_indices(len(entries)))
    errors = [error.rows(side) for error in own for side in pairs.T]
    paired = np.empty((len(entries), len(entries), 3))
    paired[*pairs.T] = paired[*pairs.T[::-1]] = half_width(
        [*differences.paired_errors(stimuli, channels, pairs), *errors], comparisons
    )
    return half_width([images, differences.instance_error(channels), *own], 1), paired


def _asymptote_columns(entries: Sequence[Entry], rivals: np.ndarray, comparisons: int) -> Columns:
    """Give each model's asymptotes, and their paired differences from its rival's."""
    pools = [
        PooledPowers.mean(known) if len(known) == len(entry.powers) else None
        for entry in entries
        for known in [[one for one in entry.powers if one]]
    ]
    each = Powers.concatenate([one.powers if one else Powers.unknown(1) for one in pools])
    columns = asymptote_columns(replace(each, estimates=without_subjects(each.estimates)))
    for name, part in ASYMPTOTES.items():
        gaps = [
            asymptote_difference(own, rival, part, comparisons)
            if own and rival and own is not rival
            else [np.nan] * 3
            for own, rival in zip(pools, [pools[at] for at in rivals], strict=True)
        ]
        columns |= with_bounds(f"{name}_difference", *np.transpose(gaps))
    return columns


@np.errstate(invalid="ignore")
def _spanning_drift(columns: Columns, factors: np.ndarray) -> Columns:
    """Widen the bounds by (2, models) factors. Drift scales all alike, so it changes no order."""
    found = {}
    for score, kind in product(("brain_corrected", "corrected", *ASYMPTOTES), ("", "_difference")):
        most = 1 if score in ASYMPTOTES else np.inf
        for end, extreme in (("_low", np.fmin), ("_high", np.fmax)):
            name = score + kind + end
            found[name] = np.clip(extreme(*columns[name] * factors), -most, most)
    return found


def _statement(rows: Mapping[str, Any]) -> str:
    first = {
        name: own[0] if isinstance(own, np.ndarray | list) else own for name, own in rows.items()
    }
    by = first["ranked_by"]
    if first["standing"] == ALONE:
        return f"{first['population']} is the only model, so there is nothing to rank."
    if first["standing"] == UNTESTED:
        return f"No winner is named: {first['basis']} does not test a model."
    score = _WORDS[by] + (f" ({first['window']})" if first["window"] else "")
    if first["standing"] == WINNER:
        gap, low, high = (first[f"{by}_difference{end}"] for end in ("", "_low", "_high"))
        digits = max(2, -int(np.floor(np.log10(low))))
        return (
            f"{first['population']} scores highest: its {score} is {gap:.{digits}f} "
            f"({low:.{digits}f} to {high:.{digits}f}) above that of {first['compared_with']}"
            + _ENDINGS.get(min(rows["n_models"][:2]), ".")
        )
    tied = list(compress(rows["population"], rows["standing"] == TIED))
    if len(tied) > _NAMED:
        tied[_NAMED - 1 :] = [f"{len(tied) - _NAMED + 1} more"]
    others = " and ".join(filter(None, [", ".join(tied[1:-1]), tied[-1]]))
    return f"No winner: the {score} of {tied[0]} cannot be told from that of {others}."


def _ranking(contest: _Contest, field: Mapping[str, Entry], comparisons: int) -> dict[str, Any]:
    known = all(np.isfinite(entry.values[BRAIN_CORRECTED]) for entry in field.values())
    by = BRAIN_CORRECTED if known else XY
    names = sorted(field, key=lambda name: -field[name].values[by])
    entries, count = [field[name] for name in names], len(names)
    values, order = np.array([entry.values for entry in entries]), np.arange(count)
    # The first is compared with the second, and all others with the first.
    rivals = np.where(order == 0, min(count - 1, 1), 0)
    own, paired = _margins(entries, comparisons)
    # Rounding alone must not set two copies of a model apart.
    beats = values[:, by, None] - values[:, by] > paired[..., by] + 1e-6
    standing = np.where(beats[0], BEHIND, TIED).astype(object)
    if beats[0, 1:].all():
        standing[0] = WINNER if count > 1 else ALONE
    if count > 1 and not entries[0].tests_model:
        standing[:] = UNTESTED
    columns = _asymptote_columns(entries, rivals, comparisons)
    for at, score in enumerate(SCORES):
        value, half = values[:, at], paired[order, rivals, at]
        gap = value - value[rivals]
        columns |= with_bounds(score, value, value - own[:, at], value + own[:, at])
        columns |= with_bounds(f"{score}_difference", gap, gap - half, gap + half)
    columns |= _spanning_drift(columns, np.array([entry.drift for entry in entries]).T)
    rows = dict(
        columns | contest._asdict(),
        **{
            name: [", ".join(filter(None, entry.labels[name])) for entry in entries]
            for name in entries[0].labels
        },
        **{
            name: [getattr(entry, name) for entry in entries]
            for name in ("layer_share", "n_layers", "n_models")
        },
        rank=order + 1,
        rank_low=1 + beats.sum(axis=0),
        rank_high=count - beats.sum(axis=1),
        population=names,
        standing=standing,
        ranked_by=SCORES[by],
        compared_with=[names[rival] if count > 1 else "" for rival in rivals],
        n_comparisons=comparisons,
        synthetic=any(entry.synthetic for entry in entries),
    )
    if count == 1:
        rows |= {name: np.nan for name in rows if "_difference" in name}
    return rows | {"statement": _statement(rows)}


def _table(bases: Iterable[_Contests]) -> pd.DataFrame:
    """Rank with intervals that hold for many pairs of models at once.

    The first basis that tests the models is the primary one, and allows for its own pairs alone.
    The others allow for the pairs of all bases, lest one of many find a winner by luck.
    """
    bases = [{contest: field for contest, field in own.items() if field} for own in bases]
    pairs = [sum(comb(len(field), 2) for field in own.values()) for own in bases]
    testing = (own for own in bases if any(e.tests_model for f in own.values() for e in f.values()))
    primary = next(testing, None)
    tables = (
        _ranking(*contest, max(1, count if own is primary else sum(pairs)))
        | {"primary": own is primary}
        for own, count in zip(bases, pairs, strict=True)
        for contest in own.items()
    )
    return stacked(tables, _COLUMNS).astype({"time": float})


def ranking_table(pools: Iterable[Pools]) -> pd.DataFrame:
    """Rank the populations of one dataset, from its pools `with_means`."""
    return _table(_contests(pools))


def ranking_across(datasets: Iterable[tuple[str, Iterable[Pools]]]) -> pd.DataFrame:
    """Rank populations by their mean over named datasets, and then within each dataset."""
    tables, bases = [], defaultdict(list)
    for name, pools in datasets:
        contests = list(_contests(pools))
        tables.append(_table(contests).assign(dataset=name))
        for own in contests:
            contest, field = next(iter(own.items()))
            bases[contest.basis, contest.replicates].append((contest, field))
    overall = _table(dict([_mean(own)]) for own in bases.values() if len(own) > 1)
    tables.insert(0, overall.assign(dataset=ALL_DATASETS))
    return joined((table for table in tables if len(table)), ["dataset", *_COLUMNS])
