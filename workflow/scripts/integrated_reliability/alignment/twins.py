"""Find the images that are one picture under several names, which must share a fold."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from integrated_reliability.storage.blocks import Matrix, unit_blocks
from integrated_reliability.storage.copies import evenly

# In standard deviations of a unit. One image in two batches differs by float32's rounding.
_SAME_FEATURE = 2e-5
# A tree is quick in a few dimensions. What it finds there is then compared in full.
_SEARCHED = 16
_SEARCHED_BLOCKS = 5
# With fewer distinct rows, features describe conditions, which every fold needs for training.
_FEWEST_PICTURES = 20


def matching_rows(
    points: np.ndarray, radius: float, same: Callable[[int, int], bool]
) -> list[list[int]]:
    """Collect the rows of `points` within `radius` on every axis for which `same` holds too.

    A row is compared with the first of a set only, so a series of morphs makes no chain.
    """
    tree, taken, sets = KDTree(points), set(), []
    nearest, _ = tree.query(points, k=2, p=np.inf, distance_upper_bound=radius)
    for row in np.flatnonzero(np.isfinite(nearest[:, 1])).tolist():
        if row in taken:
            continue
        near = sorted(tree.query_ball_point(points[row], radius, p=np.inf))
        if found := [at for at in near if at > row and at not in taken and same(row, at)]:
            taken.update(found)
            sets.append([row, *found])
    return sets


def twins_in_features(images: Sequence[str], layers: Iterable[Matrix]) -> list[list[str]]:
    """Name the sets of images that have the same row in every (images, units) layer."""
    labels = np.zeros(len(images), int)
    descriptive = np.zeros(len(images), bool)
    for values in layers:
        sets = _same_rows(values)
        if not sets:
            return []
        own = np.arange(len(images))
        for rows in sets:
            own[rows] = rows[0]
            # Rows of a dead layer or of a one-hot code are the same for different pictures.
            descriptive[rows] |= len(np.unique(_rows(values, rows[:1]))) > 2
        labels = np.unique(labels * len(images) + own, return_inverse=True)[1]
    counts = np.bincount(labels)
    if len(counts) < _FEWEST_PICTURES:
        return []
    sets = [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(counts > 1)]
    return [[images[row] for row in rows] for rows in sets if descriptive[rows[0]]]


def _rows(values: Matrix, rows: Sequence[int]) -> np.ndarray:
    return np.vstack([values[row : row + 1, :] for row in rows])


@np.errstate(invalid="ignore")
def _same_rows(values: Matrix) -> list[list[int]]:
    rows, blocks = evenly(values.shape[0], 1000), unit_blocks(values.shape[1])

    @cache
    def spread(block: int) -> np.ndarray:
        return values[rows, blocks[block]].std(axis=0, dtype=np.float64)

    # The search needs only a few units, so a wide layer is read in full only if it finds something.
    searched = evenly(len(blocks), _SEARCHED_BLOCKS).tolist()
    columns = []
    for block in searched if any(spread(at).any() for at in searched) else range(len(blocks)):
        live = np.flatnonzero(spread(block) > 0)
        live = live[evenly(len(live), _SEARCHED)]
        columns.append(values[:, blocks[block]][:, live] / spread(block)[live])
    points = np.hstack(columns)
    if not points.size or not np.isfinite(points).all():
        return []
    tolerances = cache(lambda: _SAME_FEATURE * np.concatenate([*map(spread, range(len(blocks)))]))

    def same(*pair: int) -> bool:
        one, other = _rows(values, pair).astype(np.float64)
        return bool((np.abs(one - other) <= tolerances()).all())

    return matching_rows(points[:, evenly(points.shape[1], _SEARCHED)], _SAME_FEATURE, same)
