"""time_course.tsv: when each layer's score peaks, and when it is credibly above zero."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Key, Pools
from integrated_reliability.stats.inference.time_course import above_zero, may_be_peak
from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.tables.best_layer import for_fitting
from integrated_reliability.tables.means import grouped, span_label

_COLUMNS = [
    *(name for name in Key._fields if name != "time"),
    *("peak_time", "peak_time_low", "peak_time_high", "onset", "offset"),
    *("spans", "n_credible", "n_bins", "synthetic"),
]


def read_spans(text: str) -> list[tuple[float, float]]:
    """Give the first and last time of each run of bins in a cell of `spans`."""
    spans = (span.partition(" to ") for span in text.split(", ")) if isinstance(text, str) else ()
    return [(float(first), float(last)) for first, _, last in spans if first]


def _courses(layers: Sequence[Sequence[Pools]]) -> list[Influence]:
    """Give each layer a row for each bin's whole pool. An undefined score counts as exactly 0."""
    # A group's bins differ in their images if a subject is silent in some.
    rows, _ = Influence.aligned(
        [(one.influence.rows(slice(1)), one.clusters) for bins in layers for one in bins]
    )
    rows = Influence(*(np.nan_to_num(part, copy=False) for part in rows.parts()))
    ends = np.cumsum([0, *map(len, layers)])
    return list(map(rows.rows, map(slice, ends, ends[1:])))


def _timing(
    times: np.ndarray, course: Influence, credible: np.ndarray, widening: float
) -> dict[str, Any]:
    runs = np.flatnonzero(np.diff(credible, prepend=False, append=False)).reshape(-1, 2)
    spans = [(times[start], times[stop - 1]) for start, stop in runs]
    found = {
        "spans": ", ".join(span_label(*span) for span in spans),
        "n_credible": credible.sum(),
        "n_bins": len(times),
    }
    if not spans:
        return found
    peak = np.where(credible, course.values[:, XY], -np.inf).argmax()
    onset, offset = spans[np.searchsorted(runs[:, 1], peak, "right")]
    # A bin stands for the time up to halfway to its neighbours.
    edges = np.r_[times[0], (times[:-1] + times[1:]) / 2, times[-1]]
    possible = np.append(np.flatnonzero(may_be_peak(course, widening)), peak)
    return found | {
        "peak_time": times[peak],
        "peak_time_low": edges[possible.min()],
        "peak_time_high": edges[possible.max() + 1],
        "onset": onset,
        "offset": offset,
    }


def _rows(family: Sequence[Pools]) -> Iterator[dict[str, Any]]:
    """Time all layers of one population, region and basis, which are one family of tests."""
    layers = {
        key: sorted(bins, key=lambda one: one.key.time or 0)
        for key, bins in grouped(family, time=None).items()
    }
    courses, widening = _courses(list(layers.values())), max(map(for_fitting, family)) ** 0.5
    marks = above_zero(courses, widening)
    for (key, bins), course, credible in zip(layers.items(), courses, marks, strict=True):
        times = np.array([one.key.time for one in bins])
        timing = _timing(times, course, credible, widening)
        yield key._asdict() | timing | {"synthetic": bins[0].synthetic}


def time_course_table(pools: Sequence[Pools]) -> pd.DataFrame:
    """Time the raw score of each layer, from pools `with_means`. One bin alone has no course."""
    bins = [one for one in pools if one.key.time is not None]
    families = grouped(bins, layer="", time=None) if len({b.key.time for b in bins}) > 1 else {}
    return pd.DataFrame([row for own in families.values() for row in _rows(own)], columns=_COLUMNS)
