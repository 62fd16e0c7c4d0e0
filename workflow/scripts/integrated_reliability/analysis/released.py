"""Scores of format versions 1 and 2, with a group for each layer and region.

Version 2 stored its asymptotes as variances and allowances.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from integrated_reliability.analysis.control import Control
from integrated_reliability.analysis.scored import Key, LayerScores, Pools
from integrated_reliability.stats.asymptote.powers import SIGNAL, Bracket, PooledPowers, Powers
from integrated_reliability.stats.reliability.correlations import Influence
from integrated_reliability.stats.reliability.uncertainty import NORMAL_QUANTILE, Error, Estimates
from integrated_reliability.storage import container

# Made-up stimuli, whose influences give back a pool's stored covariance.
_PLACEHOLDERS = 64
# Version 1 stored these arrays as "0", "1" and so on.
_ESTIMATES_1 = ("values", "stimuli", "excess", "freedom", "overlap")
_INFLUENCE_1 = ("values", "stimuli", "seeds", "subjects")
# Its controls were planted, and it had no asymptotes.
_METHOD_1 = "planted"


def _powers(rows: pd.DataFrame) -> Powers:
    """Read the powers of dimensions or pools. They have no floor."""
    if "signal" not in rows:
        return Powers.unknown(len(rows))
    values = rows[["shared", "held", "signal"]].to_numpy(float)
    variances = rows[["shared_variance", "held_variance", "signal_variance"]].to_numpy(float)
    across = np.nan_to_num(rows[["shared_covariance", "held_covariance"]].to_numpy(float))
    # The two parts' covariance was not stored, and no score needs it.
    along = np.c_[across, variances[:, SIGNAL]] / np.sqrt(variances[:, [SIGNAL]])
    covariance = along[:, :, None] * along[:, None]
    covariance[:, *np.diag_indices(3)] = np.nan_to_num(variances)
    found = np.maximum(values[:, :SIGNAL], 0)
    missed = np.maximum(values[:, [SIGNAL]] - values[:, :SIGNAL], np.sqrt(variances[:, :SIGNAL]))
    between, loud, absent = rows[["between_groups", "loudness", "absent"]].to_numpy().T[..., None]
    bracket = replace(
        Bracket.unknown(len(rows)),
        below=np.minimum(between + missed * loud / (1 - loud) + absent * found, found),
        above=np.outer(rows["room"], [1, 0]),
        exponent=rows["readout_exponent"].to_numpy(float),
    )
    return Powers(Estimates.of(values, covariance, np.inf), bracket)


def _pooled_powers(rows: pd.DataFrame) -> list[PooledPowers | None]:
    """Give each pool influences with its stored errors. All pools' errors count as correlated."""
    powers, count = _powers(rows), _PLACEHOLDERS
    waves = hadamard(count, float)[[1, 2, 4]]
    student = Error(np.ones(1), np.full(1, count - 1)).half_width
    waves *= np.sqrt(count - 2) / count * NORMAL_QUANTILE / student
    found: list[PooledPowers | None] = [None] * len(rows)
    for row in np.flatnonzero(np.isfinite(powers.signal)).tolist():
        sizes, axes = np.linalg.eigh(powers.estimates.stimuli[row])
        stimuli = axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T @ waves
        none = np.empty((1, 3, 0, count))
        influence = Influence(powers.estimates.values[[row]], stimuli[None], none, none)
        found[row] = PooledPowers(
            influence, list(map(str, range(count))), powers.bracket.rows([row])
        )
    return found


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


def read_fields(group: h5py.Group) -> dict[str, Any]:
    """Read a group's attributes and arrays."""
    return {**group.attrs, **{name: array[()] for name, array in group.items()}}


def _numbered(group: h5py.Group, names: Iterable[str]) -> dict[str, np.ndarray]:
    return {name: group[str(position)][()] for position, name in enumerate(names)}


def released_pools(version: int, group: h5py.Group) -> Pools:
    """Read the pooled part of one layer and region."""
    if version == 1:
        key, rows = Key(*json.loads(group.attrs["key"])), "pool_facts"
        influence = _numbered(group["influence"], _INFLUENCE_1)
    else:
        key, rows = Key(*(group.attrs.get(name) for name in Key._fields)), "pools"
        influence = read_fields(group["influence"])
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
        powers=_pooled_powers(table),
    )


def _read_version_1(group: h5py.Group) -> LayerScores:
    dimensions, curve = _read_frame(group, "facts"), group["control_curve"][()]
    score, error = (dimensions.pop(name).to_numpy() for name in ("control", "control_error"))
    return LayerScores(
        dimensions,
        Estimates(**_numbered(group["estimates"], _ESTIMATES_1)),
        Control(_METHOD_1, score, error, curve),
        released_pools(1, group),
        Powers.unknown(len(score)),
    )


def released_scores(version: int, group: h5py.Group) -> LayerScores:
    """Read one layer and region."""
    if version == 1:
        return _read_version_1(group)
    dimensions = _read_frame(group, "dimensions").join(_read_frame(group, "powers"))
    return LayerScores(
        dimensions,
        Estimates(**read_fields(group["estimates"])),
        Control(**read_fields(group["control"])),
        released_pools(version, group),
        _powers(dimensions),
    )
