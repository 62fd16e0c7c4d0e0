"""Scores, and the summaries that subjects are compared on, on disk."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from os import PathLike
from typing import Any

import h5py
import pandas as pd

from integrated_reliability.analysis.control import Control
from integrated_reliability.analysis.released import read_fields, released_pools, released_scores
from integrated_reliability.analysis.scored import Key, LayerScores, Pools, SubjectSummary, by_layer
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.stats.asymptote.powers import Bracket, PooledPowers, Powers
from integrated_reliability.stats.inference.sketches import Sketch
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.packed import Record, read_packed, write_packed
from integrated_reliability.storage.sketches import SketchWriter, read_sketch

FORMAT_VERSION = 3
_SUMMARY_VERSION = 2
_POOL_ATTRIBUTES = ("folds", "synthetic", "method", "features", "images")
# The parts of a stored record that `Pools` are made from.
_POOL_PARTS = ("about", "pools", "influence", "pooled_powers", "pooled_bracket")
Paths = FilePath | Iterable[FilePath]


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    columns = {str(name): column.to_numpy() for name, column in table.items()}
    return {name: own.tolist() if own.dtype == object else own for name, own in columns.items()}


def _record(scored: LayerScores, lists: dict[tuple[str, ...], int]) -> Record:
    """Lay out one site. Its clusters' names are added to the `lists`, which sites share."""
    pools, known = scored.pools, [one for one in scored.pools.powers if one]
    about = {name: getattr(pools, name) for name in _POOL_ATTRIBUTES} | {"key": pools.key}
    about["clusters"] = lists.setdefault(tuple(pools.clusters), len(lists))
    about["with_powers"] = [at for at, one in enumerate(pools.powers) if one]
    record = {
        "about": about,
        "pools": _columns(pools.rows),
        "influence": vars(pools.influence),
        "dimensions": _columns(scored.dimensions),
        "estimates": vars(scored.estimates),
        "control": vars(scored.control),
    }
    if known:
        influence, clusters = Influence.aligned([(one.influence, one.clusters) for one in known])
        about["power_clusters"] = lists.setdefault(tuple(clusters), len(lists))
        record["pooled_powers"] = vars(influence)
        record["pooled_bracket"] = vars(Bracket.concatenate([one.bracket for one in known]))
        record["powers"] = vars(scored.powers.estimates)
        record["bracket"] = vars(scored.powers.bracket)
    return record


def write_scores(path: FilePath, scores: Iterable[LayerScores], settings: AnalysisSettings) -> None:
    """Store scores, with the settings that made them, in a group for each layer."""
    sketches = SketchWriter()
    with container.create(path, "scores", FORMAT_VERSION, {"analysis": asdict(settings)}) as file:
        for position, sites in enumerate(by_layer(scores)):
            group = file.create_group(str(position))
            lists: dict[tuple[str, ...], int] = {}
            write_packed(group, [_record(scored, lists) for scored in sites])
            group["clusters"] = json.dumps(list(lists))
            for site, scored in enumerate(sites):
                if scored.sketch:
                    sketches.write(group.create_group(f"sketches/{site}"), scored.sketch)


def _groups(paths: Paths) -> Iterator[tuple[int, h5py.Group]]:
    """Yield each group, with its file's format version."""
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        with container.open_stored(path, "scores", FORMAT_VERSION) as file:
            for position in range(len(file)):
                yield int(file.attrs["format_version"]), file[str(position)]


def _pools(record: Record, lists: list[list[str]]) -> Pools:
    about, rows = record["about"], pd.DataFrame(record["pools"])
    powers: list[PooledPowers | None] = [None] * len(rows)
    for row, pool in enumerate(about["with_powers"]):
        powers[pool] = PooledPowers(
            Influence(**record["pooled_powers"]).rows([row]),
            lists[about["power_clusters"]],
            Bracket(**record["pooled_bracket"]).rows([row]),
        )
    return Pools(
        key=Key(*about["key"]),
        rows=rows,
        influence=Influence(**record["influence"]),
        clusters=lists[about["clusters"]],
        powers=powers,
        **{name: about[name] for name in _POOL_ATTRIBUTES},
    )


def _scores(record: Record, lists: list[list[str]]) -> LayerScores:
    dimensions = pd.DataFrame(record["dimensions"])
    return LayerScores(
        dimensions,
        Estimates(**record["estimates"]),
        Control(**record["control"]),
        _pools(record, lists),
        Powers(Estimates(**record["powers"]), Bracket(**record["bracket"]))
        if "powers" in record
        else Powers.unknown(len(dimensions)),
    )


def read_pools(paths: Paths) -> Iterator[Pools]:
    """Read only the pooled part of stored scores."""
    for version, group in _groups(paths):
        if version < 3:
            yield released_pools(version, group)
        else:
            lists = json.loads(group["clusters"][()])
            yield from (_pools(record, lists) for record in read_packed(group, _POOL_PARTS))


def read_scores(paths: Paths) -> Iterator[LayerScores]:
    """Read stored scores of any version, one layer, region and bin of time after another."""
    for version, group in _groups(paths):
        if version < 3:
            yield released_scores(version, group)
        else:
            lists = json.loads(group["clusters"][()])
            yield from (_scores(record, lists) for record in read_packed(group))


def sketch_readers(paths: Paths) -> dict[Key, Callable[[], Sketch]]:
    """Give a function that reads each stored sketch. Scores before format version 3 have none."""

    def read(path: str, name: str) -> Sketch:
        with container.open_stored(path, "scores", FORMAT_VERSION) as file:
            return read_sketch(file[name])

    return {
        Key(*record["about"]["key"]): partial(read, group.file.filename, name)
        for _, group in _groups(paths)
        if "sketches" in group
        for site, record in enumerate(read_packed(group, ["about"]))
        if (name := f"{group.name}/sketches/{site}") in group
    }


def write_summary(path: FilePath, summary: SubjectSummary) -> None:
    """Store what one subject hands to the comparison between subjects."""
    with container.create(path, "subject summary", _SUMMARY_VERSION, {}) as file:
        container.write_names(file, "pictures", summary.pictures)
        container.write_names(file, "keys", map(json.dumps, summary.arrays))
        for position, arrays in enumerate(summary.arrays.values()):
            file.create_group(str(position)).update(arrays)


def read_summary(path: FilePath) -> SubjectSummary:
    """Read one subject's summary."""
    with container.open_stored(path, "subject summary", _SUMMARY_VERSION) as file:
        stored = map(json.loads, container.read_names(file, "keys"))
        # Version 1 has a region in place of a site.
        keys = [((at, None) if isinstance(at, str) else tuple(at), layer) for at, layer in stored]
        return SubjectSummary(
            container.read_names(file, "pictures"),
            {key: read_fields(file[str(position)]) for position, key in enumerate(keys)},
        )
