"""The one format for a subject's recordings, whatever dataset they came from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Responses:
    """Single-trial responses of one subject.

    Attributes:
        values: (trials, channels); NaN where a channel lacks a trial.
        images: (trials,) the name of the image shown.
        channels: (channels,) names; `x_y_z` for a voxel.
        regions: for each region, the indices of its channels. Regions may overlap.
        groups: (trials,) images with the same non-empty label stay in one fold.
        is_test: (trials,) a split fixed by the experiment; None asks for K folds.
        coordinates: (channels, 3) voxel indices, or (channels, 2) hemisphere and vertex.
        metadata: `synthetic` (bool), and whatever the reader wants on record, such as the
            geometry of the volume or the number of channels that it dropped. `trial_order` is
            False if the trials come from an array by image and repeat, which has no order in time.
    """

    values: np.ndarray
    images: list[str]
    channels: list[str]
    regions: dict[str, np.ndarray]
    groups: list[str] | None = None
    is_test: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.images), len(self.channels)):
            raise ValueError(
                f"Responses of shape {self.values.shape} do not fit {len(self.images)} trials "
                f"and {len(self.channels)} channels."
            )


def write_responses(path: FilePath, responses: Responses) -> None:
    """Store responses, as float32."""
    with container.create(path, "responses", FORMAT_VERSION, responses.metadata) as file:
        file["values"] = responses.values.astype(np.float32, copy=False)
        container.write_names(file, "images", responses.images)
        container.write_names(file, "channels", responses.channels)
        container.write_names(file, "region_names", responses.regions)
        for position, members in enumerate(responses.regions.values()):
            file[f"regions/{position}"] = np.asarray(members, dtype=np.int64)
        if responses.groups is not None:
            container.write_names(file, "groups", responses.groups)
        if responses.is_test is not None:
            file["is_test"] = responses.is_test.astype(bool)
        if responses.coordinates is not None:
            file["coordinates"] = responses.coordinates


def map_responses(path: FilePath) -> Responses:
    """Open stored responses, whose values are read from the disk only as they are used."""
    with container.open_stored(path, "responses", FORMAT_VERSION) as file:
        stored = file["values"]
        values = np.memmap(path, stored.dtype, "r", stored.id.get_offset(), stored.shape)
    return replace(read_responses(path, with_values=False), values=np.asarray(values))


def read_responses(path: FilePath, *, with_values: bool = True) -> Responses:
    """Read stored responses. Without `with_values`, `values` is a NaN view that takes no memory."""
    with container.open_stored(path, "responses", FORMAT_VERSION) as file:
        stored = file["values"]
        return Responses(
            values=stored[()] if with_values else np.broadcast_to(np.nan, stored.shape),
            images=container.read_names(file, "images"),
            channels=container.read_names(file, "channels"),
            regions={
                name: file[f"regions/{position}"][()]
                for position, name in enumerate(container.read_names(file, "region_names"))
            },
            groups=container.read_names(file, "groups") if "groups" in file else None,
            is_test=file["is_test"][()] if "is_test" in file else None,
            coordinates=file["coordinates"][()] if "coordinates" in file else None,
            metadata=container.metadata_of(file),
        )
