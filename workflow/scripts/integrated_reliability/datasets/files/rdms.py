"""A subject who brings dissimilarity matrices (`rdms`) in place of responses."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import h5py
import numpy as np

from integrated_reliability.datasets.files.cells import as_numbers, is_counting, is_text
from integrated_reliability.datasets.files.containers import StoredArray, choose_array, list_arrays
from integrated_reliability.datasets.files.formats import TEXT, ending_of, reading
from integrated_reliability.datasets.files.labels import as_ids
from integrated_reliability.datasets.files.sheets import matlab_vectors
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.text_matrix import read_grid
from integrated_reliability.datasets.files.trials import BLANK, TrialLabels, read_trials
from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.image_names import fitting_names, match_names

_ROW = "the dissimilarities of its row"


def _are_positions(names: Sequence[str]) -> bool:
    """Whether labels only count, as the defaults of pandas (0, 1) and R (V1, V2) do."""
    numbers = [re.sub(r"^(V|X|Var)(?=\d)", "", name) for name in names]
    return any(numbers == [str(start + at) for at in range(len(names))] for start in (0, 1))


def _read_text(path: str) -> tuple[np.ndarray, list[str] | None]:
    """Read a table of numbers, and the labels of its rows and columns if it is square."""
    grid, separator = read_grid(path)
    cells = np.array([row for row in grid if any(row)], object)
    cells = cells[:, (cells != "").any(axis=0)]
    if all(is_text(cell) or not cell for cell in cells.flat):
        raise InputError(f"{path} holds no numbers. Check that it is the right file.")
    top, side = cells[0, 1:].tolist(), cells[1:, 0].tolist()
    is_corner = not cells[0, 0] or is_text(cells[0, 0])
    has_top, has_side = any(map(is_text, top)), any(map(is_text, side))
    if abs(len(top) - len(side)) > 1:
        # Condensed matrices, each in a row or a column, and perhaps numbered both ways.
        if is_turned := len(top) > len(side):
            cells, top, side, has_top, has_side = cells.T, side, top, has_side, has_top
        has_side = (
            has_side or _are_positions(as_ids(side)) or _are_positions(as_ids(list(cells[:, 0])))
        )
        # A row too many for the cells of a triangle is a header.
        pairs = math.isqrt(8 * len(side) + 1) ** 2 == 8 * len(side) + 1
        body = cells[int(has_top or pairs) :, int(has_side and bool(top)) :]
        return as_numbers(path, (body.T if is_turned else body).tolist(), separator, _ROW), None
    # Labels may be numbers. An empty corner, or one row or column too many, then gives them away.
    has_top, has_side = has_top or len(side) > len(top), has_side or len(top) > len(side)
    if is_corner and len(top) == len(side) and (has_top or has_side or is_counting(top)):
        has_top = has_side = True
    values = as_numbers(path, cells[int(has_top) :, int(has_side) :].tolist(), separator, _ROW)
    if len(values) != values.shape[1]:
        return values, None
    labels = [
        as_ids([name.removeprefix("# ") for name in names[-len(values) :]])
        for names, exists in ((cells[:, 0], has_side), (cells[0], has_top))
        if exists
    ]
    labels = [names for names in labels if not _are_positions(names)] or labels[:1]
    if len(labels) == 2:
        values = values[:, match_names(labels[0], labels[1], f"the columns of {path}")]
    return values, labels[0] if labels else None


def _vectors(path: str, arrays: Mapping[str, StoredArray], size: int) -> Iterator[list[str]]:
    """Yield the vectors in a file that could name its images: text, or rsatoolbox's descriptors."""
    if ending_of(path) == ".mat":
        yield from (cells for _, cells in matlab_vectors(path) if any(map(is_text, cells)))
        return
    for name, array in arrays.items():
        is_descriptor = name.startswith("pattern_descriptors/") and not name.endswith("/index")
        is_string = array.dtype.kind in "SU" or h5py.check_string_dtype(array.dtype)
        if array.shape == (size,) and (is_descriptor or is_string):
            cells = array.open()[...].tolist()
            yield as_ids(
                [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells]
            )


def _find_array(
    settings: SubjectFiles, path: str, size: int
) -> tuple[StoredArray, dict[str, StoredArray]]:
    """Find the matrices of `size` images in a binary file. Also gives all of its arrays."""
    arrays = list_arrays(path)
    array = choose_array(
        path,
        arrays,
        settings.variable,
        lambda shape: size * (size - 1) // 2 in shape or shape.count(size) > 1,
    )
    if settings.axes and len(settings.axes) != len(array.shape):
        raise InputError(
            f"{path} has the shape {array.shape}, which does not fit `axes`. Name each of its "
            "axes, as in [repeats, time, images, images] or [time, pairs]."
        )
    return array, arrays


def rdm_bins(settings: SubjectFiles, size: int) -> TimeBins | None:
    """Give the time axis of matrices of `size` images, if they have one."""
    if not settings.axes:
        return None
    axis = settings.axes.index("time")
    lengths = {_find_array(settings, path, size)[0].shape[axis] for path in settings.rdms}
    if len(lengths) > 1:
        raise InputError(
            f"The `rdms` of {settings.name!r} differ in their numbers of samples in time: "
            f"{listing(sorted(lengths))}. Cut them to the same times."
        )
    return settings.bins(lengths.pop())


def _read_array(
    settings: SubjectFiles, path: str, images: list[str]
) -> tuple[np.ndarray, list[str] | None]:
    """Read a binary file's matrices with any time first, and its own list of the `images`."""
    size = len(images)
    array, arrays = _find_array(settings, path, size)
    with reading(path, f"a {ending_of(path)} file"):
        values = np.asarray(array.open()[...])
        lists = [
            names
            for names in _vectors(path, arrays, size)
            if len(set(names)) == len(names) == size and any(fitting_names(images, names))
        ]
    if array.is_missing:
        values = np.where(array.is_missing(values), np.nan, values)
    if settings.axes:
        values = np.moveaxis(
            values.T if array.is_reversed else values, settings.axes.index("time"), 0
        )
    names = max(lists, key=lambda names: sum(map(bool, fitting_names(images, names))), default=None)
    return values, names


def rdm_images(settings: SubjectFiles) -> TrialLabels:
    """Name the matrices' images: from a table, a sorted folder, or the first file's own labels."""
    if settings.image_table or settings.image_order:
        images = read_trials(settings)
    else:
        path = settings.rdms[0]
        names = _read_text(path)[1] if ending_of(path) in TEXT else None
        if names is None:
            raise InputError(
                f"{path} does not name its images. Give the subject an `image_table` that lists "
                "them in the matrix's order."
            )
        images = TrialLabels(path, names)
    if len(set(images.images) - {BLANK, ""}) < len(images):
        raise InputError(
            f"{images.source} leaves an image of the `rdms` blank, or names one twice. Give each "
            "row its own name."
        )
    return images


def read_rdms(settings: SubjectFiles, images: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """Read and check a subject's files, to (matrices, images, bins x images) and their times."""
    # Only now, since SciPy would slow every start of Snakemake.
    from integrated_reliability.datasets.files.rdm_values import checked_rdms

    arrays, orders, bins = {}, {}, rdm_bins(settings, len(images))
    for path in settings.rdms:
        is_table = ending_of(path) in TEXT
        values, names = _read_text(path) if is_table else _read_array(settings, path, images)
        arrays[path] = np.where(np.isin(values, settings.missing_values), np.nan, values)
        if names and (set(names) == set(images) or not _are_positions(names)):
            if len(set(names)) != len(names):
                raise InputError(f"{path} names an image twice. Give each row its own name.")
            orders[path] = len(names), match_names(images, names, path)
    matrices = checked_rdms(
        arrays,
        len(images),
        synthetic=settings.synthetic or settings.allow_copies,
        rdm_values=settings.rdm_values,
        orders=orders,
        bins=bins,
    )
    return matrices, bins.times if bins else None
