"""Scores over time, by model and by layer, with each one's peak and its span above zero."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import JOINT
from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import primary, view_name
from integrated_reliability.figures.frame import AROUND, PANEL, Drawing, Panel, Plot, Target
from integrated_reliability.figures.layers import model_looks
from integrated_reliability.figures.names import case_name, shortened, when
from integrated_reliability.figures.selection import (
    CASE,
    LAYER,
    VIEW,
    bounded,
    by_layer,
    groups,
    highest,
    joined,
    with_subject,
)
from integrated_reliability.figures.style import FAINT, INK
from integrated_reliability.tables.time_course import read_spans

_SCORES = {"r_xy": "Raw score", "brain_corrected": "Brain-corrected score"}
_CURVE = ["population", "layer"]
_MOST_BANDS, _PEAK_ROW = 5, 0.14
Curves = list[tuple[str, pd.DataFrame, marks.Look]]


def _where_credible(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop one curve's corrected scores outside its spans, where they divide noise by noise."""
    inside = np.zeros(len(rows), bool)
    for first, last in read_spans(rows["spans"].iloc[0]):
        # The spans are text, and may have fewer digits than the times.
        inside |= rows["time"].between(first - 1e-3, last + 1e-3).to_numpy()
    corrected = rows[bounded(["brain_corrected"])]
    return rows.assign(**corrected[inside].reindex(rows.index)).sort_values("time")


def _by_model(drawing: Drawing, rows: pd.DataFrame, window: pd.DataFrame) -> Curves:
    """Give each model's curve, for the layer that scores highest in the window."""
    window = window.merge(rows[LAYER].drop_duplicates())
    looks, curves = model_looks(drawing.models(window), "r_xy"), []
    for own in groups(window.sort_values("r_xy", ascending=False), ["population"]):
        name, layer = highest(own, "layer", "r_xy")[_CURVE].iloc[0]
        label, look = f"{shortened(name)}\n{shortened(layer)}", {"color": "0.8"}
        look = {"color": looks.get(name, look)["color"]}
        if name in drawing.baselines:
            label, look = f"{shortened(name)}\nbaseline", marks.baseline_look(drawing, name)
            drawing.legend[f"Baseline {shortened(name)}"] = marks.key(**look)
        curves.append((label, rows[(rows[_CURVE] == [name, layer]).all(axis=1)], look))
    return curves


def _by_depth(rows: pd.DataFrame) -> Curves:
    """Give one model's curves, from light for its first layer to dark for its last."""
    layers = groups(rows, ["layer"])
    shades = colormaps["plasma"](np.linspace(0.8, 0, len(layers)))
    return [
        (shortened(name), own, {"color": INK if name == JOINT else shade})
        for name, own, shade in zip(rows["layer"].unique(), layers, shades, strict=True)
    ]


def _time_axis(drawing: Drawing, axes: Axes, rows: pd.DataFrame, windows: list[str]) -> None:
    axes.set_xlim(rows["time"].min(), rows["time"].max())
    marks.label(axes, "Time (ms)", axes.get_ylabel())
    for first, last in (span for text in windows for span in read_spans(text.removesuffix(" ms"))):
        # As a bar above the time axis.
        bar: marks.Look = {"color": FAINT, "linewidth": 4, "solid_capstyle": "butt"}
        (drawing.legend[f"Window of the ranking ({windows[0]})"],) = axes.plot(
            [first, last], [0, 0], transform=axes.get_xaxis_transform(), **bar
        )


def _draw_scores(
    drawing: Drawing, curves: Curves, score: str, windows: list[str], axes: Axes
) -> None:
    rows = pd.concat(own for _, own, _ in curves)
    ceiling = (
        rows.assign(brain_corrected=1, r_xy=rows["brain_ceiling"]).groupby("time")[score].mean()
    )
    axes.set_ylim(marks.limits(np.append(rows[score], ceiling), rows[bounded([score])], top=0.1))
    marks.level(axes, 0)
    if ceiling.notna().any():
        (drawing.legend["Brain-only ceiling"],) = axes.plot(
            ceiling.index, ceiling, color="0.75", linewidth=2, zorder=1
        )
    for _, own, look in curves:
        # The dots show a bin that has no neighbour to be joined to.
        axes.plot(own["time"], own[score], marker=".", ms=1.5, **look)
        if len(curves) <= _MOST_BANDS:
            marks.band(axes, own["time"], own, score, look["color"])
    axes.set_ylabel(_SCORES[score])
    _time_axis(drawing, axes, rows, windows)


def _draw_peaks(drawing: Drawing, curves: Curves, windows: list[str], axes: Axes) -> None:
    times = curves[0][1]["time"]
    labels = [label.split("\n")[0] if len(curves) > _MOST_BANDS else label for label, *_ in curves]
    marks.listing_axes(axes, labels, (times.min(), times.max()))
    half_bin = times.diff().min() / 2
    for place, (_, own, look) in enumerate(curves):
        spans, colour = read_spans(own["spans"].iloc[0]), look["color"]
        bars = [(first - half_bin, last - first + 2 * half_bin) for first, last in spans]
        axes.broken_barh(bars, (place - 0.3, 0.6), color=colour, alpha=0.3, linewidth=0)
        marks.estimates(axes, [place], own.head(1), "peak_time", upright=False, color=colour)
        if not spans:
            axes.text(times.mean(), place, "never above zero", ha="center", va="center", c=FAINT)
    drawing.legend["Peak of the raw score"] = marks.key(color=INK, marker="o", linewidth=1)
    drawing.legend["Credibly above zero"] = marks.key(color=INK, alpha=0.3, linewidth=6)
    _time_axis(drawing, axes, curves[0][1], windows)


def plot_time_course(
    time_course: pd.DataFrame, figure: Target = None, *, pooled: pd.DataFrame, **options: Any
) -> Plot:
    """Plot the primary comparison's scores over time from `pooled`, and their peaks and spans."""
    drawing = Drawing(figure, options)
    timing = [*LAYER, *bounded(["peak_time"]), "spans"]
    peaks = drawing.read(time_course, "time_course", timing)[timing]
    table = drawing.read(pooled, "pooled", [*LAYER, "ranks", *bounded(_SCORES), "brain_ceiling"])
    table = primary(by_layer(table)).merge(peaks)
    window, bins = table[table["time"].isna()], table[table["time"].notna()]
    numbers = joined(map(_where_credible, groups(bins, LAYER)), bins)
    keys, windows = with_subject(numbers, ["region"]), list(window["window"].unique())
    sets = [
        (
            ", ".join(filter(None, ["best layers", case_name(rows.iloc[0], keys)])),
            _by_model(drawing, rows, window if len(window) else rows),
        )
        for rows in groups(numbers, keys)
        if rows["population"].nunique() > 1
    ]
    sets += [
        (case_name(rows.iloc[0], [*CASE, *keys]), _by_depth(rows))
        for rows in groups(drawing.models(numbers), [*keys, "population"])
        if rows["layer"].nunique() > 1 or not sets
    ]
    sets = drawing.first(sets, "time courses")
    scores, lines = [name for name in _SCORES if numbers[name].notna().any()], []
    for name, curves in sets:
        rows = pd.concat(own for _, own, _ in curves)
        title = [name, view_name(*rows[VIEW].iloc[0])]
        line = [
            Panel(title * (score == "r_xy"), partial(_draw_scores, drawing, curves, score, windows))
            if rows[score].notna().any()
            else None
            for score in scores
        ]
        lines.append([*line, Panel(["Peaks"], partial(_draw_peaks, drawing, curves, windows))])
    heights = [max(2.1, AROUND + _PEAK_ROW * len(curves)) for _, curves in sets]
    shown = joined((own for _, curves in sets for _, own, _ in curves), numbers).drop_duplicates()
    words = [
        "Scores in each time bin, with 95% intervals that hold for one bin at a time. Where models "
        "share a panel, each has its layer with the highest raw score in the ranking's window.",
        when(len(scores) > 1, "The corrected score is drawn where the raw one is above zero."),
        "On the right, a point is the peak with its 95% interval, and the bar spans the bins that "
        "are credibly above zero, allowing for all bins and layers of that model. The start of a "
        "bar is no latency: the signal may begin earlier.",
    ]
    size = ((len(scores) + 1.3) * PANEL[0], heights)
    return drawing.compose(shown, lines, size, words, "There is no time course: it takes two bins.")
