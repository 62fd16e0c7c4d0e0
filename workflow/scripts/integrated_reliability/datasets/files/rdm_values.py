"""Bring dissimilarity matrices into one shape, and refuse what is none."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.spatial.distance import squareform

from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError
from integrated_reliability.guards.copies import OVERRIDE, agree, evenly, unit_vectors
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI

# The triangles of a matrix may differ by this share of the cells' spread, as rounding makes them.
_ASYMMETRY = 0.02
# Copies and similarities are sought on this many images.
_COMPARED_IMAGES = 200


def _squares(values: np.ndarray, images: int, where: str) -> list[np.ndarray]:
    """Split an array into (images, images) matrices. They may be stacked first or last."""
    values, pairs = np.squeeze(values), images * (images - 1) // 2
    shapes = (images, images), (pairs,)
    ends = [values, np.moveaxis(values, -1, 0)] if values.ndim > 1 else []
    fits = [values[None]] if values.shape in shapes else [e for e in ends if e.shape[1:] in shapes]
    if len(fits) > 1:
        raise InputError(
            f"{where} has the shape {values.shape}, so either end could count the matrices. "
            "Give each matrix on its own."
        )
    if not fits:
        raise InputError(
            f"{where} has the shape {values.shape}, but {images:,} images are named. Give "
            f"matrices of {images} x {images}, or of the {pairs:,} cells above the diagonal."
        )
    return [one.copy() if one.ndim == 2 else squareform(one, "tomatrix") for one in fits[0]]


def _symmetric(matrix: np.ndarray, where: str) -> np.ndarray:
    """Check one matrix, and give its cells above the diagonal from whichever triangle has them."""
    # Fisher's z of a correlation matrix is infinite on the diagonal, which is never used.
    if np.isinf(matrix).sum() > np.isinf(matrix.diagonal()).sum():
        raise InputError(f"{where} holds infinite values. Use NaN for what is missing.")
    sides = [squareform(side, "tovector", checks=False) for side in (matrix, matrix.T)]
    filled = [side for side in sides if np.nan_to_num(side).any()]
    cells = np.fmax.reduce(filled) if filled else sides[0]
    if not np.fmax.reduce(cells) > np.fmin.reduce(cells):
        raise InputError(f"All cells of {where} are the same or missing. Leave that matrix out.")
    if (np.abs(filled[0] - filled[-1]) > _ASYMMETRY * np.nanstd(cells)).any():
        raise InputError(
            f"{where} is not symmetric. Check that its rows and columns are in one order; if "
            "they are, average it with its transpose."
        )
    if (np.diff(cells) >= 0).all() and (cells % 1 == 0).all() and cells[-1] >= len(matrix) - 2:
        raise InputError(
            f"The cells of {where} only count upwards, like the first column of a table of pairs. "
            "Save the dissimilarities alone, in the order of SciPy's `pdist`, or a square matrix."
        )
    return cells


def _some(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(*2 * [evenly(len(matrix), _COMPARED_IMAGES)])]


def _looks_like_similarities(matrix: np.ndarray, diagonal: np.ndarray) -> bool:
    """Whether the diagonal is high, or triples of images behave as they do under similarity.

    If a is close to b and b to c, then a is close to c. So once each row's and column's mean is
    removed, the product of a triangle's cells tends to be negative for distances of any kind, and
    positive for similarities.
    """
    cells = _some(matrix).astype(float)
    np.fill_diagonal(cells, np.nan)
    if np.fmin.reduce(diagonal) > max(np.nanmedian(cells), 0):
        return True
    known = ~np.isnan(cells)
    cells = np.where(known, cells - np.nanmean(cells), 0)
    rows = cells.sum(axis=1) / (known.sum(axis=1) - 1).clip(1)
    cells = known * (cells - rows - rows[:, None])
    triangles, squares = np.sum(cells @ cells * cells), cells**2
    by_chance = np.sqrt(6 * np.sum(squares @ squares * squares))
    return bool(triangles > max(5 * by_chance, 0.05 * squares.sum() ** 1.5))


def _refuse_copies(matrices: Mapping[str, np.ndarray]) -> None:
    cells = {where: squareform(_some(own), "tovector", False) for where, own in matrices.items()}
    for (first, one), (second, other) in combinations(cells.items(), 2):
        both = ~np.isnan(one + other)
        pair = np.array([[one[both]], [other[both]]])
        if both.sum() > FEWEST_STIMULI and agree(*unit_vectors(pair)):
            raise InputError(
                f"{second} is a copy of {first}, up to rounding or scale, and would pass for a "
                f"repeat without noise. Give each session's matrix once. {OVERRIDE}"
            )


def _dissimilarities(square: np.ndarray, rdm_values: str, where: str) -> np.ndarray:
    """Check one matrix, and give it as float32 dissimilarities."""
    cells = _symmetric(square, where)
    if rdm_values == "similarities":
        cells = np.nanmax(cells) - cells
    elif not rdm_values and _looks_like_similarities(squareform(cells), square.diagonal()):
        raise InputError(
            f"The cells of {where} behave as similarities do, such as correlations. If they are, "
            "set `rdm_values: similarities`. If they are distances, such as 1 - r, set "
            "`rdm_values: dissimilarities`."
        )
    # By a power of two, which changes no digit, so that float32 can square them.
    cells = np.ldexp(cells, -np.frexp(np.nanmax(np.abs(cells)))[1])
    return np.asarray(squareform(cells.astype(np.float32)))


def checked_rdms(
    arrays: Mapping[str, np.ndarray],
    images: int,
    *,
    synthetic: bool,
    rdm_values: str = "",
    orders: Mapping[str, tuple[int, list[int]]] | None = None,
    bins: TimeBins | None = None,
) -> np.ndarray:
    """Give float32 (matrices, images, bins x images), with 0 on the diagonal and NaN where missing.

    Args:
        arrays: by a name for errors, one or more matrices, each square or condensed.
        images: how many are named.
        synthetic: lets matrices agree, as those of a simulation or with `allow_copies` may.
        rdm_values: "similarities" or "dissimilarities", if the user has said which they are.
        orders: for the arrays that name their own rows, how many, and each image's among them.
        bins: if the arrays have time as their first axis, the samples to average.
    """
    if images < FEWEST_STIMULI:
        raise InputError(f"{images} images are too few for `rdms`. Give at least {FEWEST_STIMULI}.")
    each = []
    for at in range(len(bins.times) if bins else 1):
        matrices = {}
        for where, values in arrays.items():
            size, order = (orders or {}).get(where, (images, list(range(images))))
            mean = values[slice(*bins.bounds[at : at + 2])].mean(0, float) if bins else values
            place = f"{where} at {bins.times[at]:g} ms" if bins else where
            squares = _squares(np.asarray(mean, float), size, place)
            for number, square in enumerate(squares, 1):
                name = f"matrix {number} of {place}" if squares[1:] else place
                matrices[name] = _dissimilarities(square, rdm_values, name)[np.ix_(order, order)]
        if not synthetic:
            _refuse_copies(matrices)
        each.append(np.array(list(matrices.values())))
    return np.concatenate(each, axis=2)
