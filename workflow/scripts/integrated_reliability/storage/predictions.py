"""The format for one population's held-out predictions of one subject's channels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Observed:
    """What was predicted.

    Attributes:
        values: (images, channels) each test image's mean response; NaN where it has no trial.
        folds: (images,) the fold that held each one out, from 0.
        times: (bins,) in ms. With them, all values have (bins, channels) in place of channels.
    """

    values: np.ndarray
    images: list[str]
    channels: list[str]
    folds: np.ndarray
    synthetic: bool
    times: np.ndarray | None = None


@dataclass(frozen=True)
class Predictions:
    """One layer's predictions, each from a fit that did not see that image.

    Attributes:
        values: (seeds, images, channels), in the unit of the observed responses.
        seeds: their names. Of seeds that share a frozen layer, only the first is there.
    """

    values: np.ndarray
    seeds: list[str]
    observed: Observed


# A layer's name, its seeds' names, and each one's (images, channels) predictions in turn.
LayerPredictions = tuple[str, Sequence[str], Iterable[np.ndarray]]


def write_predictions(
    path: FilePath, observed: Observed, layers: Iterable[LayerPredictions]
) -> None:
    """Stream predictions to disk, one seed at a time."""
    metadata = {"synthetic": observed.synthetic}
    with container.create(path, "predictions", FORMAT_VERSION, metadata) as file:
        file["observed"], file["folds"] = observed.values, observed.folds
        container.write_names(file, "images", observed.images)
        container.write_names(file, "channels", observed.channels)
        if observed.times is not None:
            file["times"] = observed.times
        names = []
        for position, (name, seeds, each) in enumerate(layers):
            names.append(name)
            group = file.create_group(f"layers/{position}")
            container.write_names(group, "seeds", seeds)
            stored = group.create_dataset("values", (len(seeds), *observed.values.shape), "f4")
            for seed, values in enumerate(each):
                stored[seed] = values
        container.write_names(file, "layer_names", names)


def read_predictions(path: FilePath, layer: str) -> Predictions:
    """Read one layer's predictions."""
    with container.open_stored(path, "predictions", FORMAT_VERSION) as file:
        names = container.read_names(file, "layer_names")
        if layer not in names:
            raise InputError(f"{path} has no layer {layer!r}. Choose from {listing(names, 20)}.")
        observed = Observed(
            file["observed"][()],
            container.read_names(file, "images"),
            container.read_names(file, "channels"),
            file["folds"][()],
            container.metadata_of(file)["synthetic"],
            file["times"][()] if "times" in file else None,
        )
        group = file[f"layers/{names.index(layer)}"]
        return Predictions(group["values"][()], container.read_names(group, "seeds"), observed)
