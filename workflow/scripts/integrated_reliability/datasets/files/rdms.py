"""A subject who brings dissimilarity matrices (`rdms`) in place of responses."""

import math
import re
from collections.abc import Iterator, Sequence

import h5py
import numpy as np

from integrated_reliability.datasets.files import cells, containers
from integrated_reliability.datasets.files.cells import as_ids, is_text
from integrated_reliability.datasets.files.formats import TEXT, ending_of, reading
from integrated_reliability.datasets.files.sheets import matlab_vectors
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import read_grid
from integrated_reliability.datasets.files.trials import BLANK, TrialLabels, read_trials
from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError
from integrated_reliability.storage.image_names import fitting_names, match_names


def _are_positions(names: Sequence[str]) -> bool:
    """Whether labels only count, as the defaults of pandas (0, 1) and R (V1, V2) do."""
    return cells.are_positions([re.sub(r"^(V|X|Var)(?=\d)", "", name) for name in as_ids(names)])


def _read_text(path: str) -> tuple[np.ndarray, list[str] | None]:
    """Read a table of numbers, and the labels of its rows and columns if it is square."""
    rows, separator = read_grid(path)
    grid = np.array([row for row in rows if any(row)], object)
    grid = grid[:, (grid != "").any(axis=0)]
    if all(is_text(cell) or not cell for cell in grid.flat):
        raise InputError(f"{path} holds no numbers. Check that it is the right file.")
    # Condensed matrices, each in a row or a column, are turned into columns.
    is_condensed = abs(len(grid) - grid.shape[1]) > 1
    grid = grid.T if is_condensed and len(grid) < grid.shape[1] else grid
    corner, top, side = grid[0, 0], grid[0, 1:].tolist(), grid[1:, 0].tolist()
    has_top, has_side = any(map(is_text, top)), any(map(is_text, side))
    if is_condensed:
        # A row too many for the cells of a triangle is a header.
        has_top |= math.isqrt(8 * len(side) + 1) ** 2 == 8 * len(side) + 1
        has_side = bool(top) and (has_side or any(map(_are_positions, (side, [corner, *side]))))
    elif len(top) != len(side):
        # Labels may be numbers. One row or column too many, or an empty corner, gives them away.
        has_top, has_side = has_top or len(side) > len(top), has_side or len(top) > len(side)
    elif (not corner or is_text(corner)) and (has_top or has_side or cells.is_counting(top)):
        has_top = has_side = True
    body = grid[int(has_top) :, int(has_side) :].tolist()
    values = cells.as_numbers(path, body, separator, "the dissimilarities of its row")
    if is_condensed or len(values) != values.shape[1]:
        return values, None
    labels = [
        as_ids([name.removeprefix("# ") for name in names[-len(values) :]])
        for names, exists in ((grid[:, 0], has_side), (grid[0], has_top))
        if exists
    ]
    labels = [names for names in labels if not _are_positions(names)] or labels[:1]
    if len(labels) == 2:
        values = values[:, match_names(labels[0], labels[1], f"the columns of {path}")]
    return values, labels[0] if labels else None


def _vectors(path: str, size: int) -> Iterator[list[str]]:
    """Yield the vectors in a file that could name its images: text, or rsatoolbox's descriptors."""
    if ending_of(path) == ".mat":
        yield from (names for _, names in matlab_vectors(path) if any(map(is_text, names)))
        return
    for key, array in containers.list_arrays(path).items():
        is_descriptor = key.startswith("pattern_descriptors/") and not key.endswith("/index")
        is_string = array.dtype.kind in "SU" or h5py.check_string_dtype(array.dtype)
        if array.shape == (size,) and (is_descriptor or is_string):
            names = array.part((slice(None),)).tolist()
            yield as_ids([one.decode() if isinstance(one, bytes) else str(one) for one in names])


def _find_array(settings: SubjectFiles, path: str, size: int) -> containers.StoredArray:
    """Find the matrices of `size` images in a binary file."""
    pairs = size * (size - 1) // 2
    array = containers.choose_array(
        path, settings.variable, lambda shape: pairs in shape or shape.count(size) > 1
    )
    if len(settings.axes) not in (0, len(array.shape)):
        raise InputError(
            f"{path} has the shape {array.shape}, which does not fit `axes`. Name each of its "
            "axes, as in [repeats, time, images, images] or [time, pairs]."
        )
    return array


def rdm_bins(settings: SubjectFiles, size: int) -> TimeBins | None:
    """Give the time axis of matrices of `size` images, if they have one."""
    if not settings.axes:
        return None
    axis = settings.axes.index("time")
    length, *others = {_find_array(settings, path, size).shape[axis] for path in settings.rdms}
    if others:
        raise InputError(f"The `rdms` of {settings.name!r} differ in length. Cut them to one time.")
    return settings.bins(length)


def _read_array(
    settings: SubjectFiles, path: str, images: list[str]
) -> tuple[np.ndarray, list[str] | None]:
    """Read a binary file's matrices with any time first, and its own list of the `images`."""
    array = _find_array(settings, path, size := len(images))
    with reading(path, "an array"):
        values = array.part((slice(None),) * len(array.shape))
        lists = [own for own in _vectors(path, size) if len(set(own)) == len(own) == size]
    containers.check_real(path, values.dtype)
    fits = [sum(map(bool, fitting_names(images, names))) for names in lists]
    values = np.moveaxis(values, settings.axes.index("time"), 0) if settings.axes else values
    return values, lists[np.argmax(fits)] if any(fits) else None


def rdm_images(settings: SubjectFiles) -> TrialLabels:
    """Name the matrices' images: from a table, a sorted folder, or the first file's own labels."""
    if settings.image_table or settings.image_order:
        images = read_trials(settings)
    elif ending_of(path := settings.rdms[0]) in TEXT and (names := _read_text(path)[1]):
        images = TrialLabels(path, names)
    else:
        raise InputError(
            f"{path} does not name its images. Give the subject an `image_table` that lists them "
            "in the matrix's order."
        )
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
