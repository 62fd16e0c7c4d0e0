"""Epochs that MNE saved: their good data channels, times, and metadata or events."""

from typing import Any

import numpy as np

from integrated_reliability.datasets.files.formats import BLOCK_VALUES, needing, reading
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import listing

_FORM = "MNE Epochs"


def _load(path: str) -> Any:
    with needing("mne", path):
        import mne
    with reading(path, _FORM):
        return mne.read_epochs(path, preload=False, verbose="error")


def epoch_columns(settings: SubjectFiles) -> dict[str, Any]:
    """Give the metadata, and each epoch's `event`. Without metadata, that names the image."""
    epochs = _load(settings.responses)
    name_of = {code: name for name, code in epochs.event_id.items()}
    events = [name_of[code] for code in epochs.events[:, 2]]
    if epochs.metadata is None:
        return {"image": events, "event": events}
    return {"event": events, **epochs.metadata.astype(object).fillna("").to_dict("list")}


def open_epochs(settings: SubjectFiles) -> Matrix:
    """Choose the channels and the samples. Values stay in the file's units, such as V and T."""
    path, epochs = settings.responses, _load(settings.responses)
    with reading(path, _FORM):
        kinds = np.array(epochs.get_channel_types(), object)
        is_data = np.isin(kinds, epochs.get_channel_types(only_data_chs=True))
    used = is_data & ~np.isin(epochs.ch_names, epochs.info["bads"])
    names, picks = np.array(epochs.ch_names, object), np.flatnonzero(used)
    bins = settings.bins(len(epochs.times), 1000 * epochs.times)

    def read(chosen: np.ndarray) -> np.ndarray:
        values = np.empty((len(epochs), bins.length, np.count_nonzero(chosen)))
        step = max(1, BLOCK_VALUES // (len(names) * len(epochs.times)))
        with reading(path, _FORM):
            for start in range(0, len(values), step):
                block = epochs.get_data(item=slice(start, start + step), verbose="error")
                values[start : start + step] = block[:, picks[chosen], bins.samples].swapaxes(1, 2)
        return values.reshape(len(values), -1)

    return Matrix(
        len(epochs),
        len(picks),
        read,
        bins=bins,
        names=names[used].tolist(),
        kinds=kinds[used].tolist(),
        notes=[] if used.all() else [f"left out as bad or no data: {listing(names[~used], 20)}"],
    )
