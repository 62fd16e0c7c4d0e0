"""Files that hold their own trials and times: MNE's Epochs, and the sorted units of NWB."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from integrated_reliability.datasets.files.containers import StoredArray, read_array
from integrated_reliability.datasets.files.formats import NWB, ending_of, reading
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.time_bins import TimeBins, bin_edges, middles
from integrated_reliability.errors import InputError, listing, suggestion

# In seconds. A spike on a bin's edge is in that bin, however the sum of the times was rounded.
_SLACK = 1e-9


@contextmanager
def _epochs(path: str) -> Iterator[Any]:
    with reading(path, "MNE Epochs"):
        import mne

        yield mne.read_epochs(path, preload=False, verbose="error")


def _cells(column: Any) -> list[Any]:
    """Read a column of NWB, whose text is bytes if it was stored as ASCII."""
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in column[:]]


@contextmanager
def _nwb(settings: SubjectFiles) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield the file, and the columns of its trials that hold one number or text for each."""
    path, name = settings.responses, settings.variable or "trials"
    with reading(path, "NWB"):
        from pynwb import NWBHDF5IO

        with NWBHDF5IO(path, "r") as reader:
            file = reader.read()
            if name not in file.intervals:
                raise InputError(
                    f"{path} has no table of intervals {name!r}. Name the one with a row for each "
                    f"trial in `variable`. {suggestion(name, file.intervals)}"
                )
            columns = (file.intervals[name][header] for header in file.intervals[name].colnames)
            plain = (c for c in columns if c.data_type == "VectorData" and len(c.data.shape) == 1)
            yield file, {column.name: _cells(column) for column in plain}


def own_columns(settings: SubjectFiles) -> dict[str, Any]:
    """Give the file's table of trials. An epoch's `event` is its image if there is no metadata."""
    if ending_of(settings.responses) in NWB:
        with _nwb(settings) as (_, columns):
            return columns
    with _epochs(settings.responses) as epochs:
        name_of = {code: name for name, code in epochs.event_id.items()}
    events = [name_of[code] for code in epochs.events[:, 2]]
    if epochs.metadata is None:
        return {"image": events, "event": events}
    return {"event": events, **epochs.metadata.astype(object).fillna("").to_dict("list")}


def open_epochs(settings: SubjectFiles) -> Matrix:
    """Choose the good data channels and the samples. Values stay in the file's units."""
    with _epochs(settings.responses) as epochs:
        kinds, names = np.array(epochs.get_channel_types()), np.array(epochs.ch_names)
        used = np.isin(kinds, epochs.get_channel_types(only_data_chs=True))
    used &= ~np.isin(names, epochs.info["bads"])
    bins = settings.bins(len(epochs.times), 1000 * epochs.times)
    shape = len(epochs), len(names), len(epochs.times)

    def part(index: tuple[slice, ...]) -> Any:
        return epochs.get_data(item=index[0], verbose="error")

    def read(chosen: np.ndarray) -> np.ndarray:
        array = StoredArray(shape, np.dtype(float), part, (1, *shape[1:]))
        picks = {1: np.flatnonzero(used)[chosen], 2: np.r_[bins.samples]}
        return read_array(settings.responses, array, (0, 2, 1), picks)

    return Matrix(
        len(epochs),
        int(used.sum()),
        read,
        bins=bins,
        names=names[used].tolist(),
        kinds=kinds[used].tolist(),
        notes=[] if used.all() else [f"left out as bad or no data: {listing(names[~used], 20)}"],
    )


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
    with _nwb(settings) as (file, columns):
        if file.units is None or "spike_times" not in file.units.colnames:
            raise InputError(f"{path} has no units with spike times. Save its signals as an array.")
        if onset not in columns:
            raise InputError(
                f"The trials of {path} have no column {onset!r}, which `columns` gives as the "
                f"onset. {suggestion(onset, columns)}"
            )
        times = np.array(columns[onset], float)[:, None] + edges / 1000
        names, regions = list(map(str, file.units.id[:])), _locations(file.units)

    def read(chosen: np.ndarray) -> np.ndarray:
        values = np.empty((len(times), len(edges) - 1, len(chosen)), np.float32)
        with _nwb(settings) as (file, _):
            for column, unit in enumerate(chosen.tolist()):
                values[..., column] = _counts(file, unit, times)
        return values

    bins = TimeBins(middles(edges), np.arange(len(edges)), len(edges) - 1)
    notes = [f"spikes counted from each trial's {onset!r}"]
    return Matrix(
        len(times), len(names), read, bins=bins, names=names, regions=regions, notes=notes
    )
