"""Find near twins: stimuli that predict each other far better than the others predict them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

# A twin's partial correlation is this many times the usual size, for both stimuli.
_TWIN = 6
# Stimuli that correlate more stay out of the usual size, or a clip's frames would hide each other.
_NEAR_COPY = 0.9
# Among few dimensions nothing stands out. From so many, a correlation this high is no chance.
_DIMENSIONS, _COPY = 6, 0.9999
# Shares of the stimuli, of which so many are probed. In a late layer of a network, nearly half of
# the views of a few objects can have a twin, but hardly any a near copy.
_MANY_TWINS, _MANY_COPIES, _PROBES = 0.55, 0.1, 300
# Smaller eigenvalues, as shares of the largest, are float32's rounding.
_ROUNDING = 1e-6
# Pairs that are compared at once.
_BLOCK = 2**21


def _directions(values: np.ndarray) -> np.ndarray:
    """Centre (stimuli, units) and scale each row to length 1, with no unit above the usual one."""
    values = values - values[0].astype(np.float64)
    values -= values.mean(axis=0)
    spread = values.std(axis=0)
    if spread.any():
        values /= np.maximum(spread, np.median(spread[spread > 0]))
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)
    return values.astype(np.float32)


def _whitened(values: np.ndarray) -> list[np.ndarray]:
    """Give (stimuli, rank) rows whose products are partial correlations, for two penalties m.

    With K = X X' and H = K (K + m)^-1, the precision (K + m)^-1 is (I - H) / m. So the partial
    correlation of i and j is H_ij / sqrt((1 - H_ii) (1 - H_jj)). The median eigenvalue shows pairs
    best. The mean shows long clips, where the median is only what differs between frames.
    """
    is_wide = values.shape[1] >= len(values)
    variances, axes = np.linalg.eigh(values @ values.T if is_wide else values.T @ values)
    real = variances > _ROUNDING * variances[-1]
    variances, axes = variances[real], axes[:, real]
    scores = axes * np.sqrt(variances) if is_wide else values @ axes
    fits = (scores / np.sqrt(variances + m) for m in (variances.mean(), np.median(variances)))
    return [fit / np.sqrt(np.maximum(1 - np.vecdot(fit, fit), _ROUNDING))[:, None] for fit in fits]


def _outliers(directions: np.ndarray, whitened: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Give the (pairs, 2) stimuli of `rows` and their copies or outlying partners."""
    found, lengths = [np.empty((0, 2), int)], np.linalg.norm(whitened[-1], axis=1)
    for own in np.array_split(rows, 1 + len(rows) * len(directions) // _BLOCK):
        counted = directions[own] @ directions.T < _NEAR_COPY
        # Each is compared with the others of its row, as if it were not there itself.
        others = (
            counted.sum(axis=1, keepdims=True, dtype=np.float32) + np.float32(_TWIN**2) * counted
        )
        is_twin = np.zeros_like(counted)
        for scores in whitened:
            partial = scores[own] @ scores.T
            partial[np.arange(len(own)), own] = 0
            squares = np.vecdot(partial * counted, partial)[:, None]
            is_twin |= partial * np.abs(partial) * others > _TWIN**2 * squares
        if scores.shape[1] >= _DIMENSIONS:
            is_twin |= partial > _COPY * lengths[own, None] * lengths
        row, other = np.nonzero(is_twin)
        found.append(np.column_stack([own[row], other]))
    return np.vstack(found)


def twin_pairs(values: np.ndarray, of: np.ndarray | None = None) -> np.ndarray:
    """Give (pairs, 2) rows of finite (stimuli, units) `values`: one `of` these, and its twin."""
    directions, count = _directions(values), len(values)
    if not directions.any():
        return np.empty((0, 2), int)
    whitened, rows = _whitened(directions), np.arange(count) if of is None else of
    pairs = _outliers(directions, whitened, rows)
    back = np.vstack([pairs, _outliers(directions, whitened, np.setdiff1d(pairs[:, 1], rows))])
    return np.unique(pairs[np.isin(pairs @ [count, 1], back @ [1, count])], axis=0)


def have_many_twins(values: np.ndarray, tested: np.ndarray, sides: np.ndarray) -> bool:
    """Whether many `tested` rows of (stimuli, units) `values` have a twin on another of `sides`."""
    probes = np.random.default_rng(0).permutation(tested)[:_PROBES]
    pairs = twin_pairs(values, probes)
    own, twin = pairs[sides[pairs[:, 0]] != sides[pairs[:, 1]]].T
    directions = _directions(values)
    copied = own[np.vecdot(directions[own], directions[twin]) > _NEAR_COPY]
    return max(len(set(own)) / _MANY_TWINS, len(set(copied)) / _MANY_COPIES) > len(probes)


def linked(pairs: np.ndarray, count: int) -> np.ndarray:
    """Label each of `count` items with the first one that a chain of (pairs, 2) leads to."""
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    labels = connected_components(links, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
