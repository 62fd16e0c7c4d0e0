"""Responses in a CIFTI or GIfTI file, with a map for each trial."""

from dataclasses import dataclass
from typing import Any

import nibabel as nib
import numpy as np

from integrated_reliability.datasets.files.atlases import select_channels
from integrated_reliability.datasets.files.formats import BLOCK_VALUES, reading
from integrated_reliability.datasets.files.matrix import Matrix, float_type
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError


@dataclass(frozen=True)
class _Maps:
    """A file's maps.

    Attributes:
        values: (maps, places), still on disk for CIFTI.
        places: the name of each vertex, voxel or parcel.
        spaces: what the places are counted in, such as each surface's number of vertices.
        labels: the names of a label file's numbers.
    """

    values: Any
    places: list[str]
    spaces: dict[str, Any]
    labels: dict[int, str]


def _gifti(image: Any) -> _Maps:
    values = np.column_stack([array.data for array in image.darrays]).T
    spaces: dict[str, Any] = {"vertices": values.shape[1]}
    for meta in (image.meta, image.darrays[0].meta):
        if side := meta.get("AnatomicalStructurePrimary"):
            spaces["structure"] = side
    places = list(map(str, range(values.shape[1])))
    return _Maps(values, places, spaces, image.labeltable.get_labels_as_dict())


def _cifti(image: Any) -> _Maps:
    rows, columns = (image.header.get_axis(axis) for axis in (0, 1))
    places, spaces = columns.name.tolist(), dict(columns.nvertices)
    if isinstance(columns, nib.cifti2.BrainModelAxis):
        places = [
            "_".join(map(str, [name.removeprefix("CIFTI_STRUCTURE_"), *([at] if at >= 0 else xyz)]))
            for name, at, xyz in zip(places, columns.vertex, columns.voxel, strict=True)
        ]
    if columns.affine is not None:
        spaces["volume"] = columns.affine.round(3).tolist()
    labels = rows.label[0] if isinstance(rows, nib.cifti2.LabelAxis) else {}
    return _Maps(image.dataobj, places, spaces, {key: name for key, (name, _) in labels.items()})


def _load(path: str) -> _Maps:
    with reading(path, "CIFTI or GIfTI"):
        image = nib.load(path)
        return _gifti(image) if isinstance(image, nib.GiftiImage) else _cifti(image)


def _on_places(path: str, own: _Maps, series: _Maps) -> np.ndarray:
    """Give a mask's or an atlas's value at each place of the series, with 0 where it has none."""
    shared = own.spaces.keys() & series.spaces.keys()
    if (
        own.values.shape[0] != 1
        or not shared
        or any(own.spaces[k] != series.spaces[k] for k in shared)
    ):
        raise InputError(
            f"{path} has {own.values.shape[0]} maps on {own.spaces}, and the responses are on "
            f"{series.spaces}. Give a single map, in the responses' format and on their mesh."
        )
    with reading(path, "CIFTI or GIfTI"):
        value_at = dict(zip(own.places, np.nan_to_num(own.values[0]).tolist(), strict=True))
    return np.array([value_at.get(place, 0) for place in series.places])


def open_surfaces(settings: SubjectFiles) -> Matrix:
    """Check a series of maps against any mask or atlas."""
    path = settings.responses
    series = _load(path)
    rows = series.values.shape[0]
    given = {key: _load(map_path) for key, map_path in settings.maps.items()}
    inside, regions, notes = select_channels(
        settings,
        {key: _on_places(settings.maps[key], own, series) for key, own in given.items()},
        given["atlas"].labels if "atlas" in given else {},
    )
    places = np.flatnonzero(np.broadcast_to(inside, len(series.places)))

    def read(chosen: np.ndarray) -> np.ndarray:
        wanted = places[chosen]
        values = np.empty((rows, len(wanted)), float_type(series.values.dtype))
        # CIFTI keeps each place's trials together.
        blocks = wanted // max(1, BLOCK_VALUES // rows)
        with reading(path, "CIFTI or GIfTI"):
            for block in np.unique(blocks):
                part = wanted[blocks == block]
                span = series.values[:, int(part[0]) : int(part[-1]) + 1]
                values[:, blocks == block] = span[:, part - part[0]]
        return values

    return Matrix(
        rows,
        len(places),
        read,
        names=[series.places[at] for at in places],
        regions=regions,
        coordinates=places[:, None],
        metadata={
            "space": "GIfTI" if "vertices" in series.spaces else "CIFTI",
            "shape": [len(series.places)],
            "structure": series.spaces.get("structure", ""),
        },
        notes=notes,
    )
