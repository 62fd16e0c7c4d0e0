"""Scores, and the summaries that subjects are compared on, on disk."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from os import PathLike
from typing import Any

import h5py
import numpy as np
import pandas as pd

from integrated_reliability.analysis.control import Control
from integrated_reliability.analysis.released import pooled_powers_of_version_2, powers_of_version_2
from integrated_reliability.analysis.scored import Key, LayerScores, Pools, SubjectSummary
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.stats.asymptote.powers import Bracket, PooledPowers, Powers
from integrated_reliability.stats.inference.sketches import Sketch
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import Estimates
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.sketches import SketchWriter, read_sketch

FORMAT_VERSION = 3
_SUMMARY_VERSION = 2
_POOL_ATTRIBUTES = ("folds", "synthetic", "method", "features", "images")
# Version 1 stored these arrays as "0", "1" and so on.
_ESTIMATES_1 = ("values", "stimuli", "excess", "freedom", "overlap")
_INFLUENCE_1 = ("values", "stimuli", "seeds", "subjects")
# Its controls were planted, and it had no asymptotes.
_METHOD_1 = "planted"


def _write_frame(group: h5py.Group, name: str, frame: pd.DataFrame) -> None:
    """Store a table as one array of records, which is read many times faster than its columns."""
    if len(frame.columns):
        text = frame.select_dtypes(exclude=["number", "bool"])
        group[name] = frame.to_records(
            index=False, column_dtypes=dict.fromkeys(text, h5py.string_dtype())
        )


def _read_frame(group: h5py.Group, name: str) -> pd.DataFrame:
    stored = group.get(name, {})
    if isinstance(stored, h5py.Dataset):
        records = stored[()]
        columns = {column: records[column] for column in records.dtype.names}
    else:
        # Version 1 has an array for each column.
        columns = {column: values[()] for column, values in stored.items()}
    return pd.DataFrame(
        {
            column: [cell.decode() for cell in values] if values.dtype == object else values
            for column, values in columns.items()
        }
    )


def _write_fields(group: h5py.Group, fields: Mapping[str, np.ndarray | str]) -> None:
    for name, value in fields.items():
        (group.attrs if isinstance(value, str) else group)[name] = value


def _read_fields(group: h5py.Group) -> dict[str, Any]:
    return {**group.attrs, **{name: array[()] for name, array in group.items()}}


def _write_powers(group: h5py.Group, powers: Powers, pools: list[PooledPowers | None]) -> None:
    """Store the dimensions' powers, and those of the pools that have any as one block of rows."""
    known = [one for one in pools if one]
    influence, clusters = Influence.aligned([(one.influence, one.clusters) for one in known])
    bracket = Bracket.concatenate([one.bracket for one in known])
    parts = {"estimates": powers.estimates, "bracket": powers.bracket}
    for name, part in (parts | {"influence": influence, "pooled_bracket": bracket}).items():
        # One array of records is read many times faster than its fields.
        fields = vars(part)
        kinds = [(key, own.dtype, own.shape[1:]) for key, own in fields.items() if own.size]
        group[name] = np.rec.fromarrays([fields[key] for key, *_ in kinds], kinds)
    group["pools"] = np.flatnonzero(list(map(bool, pools)))
    container.write_names(group, "clusters", clusters)


def _read_records(stored: h5py.Dataset) -> dict[str, np.ndarray]:
    records = stored[()]
    return {name: records[name] for name in records.dtype.names}


def _read_pooled_powers(group: h5py.Group | None, count: int) -> list[PooledPowers | None]:
    found: list[PooledPowers | None] = [None] * count
    if group is not None:
        clusters, parts = container.read_names(group, "clusters"), _read_records(group["influence"])
        influence = Influence(**parts, subjects=parts["seeds"][:, :, :0])
        bracket = Bracket(**_read_records(group["pooled_bracket"]))
        for row, pool in enumerate(group["pools"][()]):
            found[pool] = PooledPowers(influence.rows([row]), clusters, bracket.rows([row]))
    return found


def write_scores(path: FilePath, scores: Iterable[LayerScores], settings: AnalysisSettings) -> None:
    """Store scores, with the settings that made them."""
    sketches = SketchWriter()
    with container.create(path, "scores", FORMAT_VERSION, {"analysis": asdict(settings)}) as file:
        for position, scored in enumerate(scores):
            group, pools = file.create_group(str(position)), scored.pools
            attributes = {name: getattr(pools, name) for name in _POOL_ATTRIBUTES}
            group.attrs.update(pools.labels | attributes)
            _write_frame(group, "dimensions", scored.dimensions)
            _write_fields(group.create_group("estimates"), vars(scored.estimates))
            control = {key: own for key, own in vars(scored.control).items() if key != "powers"}
            _write_fields(group.create_group("control"), control)
            _write_frame(group, "pools", pools.rows)
            _write_fields(group.create_group("influence"), vars(pools.influence))
            container.write_names(group, "clusters", pools.clusters)
            if any(pools.powers):
                _write_powers(group.create_group("asymptotes"), scored.powers, pools.powers)
            if scored.sketch:
                sketches.write(group.create_group("sketch"), scored.sketch)


def _groups(paths: FilePath | Iterable[FilePath]) -> Iterator[tuple[int, h5py.Group]]:
    """Yield each layer and region's group, with its file's format version."""
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        with container.open_stored(path, "scores", FORMAT_VERSION) as file:
            for position in range(len(file)):
                yield int(file.attrs["format_version"]), file[str(position)]


def _numbered(group: h5py.Group, names: Iterable[str]) -> dict[str, np.ndarray]:
    return {name: group[str(position)][()] for position, name in enumerate(names)}


def _read_key(group: h5py.Group) -> Key:
    *names, time = (group.attrs.get(name, np.nan) for name in Key._fields)
    return Key(*names)._replace(time=None if np.isnan(time) else float(time))


def _read_pools(version: int, group: h5py.Group) -> Pools:
    if version == 1:
        key, rows = Key(*json.loads(group.attrs["key"])), "pool_facts"
        influence = _numbered(group["influence"], _INFLUENCE_1)
    else:
        key, rows = _read_key(group), "pools"
        influence = _read_fields(group["influence"])
    table = _read_frame(group, rows)
    return Pools(
        key=key,
        rows=table,
        influence=Influence(**influence),
        clusters=container.read_names(group, "clusters"),
        folds=int(group.attrs["folds"]),
        synthetic=bool(group.attrs["synthetic"]),
        method=group.attrs.get("method", _METHOD_1),
        features=group.attrs.get("features", ""),
        images=float(group.attrs.get("images", np.nan)),
        powers=pooled_powers_of_version_2(table)
        if version == 2
        else _read_pooled_powers(group.get("asymptotes"), len(table)),
    )


def _read_version_1(group: h5py.Group) -> LayerScores:
    dimensions, curve = _read_frame(group, "facts"), group["control_curve"][()]
    score, error = (dimensions.pop(name).to_numpy() for name in ("control", "control_error"))
    return LayerScores(
        dimensions,
        Estimates(**_numbered(group["estimates"], _ESTIMATES_1)),
        Control(_METHOD_1, score, error, curve),
        _read_pools(1, group),
        Powers.unknown(len(score)),
    )


def read_pools(paths: FilePath | Iterable[FilePath]) -> Iterator[Pools]:
    """Read only the pooled part of stored scores."""
    return (_read_pools(version, group) for version, group in _groups(paths))


def _read_layer(version: int, group: h5py.Group) -> LayerScores:
    dimensions, notes = _read_frame(group, "dimensions"), _read_frame(group, "powers")
    powers = Powers.unknown(len(dimensions))
    if version == 2 and "signal" in notes:
        powers = powers_of_version_2(notes)
    elif version == 2:
        dimensions = dimensions.join(notes)
    elif stored := group.get("asymptotes"):
        estimates = Estimates(**_read_records(stored["estimates"]))
        powers = Powers(estimates, Bracket(**_read_records(stored["bracket"])))
    return LayerScores(
        dimensions,
        Estimates(**_read_fields(group["estimates"])),
        Control(**_read_fields(group["control"]), powers=notes),
        _read_pools(version, group),
        powers,
    )


def read_scores(paths: FilePath | Iterable[FilePath]) -> Iterator[LayerScores]:
    """Read stored scores of any version, one layer and region at a time."""
    for version, group in _groups(paths):
        yield _read_version_1(group) if version == 1 else _read_layer(version, group)


def sketch_readers(paths: FilePath | Iterable[FilePath]) -> dict[Key, Callable[[], Sketch]]:
    """Give a function that reads each stored sketch. Scores before format version 3 have none."""

    def read(path: str, name: str) -> Sketch:
        with container.open_stored(path, "scores", FORMAT_VERSION) as file:
            return read_sketch(file[name]["sketch"])

    groups = (group for _, group in _groups(paths) if "sketch" in group)
    return {_read_key(group): partial(read, group.file.filename, group.name) for group in groups}


def write_summary(path: FilePath, summary: SubjectSummary) -> None:
    """Store what one subject hands to the comparison between subjects."""
    with container.create(path, "subject summary", _SUMMARY_VERSION, {}) as file:
        container.write_names(file, "pictures", summary.pictures)
        container.write_names(file, "keys", map(json.dumps, summary.arrays))
        for position, arrays in enumerate(summary.arrays.values()):
            _write_fields(file.create_group(str(position)), arrays)


def read_summary(path: FilePath) -> SubjectSummary:
    """Read one subject's summary."""
    with container.open_stored(path, "subject summary", _SUMMARY_VERSION) as file:
        stored = map(json.loads, container.read_names(file, "keys"))
        # Version 1 has a region in place of a site.
        keys = [((at, None) if isinstance(at, str) else tuple(at), layer) for at, layer in stored]
        return SubjectSummary(
            container.read_names(file, "pictures"),
            {key: _read_fields(file[str(position)]) for position, key in enumerate(keys)},
        )
