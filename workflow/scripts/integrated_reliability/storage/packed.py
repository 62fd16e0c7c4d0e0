"""Many small records in one HDF5 group. An array of its own for each would cost far more time."""

import json
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import h5py
import numpy as np

# By part and then by name: arrays, or anything that JSON can hold.
Record = dict[str, dict[str, Any]]


def write_packed(group: h5py.Group, records: Sequence[Record]) -> None:
    """Store the arrays of one name end to end, and their shapes and all else as JSON."""
    arrays: dict[str, list[np.ndarray]] = {}

    def described(path: str, value: Any) -> Mapping[str, Any]:
        if not isinstance(value, np.ndarray | np.generic):
            return {"value": value}
        arrays.setdefault(path, []).append(value.ravel())
        return {"shape": value.shape}

    group["index"] = json.dumps(
        [
            {
                part: {name: described(f"{part}/{name}", value) for name, value in fields.items()}
                for part, fields in record.items()
            }
            for record in records
        ]
    )
    group.update({path: np.concatenate(each) for path, each in arrays.items()})


def read_packed(group: h5py.Group, parts: Sequence[str] | None = None) -> list[Record]:
    """Read the records, or only some `parts` of each."""
    unread: dict[str, np.ndarray] = {}

    def value(path: str, entry: Mapping[str, Any]) -> Any:
        if "value" in entry:
            return entry["value"]
        values, size = unread[path] if path in unread else group[path][()], prod(entry["shape"])
        unread[path] = values[size:]
        return values[:size].reshape(entry["shape"])[()]

    return [
        {
            part: {name: value(f"{part}/{name}", entry) for name, entry in fields.items()}
            for part, fields in record.items()
            if parts is None or part in parts
        }
        for record in json.loads(group["index"][()])
    ]
