"""The trial means on which an asymptote is measured, with their noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from integrated_reliability.alignment.trials import TrialMeans

# In a smaller sample the curve of the readout is too ragged to fit.
FEWEST_IMAGES = 40
# Standard errors from which images shown once are taken to differ from repeated ones.
_DIFFERENT = 3
_SUMMED_ROWS = 256


def independent_samples(images: np.ndarray, clusters: np.ndarray) -> list[np.ndarray]:
    """Deal `images` into samples in which no two share one of the (all images,) `clusters`.

    Images of one group share signal, and their features are alike. Within one sample, that would
    pass for a fit. Samples that are too small are dropped.
    """
    order = images[np.argsort(clusters[images], kind="stable")]
    turns = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    sizes = np.bincount(turns)
    return [np.sort(order[turns == turn]) for turn in np.flatnonzero(sizes >= FEWEST_IMAGES)]


def _runs(values: np.ndarray) -> list[np.ndarray]:
    """Cut rows into runs short enough to be summed in float32."""
    return np.array_split(values, 1 + len(values) // _SUMMED_ROWS)


def column_squares(values: np.ndarray) -> np.ndarray:
    """Sum the squares of float32 (rows, columns), to float64 (columns,)."""
    return np.sum([np.einsum("ij,ij->j", run, run) for run in _runs(values)], axis=0, dtype=float)


@dataclass(frozen=True)
class Sample:
    """Some images' trial means, centred and scaled to a variance of 1.

    Attributes:
        units: (images,) the distinct numbers of the independent units that they stand for.
        values: (images, dimensions); 0 where there is no trial.
        noise: (images, dimensions) an unbiased estimate of each value's noise variance.
        mean_noise: (dimensions,).
        scale: (dimensions,) what the means were divided by; infinite for a constant dimension.
        present: (dimensions,) the share of images with a trial.
        borrowed: (dimensions,) the sampling variance of the noise that images shown once take from
            the repeated ones. NaN if none is repeated.
        noise_doubt: (dimensions,) its standard deviation if those two kinds of image differ.
        between_groups: (dimensions,) the variance of the means of any groups within the sample.
    """

    units: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    mean_noise: np.ndarray
    scale: np.ndarray
    present: np.ndarray
    borrowed: np.ndarray
    noise_doubt: np.ndarray
    between_groups: np.ndarray

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(cls, means: TrialMeans, rows: np.ndarray, units: np.ndarray, groups: np.ndarray) -> Self:
        """Take these `rows` of the means. `units` and `groups` have a label for each."""
        counts, values = means.counts[rows], means.values[rows]
        # Unless single values are missing, one column of counts serves all dimensions.
        counts = (counts[:, :1] if (counts == counts[:, :1]).all() else counts).astype(np.float32)
        shown = counts > 0
        top = np.fmax.reduce(values, axis=0)
        values -= top  # a constant becomes exactly 0
        if not shown.all():
            np.copyto(values, 0, where=~shown)
        shift = np.nan_to_num(values.sum(axis=0) / shown.sum(axis=0, dtype=np.float32))
        values -= shift if shown.all() else shown * shift
        scale = np.sqrt(column_squares(values) / (len(rows) - 1))
        scale = np.where(scale > 0, scale, np.inf).astype(np.float32)
        values /= scale
        noise = means.scatter[rows]
        noise /= np.maximum(counts * (counts - 1), 1)
        noise /= scale**2
        if len(means.drift):
            noise += means.drift[rows] / scale**2
        borrowed, doubt = np.zeros((2, len(scale)))
        if (once := counts == 1).any():
            freedom = np.maximum(means.counts.astype(np.float32) - 1, 0)
            scatter = means.scatter / scale**2
            # A single trial's noise includes what repeats share.
            whole = scatter + freedom * means.drift / scale**2 if len(means.drift) else scatter
            usual = whole.sum(axis=0) / freedom.sum(axis=0)
            noise += once * np.nan_to_num(usual)
            share = once.mean(axis=0) / freedom.sum(axis=0)
            borrowed = share**2 * np.square(whole - usual * freedom).sum(axis=0)
            squares = np.square((means.values - top - shift) / scale) + scatter / means.counts
            # The interval then spans all of the difference, which may be noise or signal.
            doubt += once.mean(axis=0) * _unlike(squares, means.counts) / 2
        mean_noise = np.sum([run.sum(axis=0) for run in _runs(noise)], 0, float) / len(rows)
        present = np.broadcast_to(shown.mean(axis=0), scale.shape)
        between = _between_groups(values, groups)
        return cls(units, values, noise, mean_noise, scale, present, borrowed, doubt, between)


def _unlike(squares: np.ndarray, counts: np.ndarray) -> float:
    """Bound how far single trials' variance differs between images shown once and repeated ones.

    `squares` has each image's mean squared trial as (images, dimensions). 0 if it may be chance.
    """
    sides = []
    for chosen in (counts == 1, counts > 1):
        images = chosen.any(axis=1)
        sides.append(np.where(chosen, squares, 0).sum(axis=1)[images] / chosen.sum(axis=1)[images])
    if min(map(len, sides)) < 2:
        return 0
    difference = abs(sides[0].mean() - sides[1].mean())
    error = np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))
    return float(difference + 2 * error) if difference > _DIFFERENT * error else 0


def _between_groups(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give the (dimensions,) variance that the means of groups of two or more images have."""
    labels, sizes = np.unique(groups, return_counts=True)
    members = (groups == labels[sizes > 1, None]).astype(np.float32)
    return (1 / sizes[sizes > 1]) @ np.square(members @ values) / len(values)
