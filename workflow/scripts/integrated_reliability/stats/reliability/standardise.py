"""Put each instance on one scale, so that none counts for more by its units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

# A z-score within a fold costs two degrees of freedom, and a correlation needs a few more.
FEWEST_STIMULI = 5


def all_clusters(lists: Iterable[Iterable[str]]) -> dict[str, int]:
    """Number the clusters that are in any of the lists, in order of first appearance."""
    names = dict.fromkeys(name for own in lists for name in own)
    return {name: position for position, name in enumerate(names)}


def cluster_numbers(clusters: Sequence[str]) -> np.ndarray:
    """Give each of (stimuli,) labels its number in `all_clusters`."""
    numbers = all_clusters([clusters])
    return np.array([numbers[name] for name in clusters])


@dataclass(frozen=True)
class Stimuli:
    """How the stimulus axis of aligned arrays is built.

    Attributes:
        fold_sizes: the lengths of consecutive runs that came from one fit.
        clusters: (stimuli,) stimuli with one label were sampled together.
    """

    fold_sizes: tuple[int, ...]
    clusters: tuple[str, ...]

    @property
    def folds(self) -> list[slice]:
        """The run of each fold."""
        return [slice(*ends) for ends in pairwise(np.cumsum((0, *self.fold_sizes)))]

    @cached_property
    def cluster_names(self) -> list[str]:
        """The distinct labels, in order of first appearance."""
        return list(dict.fromkeys(self.clusters))

    @cached_property
    def _numbers(self) -> np.ndarray:
        return cluster_numbers(self.clusters)

    def sum_clusters(self, values: np.ndarray) -> np.ndarray:
        """Sum (..., stimuli) to (..., clusters)."""
        return sum_clusters(values, self._numbers)


def sum_clusters(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Sum (..., stimuli) to (..., clusters), in the order of the stimuli's `clusters` numbers."""
    if (clusters[1:] > clusters[:-1]).all():
        return values
    order = np.argsort(clusters, kind="stable")
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    # Most clusters have one stimulus, for which a sparse product is far quicker than `reduceat`.
    members = sparse.csr_array(
        (np.ones(len(order), values.dtype), order, np.append(starts, len(order)))
    )
    sums = (members @ values.reshape(-1, len(order)).T).T
    return np.ascontiguousarray(sums).reshape(*values.shape[:-1], len(starts))


def standardise(instances: np.ndarray, stimuli: Stimuli) -> tuple[np.ndarray, np.ndarray]:
    """Z-score each of (instances, stimuli, dimensions) within each fold.

    An instance that is constant in a fold, or has too few stimuli there, is left out of that fold.

    Returns:
        The scores, 0 where left out or missing, and a mask of 1 and 0 for where they count; both
        (dimensions, instances, stimuli).
    """
    scores = np.array(instances.transpose(2, 0, 1), order="C")
    mask = np.ones_like(scores)
    rounding = 4 * np.finfo(scores.dtype).eps
    for fold in stimuli.folds:
        values, present = scores[..., fold], mask[..., fold]
        high = np.fmax.reduce(values, axis=-1, keepdims=True)
        low = np.fmin.reduce(values, axis=-1, keepdims=True)
        missing, count = np.isnan(values), np.full(high.shape, values.shape[-1])
        if missing.any():
            count -= np.count_nonzero(missing, axis=-1, keepdims=True)
        usable = (count >= FEWEST_STIMULI) & (high - low > rounding * np.fmax(high, -low))
        # First to the range 0 to 1, where squares neither overflow nor vanish.
        values -= low
        values /= np.where(usable, high - low, 1)
        has_gaps = not usable.all() or missing.any()
        if has_gaps:
            dropped = missing | ~usable
            values[dropped] = present[dropped] = 0
        size = np.maximum(count, 1).astype(scores.dtype)
        values -= values.sum(axis=-1, keepdims=True) / size
        if has_gaps:
            values *= present
        spread = np.sqrt(np.vecdot(values, values)[..., None] / size)
        values /= np.where(usable, spread, 1)
    return scores, mask
