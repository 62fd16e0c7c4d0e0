"""Sorted units in an NWB file: their spike counts around each trial."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.formats import needing, reading
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.time_bins import TimeBins, bin_edges, middles
from integrated_reliability.errors import InputError, suggestion

# In seconds. A spike on a bin's edge is in that bin, however the sum of the times was rounded.
_SLACK = 1e-9


@contextmanager
def _opened(settings: SubjectFiles) -> Iterator[tuple[Any, Any]]:
    """Yield the file, and its table of intervals that `variable` names."""
    path, name = settings.responses, settings.variable or "trials"
    with needing("nwb", path):
        from pynwb import NWBHDF5IO
    with reading(path, "NWB"), NWBHDF5IO(path, "r") as reader:
        file = reader.read()
        if name not in file.intervals:
            raise InputError(
                f"{path} has no table of intervals {name!r}. Name the one with a row for each "
                f"trial in `variable`. {suggestion(name, file.intervals)}"
            )
        yield file, file.intervals[name]


def _cells(column: Any) -> list[Any]:
    """Read a column, whose text is bytes if it was stored as ASCII."""
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in column[:]]


def _plain_columns(table: Any) -> dict[str, np.ndarray]:
    """Give the columns that hold one number or text for each row."""
    columns = {name: table[name] for name in table.colnames}
    return {
        name: np.asarray(_cells(column))
        for name, column in columns.items()
        if column.data_type == "VectorData" and len(column.data.shape) == 1
    }


def nwb_columns(settings: SubjectFiles) -> dict[str, Any]:
    """Give the columns of the file's trials."""
    with _opened(settings) as (_, trials):
        return _plain_columns(trials)


def _locations(units: Any) -> list[str] | None:
    """Find each unit's region: its own, its first electrode's, or its electrode group's."""
    if "location" in units.colnames:
        return _cells(units["location"])
    if "electrodes" in units.colnames:
        places = _cells(units.electrodes.table["location"])
        own = (units["electrodes"].get(unit, index=True) for unit in range(len(units)))
        return [places[np.ravel(rows)[0]] if np.size(rows) else "" for rows in own]
    if "electrode_group" in units.colnames:
        return [group.location for group in units["electrode_group"][:]]
    return None


def _counts(file: Any, unit: int, edges: np.ndarray) -> np.ndarray:
    """Count spikes between (trials, bins + 1) edges, with NaN where the unit was not observed."""
    spikes = np.sort(file.units["spike_times"][unit])
    counts = np.diff(np.searchsorted(spikes, edges - _SLACK)).astype(np.float32)
    starts, stops = edges[:, :-1] + _SLACK, edges[:, 1:] - _SLACK
    known = np.isfinite(starts)
    if "obs_intervals" in file.units.colnames:
        first, last = np.sort(np.reshape(file.units["obs_intervals"][unit], (-1, 2)), axis=0).T
        # More intervals have begun by the bin's start than have ended by its stop.
        known &= np.searchsorted(first, starts) > np.searchsorted(last, stops)
    if (invalid := file.invalid_times) is not None:
        first, last = (np.sort(invalid[name][:]) for name in ("start_time", "stop_time"))
        known &= np.searchsorted(first, stops) == np.searchsorted(last, starts)
    return np.where(known, counts, np.nan)


def open_nwb(settings: SubjectFiles) -> Matrix:
    """Name the units and their regions, and find the trials' onsets."""
    path, onset = settings.responses, settings.columns.get("onset") or "start_time"
    edges = bin_edges(settings.window, settings.bin_width)
    with _opened(settings) as (file, trials):
        if file.units is None or "spike_times" not in file.units.colnames:
            raise InputError(f"{path} has no units with spike times. Save its signals as an array.")
        if onset not in (columns := _plain_columns(trials)):
            raise InputError(
                f"The trials of {path} have no column {onset!r}, which `columns` gives as the "
                f"onset. {suggestion(onset, columns)}"
            )
        times = columns[onset].astype(float)[:, None] + edges / 1000
        names, regions = list(map(str, file.units.id[:])), _locations(file.units)

    def read(chosen: np.ndarray) -> np.ndarray:
        values = np.empty((len(times), len(edges) - 1, np.count_nonzero(chosen)), np.float32)
        with _opened(settings) as (file, _):
            for column, unit in enumerate(np.flatnonzero(chosen).tolist()):
                values[..., column] = _counts(file, unit, times)
        return values.reshape(len(values), -1)

    bins = TimeBins(middles(edges), np.arange(len(edges)), len(edges) - 1)
    notes = [f"spikes counted from each trial's {onset!r}"]
    return Matrix(
        len(times), len(names), read, bins=bins, names=names, regions=regions, notes=notes
    )
