"""The stored outcome of a subject's quality check."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1
_CONTENT = "NSD check"
_ARRAYS = ("valid", "ncsnr", "shipped_ncsnr")


@dataclass(frozen=True)
class Check:
    """Arrays over the regions' channels, and the counts and verdict in `summary`."""

    valid: np.ndarray
    ncsnr: np.ndarray
    shipped_ncsnr: np.ndarray
    summary: dict[str, Any]


def write_check(path: FilePath, check: Check) -> None:
    """Store a check."""
    with container.create(path, _CONTENT, FORMAT_VERSION, check.summary) as file:
        for name in _ARRAYS:
            file[name] = getattr(check, name)


def read_check(path: FilePath) -> Check:
    """Read a stored check."""
    with container.open_stored(path, _CONTENT, FORMAT_VERSION) as file:
        arrays = {name: file[name][()] for name in _ARRAYS}
        return Check(**arrays, summary=container.metadata_of(file))
