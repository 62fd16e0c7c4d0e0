"""The one format for a subject's recordings, whatever dataset they came from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from integrated_reliability.storage import container
from integrated_reliability.storage.atomic import FilePath

# Version 2 added `times` and `reliability`.
FORMAT_VERSION = 2
_OPTIONAL_ARRAYS = ("is_test", "coordinates", "times", "reliability")


@dataclass(frozen=True)
class Responses:
    """Single-trial responses of one subject.

    Attributes:
        values: (trials, bins x channels), with all channels of the first bin first; NaN where a
            channel lacks a trial. Without a time axis there is one bin.
        images: (trials,) the name of the image shown.
        channels: (channels,) names; `x_y_z` for a voxel.
        regions: for each region, the indices of its channels. Regions may overlap.
        groups: (trials,) images with the same non-empty label stay in one fold.
        is_test: (trials,) a split fixed by the experiment; None asks for K folds.
        coordinates: (channels, 3) voxel indices, (channels, 2) hemisphere and vertex, or
            (channels, 1) places in a CIFTI or GIfTI file.
        metadata: `synthetic` (bool), and whatever the reader wants on record, such as the
            geometry of the volume or the number of channels that it dropped. `trial_order` is
            False if the trials come from an array by image and repeat, which has no order in time.
        times: (bins,) rising, in ms; None without a time axis.
        reliability: (channels,) that of each channel's averaged response, as the user gave it.
    """

    values: np.ndarray
    images: list[str]
    channels: list[str]
    regions: dict[str, np.ndarray]
    groups: list[str] | None = None
    is_test: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    times: np.ndarray | None = None
    reliability: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.images), len(self.bins) * len(self.channels)):
            raise ValueError(
                f"Responses of shape {self.values.shape} do not fit {len(self.images)} trials, "
                f"{len(self.bins)} bins and {len(self.channels)} channels."
            )

    @property
    def bins(self) -> list[float | None]:
        """Each bin's time. Without a time axis, the one bin has None."""
        return [None] if self.times is None else self.times.tolist()

    def region_columns(self) -> dict[tuple[str, float | None], np.ndarray]:
        """Give the columns of `values` for each region and time, region by region."""
        return {
            (region, time): np.asarray(members) + position * len(self.channels)
            for region, members in self.regions.items()
            for position, time in enumerate(self.bins)
        }

    def one_bin(self, position: int) -> "Responses":
        """View one bin as responses without a time axis."""
        width = len(self.channels)
        columns = slice(position * width, (position + 1) * width)
        return replace(self, values=self.values[:, columns], times=None)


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
        for name in _OPTIONAL_ARRAYS:
            if (array := getattr(responses, name)) is not None:
                file[name] = array.astype(bool) if name == "is_test" else array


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
            metadata=container.metadata_of(file),
            **{name: file[name][()] for name in _OPTIONAL_ARRAYS if name in file},
        )
