"""Responses as a series of maps: NIfTI volumes, or CIFTI or GIfTI surfaces."""

import math
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np

from integrated_reliability.datasets.files.atlases import select_channels
from integrated_reliability.datasets.files.containers import StoredArray, read_array, sliced
from integrated_reliability.datasets.files.formats import MAX_VOXELS, VOLUMES, ending_of, reading
from integrated_reliability.datasets.files.matrix import Matrix, count_mismatch
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError


class _Maps(NamedTuple):
    """A file's maps.

    Attributes:
        values: (maps, places). Voxels are in the file's order, in which x changes fastest.
        space: what two files must agree in, such as the affine or each mesh's size.
        places: the name of each vertex or parcel; none for a volume.
        labels: the names of a label file's numbers.
    """

    values: StoredArray
    space: dict[str, Any]
    places: list[str]
    labels: dict[int, str]


def _nifti(image: Any) -> _Maps:
    # AFNI puts its volumes on a fifth axis.
    grid, maps = list(map(int, image.shape[:3])), math.prod(image.shape[3:])
    if (voxels := math.prod(grid)) > MAX_VOXELS or maps not in (1, image.shape[-1]):
        raise InputError(
            f"{image.get_filename()} claims volumes of {image.shape}, and the limit is one series "
            f"of {MAX_VOXELS:,} voxels. Check that its header is not damaged, or crop it."
        )

    def part(index: tuple[slice, ...]) -> Any:
        block = image.dataobj[..., index[0] if maps > 1 else slice(None)]
        return block.reshape(voxels, -1, order="F").T

    dtype = np.dtype(float) if image.dataobj.inter else image.get_data_dtype()
    space = {"shape": grid, "affine": image.affine.tolist()}
    return _Maps(StoredArray((maps, voxels), dtype, part, (1, voxels)), space, [], {})


def _gifti(image: Any) -> _Maps:
    values = np.column_stack([array.data for array in image.darrays]).T
    space: dict[str, Any] = {"vertices": values.shape[1]}
    if side := {**image.meta, **image.darrays[0].meta}.get("AnatomicalStructurePrimary"):
        space["structure"] = side
    places = list(map(str, range(values.shape[1])))
    return _Maps(sliced(values), space, places, image.labeltable.get_labels_as_dict())


def _cifti(image: Any) -> _Maps:
    rows, columns = (image.header.get_axis(axis) for axis in (0, 1))
    places, space = columns.name.tolist(), dict(columns.nvertices)
    if isinstance(columns, nib.cifti2.BrainModelAxis):
        places = [
            "_".join(map(str, [name.removeprefix("CIFTI_STRUCTURE_"), *([at] if at >= 0 else xyz)]))
            for name, at, xyz in zip(places, columns.vertex, columns.voxel, strict=True)
        ]
    if columns.affine is not None:
        space["affine"] = columns.affine.tolist()
    labels = rows.label[0] if isinstance(rows, nib.cifti2.LabelAxis) else {}
    names = {number: name for number, (name, _) in labels.items()}
    return _Maps(sliced(image.dataobj, by_column=True), space, places, names)


def _load(path: str, is_volume: bool) -> _Maps:
    with reading(path, "NIfTI" if is_volume else "CIFTI or GIfTI"):
        if is_volume:
            # Kept open, so that a compressed file is not unpacked from its start for each block.
            return _nifti(nib.load(path, mmap=False, keep_file_open=True))
        image = nib.load(path)
        return _gifti(image) if isinstance(image, nib.GiftiImage) else _cifti(image)


def _on_places(path: str, own: _Maps, series: _Maps) -> np.ndarray:
    """Give a mask's or an atlas's value at each place of the series, with 0 where it has none."""
    shared = [key for key in series.space if key in own.space]
    if own.values.shape[0] != 1 or not shared:
        raise InputError(f"{path} must be a single map, in the responses' format and space.")
    for key in shared:
        one, other = own.space[key], series.space[key]
        # Programs round the same affine differently, by up to a micrometre.
        if not (np.allclose(one, other, rtol=0, atol=1e-3) if key == "affine" else one == other):
            raise InputError(
                f"{path} has the {key} {one}, and the responses have {other}. Check that it is "
                "this subject's, or resample it on their mesh or grid, by nearest neighbours."
            )
    values = np.nan_to_num(read_array(path, own.values, (0, 1), {})[0]).astype(float)
    if not series.places:
        return values.reshape(series.space["shape"], order="F")
    value_at = dict(zip(own.places, values.tolist(), strict=True))
    return np.array([value_at.get(place, 0) for place in series.places])


def open_maps(settings: SubjectFiles, listed: int) -> Matrix:
    """Check a series against its mask and atlas, and deal it into `listed` rows and any times."""
    path, is_volume = settings.responses, ending_of(settings.responses) in VOLUMES
    series = _load(path, is_volume)
    if (count := series.values.shape[0]) % listed or (count != listed and not settings.axes):
        hint = "Give a map for each, as in a 4-D file, or as many for each with time in `axes`."
        raise count_mismatch(settings, listed, count, hint)
    paths = {"mask": settings.mask, "atlas": settings.atlas}
    given = {key: _load(own, is_volume) for key, own in paths.items() if own}
    maps = {key: _on_places(paths[key], own, series) for key, own in given.items()}
    labels = given["atlas"].labels if settings.atlas else {}
    inside, regions, notes = select_channels(settings, maps, labels)
    shape = series.space.get("shape", [len(series.places)])
    coordinates = np.argwhere(np.broadcast_to(inside, shape))
    places: Any = np.ravel_multi_index(tuple(coordinates.T), shape, order="F")
    if is_volume:
        names = [f"{x}_{y}_{z}" for x, y, z in coordinates.tolist()]
        about = {"space": "NIfTI", **series.space}
    else:
        names = [series.places[at] for at in places]
        form = "GIfTI" if "vertices" in series.space else "CIFTI"
        about = {"space": form, "shape": shape, "structure": series.space.get("structure", "")}
    order, bins = np.arange(count), None
    if settings.axes:
        bins = settings.bins(count // listed)
        is_by_row = settings.axes.index(settings.row_axis) < settings.axes.index("time")
        order = order.reshape(listed, -1, order="C" if is_by_row else "F")[:, bins.samples].ravel()
    return Matrix(
        listed,
        len(places),
        lambda chosen: read_array(path, series.values, (0, 1), {1: places[chosen], 0: order}),
        bins=bins,
        names=names,
        regions=regions,
        coordinates=coordinates,
        metadata=about,
        notes=notes,
    )
