"""Scores and decodings on disk."""

import json
from collections.abc import Iterable, Iterator, Sequence

import h5py
import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, Pools, Scored
from integrated_reliability.reliability.correlations import Influence
from integrated_reliability.reliability.uncertainty import Estimates
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


def _write_frame(group: h5py.Group, frame: pd.DataFrame) -> None:
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            group[name] = column.to_numpy()
        else:
            container.write_names(group, str(name), column)


def _read_frame(group: h5py.Group) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: container.read_names(group, name) if column.dtype == object else column[()]
            for name, column in group.items()
        }
    )


def _write_parts(group: h5py.Group, parts: Sequence[np.ndarray]) -> None:
    for position, part in enumerate(parts):
        group[str(position)] = part


def _read_parts(group: h5py.Group) -> list[np.ndarray]:
    return [group[str(position)][()] for position in range(len(group))]


def write_scores(path: FilePath, scores: Iterable[Scored], *, synthetic: bool = False) -> None:
    """Store scores as they are produced. `synthetic` labels them so, whatever the responses are."""
    with container.create(path, "scores", FORMAT_VERSION, {}) as file:
        for position, scored in enumerate(scores):
            group, pools = file.create_group(str(position)), scored.pools
            group.attrs.update(
                key=json.dumps(pools.key), folds=pools.folds, synthetic=synthetic or pools.synthetic
            )
            _write_frame(group.create_group("facts"), scored.facts)
            _write_frame(group.create_group("pool_facts"), pools.facts)
            _write_parts(group.create_group("estimates"), scored.estimates.parts())
            _write_parts(group.create_group("influence"), pools.influence.parts())
            container.write_names(group, "clusters", pools.clusters)
            group["control_curve"] = scored.control_curve


def _groups(paths: Iterable[FilePath]) -> Iterator[h5py.Group]:
    for path in paths:
        with container.open_stored(path, "scores", FORMAT_VERSION) as file:
            yield from (file[str(position)] for position in range(len(file)))


def _pools(group: h5py.Group) -> Pools:
    return Pools(
        key=Key(*json.loads(group.attrs["key"])),
        facts=_read_frame(group["pool_facts"]),
        influence=Influence(*_read_parts(group["influence"])),
        clusters=container.read_names(group, "clusters"),
        folds=int(group.attrs["folds"]),
        synthetic=bool(group.attrs["synthetic"]),
    )


def read_pools(paths: Iterable[FilePath]) -> Iterator[Pools]:
    """Read only the pooled part of stored scores."""
    return map(_pools, _groups(paths))


def read_scores(paths: Iterable[FilePath]) -> Iterator[Scored]:
    """Read stored scores, one layer and region at a time."""
    for group in _groups(paths):
        estimates = Estimates(*_read_parts(group["estimates"]))
        yield Scored(
            _read_frame(group["facts"]), estimates, _pools(group), group["control_curve"][()]
        )
