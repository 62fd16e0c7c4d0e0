"""Paired differences between pooled scores that were measured on the same stimuli."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from integrated_reliability.stats.asymptote.powers import PooledPowers, Powers
from integrated_reliability.stats.reliability.correlations import XY, YY, Influence
from integrated_reliability.stats.reliability.intervals import ceiling, gradient, root
from integrated_reliability.stats.reliability.uncertainty import LEVEL, Error, summarise

# The order along the axes of length 3 here. r_xy keeps its place, XY.
SCORES = ("brain_corrected", "r_xy", "corrected")
BRAIN_CORRECTED = SCORES.index("brain_corrected")
# Values in the influences of the pairs that are compared at once.
_CHUNK = 1_000_000


@np.errstate(divide="ignore", invalid="ignore")
def as_scores(correlations: Influence) -> Influence:
    """Turn r_xx, r_xy and r_yy into SCORES. One that is undefined has no influence."""
    r_xy, brain = correlations.values[:, XY], root(correlations.values[:, YY])
    integrated, slope = ceiling(correlations.values)
    values = np.stack([r_xy / brain, r_xy, r_xy / integrated], axis=1)
    along_xy = gradient(0, np.ones_like(r_xy), 0)
    slopes = [
        gradient(0, 1 / brain, -r_xy / (2 * brain**3)),
        along_xy,
        (along_xy - slope * (r_xy / integrated)[:, None]) / integrated[:, None],
    ]
    return correlations.transformed(values, np.nan_to_num(np.stack(slopes, axis=1)))


def _as_correlations(influences: np.ndarray) -> np.ndarray:
    """Give each score of (rows, 3, ...) a row, so that it gets degrees of freedom of its own."""
    each = influences.reshape(3 * len(influences), 1, *influences.shape[2:])
    return np.broadcast_to(each, (len(each), 3, *each.shape[2:]))


def _error(variance: np.ndarray, freedom: np.ndarray) -> Error:
    return Error(np.sqrt(np.maximum(variance, 0)).reshape(-1, 3), freedom.reshape(-1, 3))


def stimulus_error(stimuli: np.ndarray, folds: int = 1) -> Error:
    """Give the (rows, 3) errors from sampling stimuli, of (rows, 3, clusters) influences."""
    stimuli = _as_correlations(stimuli)
    none = stimuli[:, :, None][:, :, :0]
    found = summarise(Influence(stimuli[..., 0], stimuli, none, none), folds)
    return _error(found.stimuli[:, XY, XY] * found.overlap, found.freedom[:, 0])


def instance_error(cells: np.ndarray) -> Error:
    """Give the (rows, 3) errors from instances such as seeds, of (rows, 3, instances, clusters).

    They count only by how much more they differ than their noise on these stimuli explains.
    """
    if not cells.size:
        return Error(np.zeros((len(cells), 3)), np.ones((len(cells), 3)))
    cells = _as_correlations(cells)
    no_stimuli = np.zeros((len(cells), 3, 1))
    found = summarise(Influence(no_stimuli[..., 0], no_stimuli, cells, cells[:, :, :0]), 1)
    return _error(found.excess[:, 0, XY, XY], found.freedom[:, 1])


def paired_errors(
    stimuli: np.ndarray, channels: np.ndarray, pairs: np.ndarray, folds: int = 1
) -> list[Error]:
    """Give the errors that two models' sampled stimuli and channels leave in their difference.

    Args:
        stimuli: (rows, 3, clusters) influences.
        channels: (rows, 3, sets, clusters) cells. Only a basis of geometry has any sets.
        pairs: (pairs, 2) rows.
        folds: 1 for a fixed test set.
    """
    step = max(1, _CHUNK // (stimuli[0].size + channels[0].size))
    runs = [pairs[start : start + step].T for start in range(0, len(pairs), step)]
    return [
        Error.concatenate([stimulus_error(stimuli[a] - stimuli[b], folds) for a, b in runs]),
        Error.concatenate([instance_error(channels[a] - channels[b]) for a, b in runs]),
    ]


def half_width(errors: Sequence[Error], comparisons: float) -> np.ndarray:
    """Add independent errors, for intervals of which this many hold all at once (Bonferroni).

    The degrees of freedom are Welch's. Adding half-widths in squares, as single scores do, would
    let the far tail of three seeds' t distribution hide any difference.
    """
    variance = sum(np.square(error.standard) for error in errors)
    doubt = sum(error.standard**4 / error.freedom for error in errors)
    freedom = np.square(variance) / np.maximum(doubt, 1e-300)
    tail = (1 - LEVEL) / (2 * comparisons)
    return np.sqrt(variance) * -special.stdtrit(np.maximum(freedom, 1), tail)


@np.errstate(divide="ignore", invalid="ignore")
def asymptote_difference(
    first: PooledPowers, second: PooledPowers, part: int, comparisons: int
) -> tuple[float, float, float]:
    """Give the difference of two asymptotes, and its bounds.

    Sampling errors are paired. What each layer extrapolates may be wrong in its own way, so the
    brackets are not.
    """
    rows, _ = Influence.aligned([(one.influence, one.clusters) for one in (first, second)])
    powers = Powers.concatenate([first.powers, second.powers])
    (value, low, high), power = powers.asymptote(part), rows.values[:, part]
    # A root is infinitely steep at 0, so its slope is taken halfway up the interval.
    slopes = powers.gradient(part, value**2) / (powers.signal * (value + high))[:, None]
    roots = rows.transformed(rows.values, np.nan_to_num(np.repeat(slopes[:, None], 3, axis=1)))
    errors = [stimulus_error(roots.stimuli[:1] - roots.stimuli[1:])]
    errors += [instance_error(cells[None]) for cells in roots.seeds]
    half = half_width(errors, comparisons)[0, XY]
    below = value - np.maximum(powers.root(power - powers.bracket.below[:, part]), low)
    above = powers.root(power + powers.bracket.above[:, part]) - value
    gap = value[0] - value[1]
    bounds = gap - half - np.hypot(below[0], above[1]), gap + half + np.hypot(above[0], below[1])
    return gap, *np.clip(bounds, -1, 1)
