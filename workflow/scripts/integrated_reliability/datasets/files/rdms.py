"""A subject who brings dissimilarity matrices (`rdms`) in place of responses."""

import numpy as np

from integrated_reliability.datasets.files.cells import as_numbers, is_counting, is_text
from integrated_reliability.datasets.files.containers import find_array
from integrated_reliability.datasets.files.formats import TEXT, ending_of, reading
from integrated_reliability.datasets.files.labels import as_ids
from integrated_reliability.datasets.files.matrix import check_real
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.text_matrix import read_grid
from integrated_reliability.datasets.files.trials import BLANK, Trials, read_trials
from integrated_reliability.errors import InputError
from integrated_reliability.storage.image_names import match_names

_ROW = "the dissimilarities of its row"


def _read_text(path: str) -> tuple[np.ndarray, list[str] | None]:
    """Read a table of numbers, and the labels of its rows and columns if it has any."""
    grid, separator = read_grid(path)
    cells = np.array([row for row in grid if any(row)], object)
    cells = cells[:, (cells != "").any(axis=0)]
    if 1 in cells.shape:
        cells = cells.reshape(1, -1)
        return as_numbers(
            path, cells[:, int(is_text(cells[0, 0])) :].tolist(), separator, _ROW
        ), None
    top, side = cells[0, 1:].tolist(), cells[1:, 0].tolist()
    # Labels may be numbers. An empty corner, or one row or column too many, then gives them away.
    is_corner = not cells[0, 0] or is_text(cells[0, 0])
    has_top = any(map(is_text, top)) or len(side) == len(top) + 1
    has_side = any(map(is_text, side)) or len(top) == len(side) + 1
    if is_corner and len(top) == len(side) and (has_top or has_side or is_counting(top)):
        has_top = has_side = True
    body = cells[int(has_top) :, int(has_side) :]
    values = as_numbers(path, body.tolist(), separator, _ROW)
    if len(values) != values.shape[1]:
        return values, None
    labels = [
        as_ids([name.removeprefix("# ") for name in names[-len(values) :]])
        for names, exists in ((cells[:, 0], has_side), (cells[0], has_top))
        if exists
    ]
    labels = [names for names in labels if not _are_positions(names)] or labels
    if len(labels) == 2:
        values = values[:, match_names(labels[0], labels[1], f"the columns of {path}")]
    return values, labels[0] if labels else None


def _are_positions(names: list[str]) -> bool:
    return any(names == [str(start + at) for at in range(len(names))] for start in (0, 1))


def _read_array(path: str, variable: str | None) -> np.ndarray:
    array = find_array(path, ending_of(path), variable)
    check_real(path, array.dtype)
    with reading(path, f"a {ending_of(path)} file"):
        values = np.asarray(array.open()[...])
    return np.where(array.is_missing(values), np.nan, values) if array.is_missing else values


def rdm_images(settings: SubjectFiles) -> Trials:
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
        images = Trials(path, names)
    if len(set(images.images) - {BLANK, ""}) < len(images):
        raise InputError(
            f"{images.source} leaves an image of the `rdms` blank, or names one twice. Give each "
            "row its own name."
        )
    return images


def read_rdms(settings: SubjectFiles, images: list[str]) -> np.ndarray:
    """Read and check all of a subject's files, to (matrices, images, images)."""
    # Only now, since SciPy would slow every start of Snakemake.
    from integrated_reliability.datasets.files.rdm_values import checked_rdms

    arrays = {}
    for path in settings.rdms:
        if ending_of(path) not in TEXT:
            arrays[path] = _read_array(path, settings.variable)
            continue
        arrays[path], names = _read_text(path)
        if names and (set(names) == set(images) or not _are_positions(names)):
            if len(set(names)) != len(names):
                raise InputError(f"{path} names an image twice. Give each row its own name.")
            order = match_names(images, names, path)
            arrays[path] = arrays[path][np.ix_(order, order)]
    for path, values in arrays.items():
        arrays[path] = np.where(np.isin(values, settings.missing_values), np.nan, values)
    return checked_rdms(arrays, len(images), synthetic=settings.synthetic or settings.allow_copies)
