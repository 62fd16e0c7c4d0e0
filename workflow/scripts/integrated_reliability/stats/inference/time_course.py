"""When a score is above zero, and when it peaks, with error control over all bins at once.

Neighbouring bins share their noise, so they are fewer tests than their number. The stimuli's
influences show how far: weighting them by standard normal draws gives the bins' joint errors.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from integrated_reliability.stats.inference.differences import (
    half_width,
    instance_error,
    stimulus_error,
)
from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.stats.reliability.uncertainty import LEVEL

# So many find a critical value to about 0.03 standard errors.
_DRAWS = 4000
_BINS_AT_ONCE = 256


@lru_cache(1)
def _draws(clusters: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((clusters, _DRAWS), np.float32)


def _each_level(stimuli: np.ndarray, level: float) -> float:
    """Give each test the level that holds all of them to `level`, from (tests, clusters)."""
    lengths = np.linalg.norm(stimuli, axis=1, keepdims=True)
    # By their sizes, so that neither the stimuli's names nor their order can matter.
    order = np.argsort(np.square(stimuli).sum(axis=0))
    units = (stimuli / np.where(lengths > 0, lengths, np.inf))[:, order].astype(np.float32)
    runs = np.array_split(units, 1 + len(units) // _BINS_AT_ONCE)
    largest = np.max([(run @ _draws(len(order))).max(axis=0) for run in runs], axis=0)
    # The exact level lies between Bonferroni's and that of one test.
    return np.clip(special.ndtr(-np.quantile(largest, 1 - level)), level / len(units), level)


def _is_positive(rows: Influence, widening: float, level: float) -> np.ndarray:
    """Test each row's r_xy against zero, at this one-sided level."""
    errors = [stimulus_error(rows.stimuli * widening), *map(instance_error, rows.parts()[2:])]
    return rows.values[:, XY] > half_width(errors, (1 - LEVEL) / 2 / level)[:, XY]


def above_zero(courses: Sequence[Influence], widening: float) -> list[np.ndarray]:
    """Mark the bins in which r_xy is credibly above zero.

    The chance of any false mark in any of the courses is that of one end of an interval.

    Args:
        courses: a row for each bin, all on the same clusters.
        widening: the factor on a standard error that allows for the stimuli that were fitted.
    """
    level = _each_level(np.vstack([one.stimuli[:, XY] for one in courses]), (1 - LEVEL) / 2)
    return [_is_positive(one, widening, level) for one in courses]


def may_be_peak(course: Influence, widening: float) -> np.ndarray:
    """Mark the bins whose r_xy is not credibly below the highest one.

    The true peak is lost only if some bin beats it by chance, so the level is that of comparing
    all bins with one (Hsu's comparisons with the best). The highest bin stands in for that one.
    """
    peak = course.values[:, XY].argmax()
    below = Influence(*(part[[peak]] - part for part in course.parts()))
    return ~_is_positive(below, widening, _each_level(below.stimuli[:, XY], 1 - LEVEL))
