"""Each layer's scores: raw, corrected, and with unlimited training images."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import (
    Plot,
    Target,
    about_control,
    caption,
    grid,
    remark,
    with_subject,
)
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    bounded,
    by_layer,
    leading_cases,
    require,
    where_tested,
)
from integrated_reliability.figures.style import GREEN, resolve_style

_BOUNDED = bounded(marks.SCORES)
_COLUMNS = ["subject", *CASE, "layer", *VIEW, *_BOUNDED, "control", "verdict", "synthetic"]
_WIDTH = 0.64
# Beyond this, markers would touch, and lines take their place.
_MOST_LAYERS_APART = 8


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    places, apart = np.arange(len(rows)), len(rows) <= _MOST_LAYERS_APART
    names = [name for name in marks.SCORES if rows[name].notna().any()]
    axes.set_ylim(marks.limits(rows[list(marks.SCORES)], rows[_BOUNDED], top=1.12))
    for level in (0, 1):
        axes.axhline(level, color="0.85", linewidth=0.6, zorder=0)
    size = 4 if len(rows) < 5 else 3
    # A single network's control is on the scale of the brain-corrected score.
    controlled = "corrected" if "corrected" in names else "brain_corrected"
    offsets = _WIDTH * ((np.arange(len(names)) + 0.5) / max(len(names), 1) - 0.5)
    beside = dict(zip(names, offsets, strict=True))
    for name in names:
        words, look = marks.SCORES[name]
        if apart:
            legend[words] = marks.estimates(
                axes, places + beside[name], rows, name, markersize=size, **look
            )
        else:
            marks.band(axes, places, rows, name, look["color"])
            line: dict[str, Any] = {"markevery": len(rows) // 5, "markersize": 3, "linewidth": 1}
            legend.setdefault(words, axes.plot(places, rows[name], **look, **line)[0])
    if rows["control"].notna().any():
        tick = marks.RIGHT_TICK | {"marker": "_", "markersize": 2.4 * size, "zorder": 1.5}
        at = places + (beside.get(controlled, 0) if apart else 0)
        look = tick if apart else marks.RIGHT_LINE
        (legend[marks.RIGHT_MODEL],) = axes.plot(at, rows["control"], **look)
        if apart:
            # A dotted stalk ties it to its own score, and not to the asymptote beside it.
            axes.vlines(at, rows[controlled], rows["control"], GREEN, ":", lw=0.7, zorder=1)
    marks.name_layers(axes, list(rows["layer"]))
    marks.label(axes, y="Score")
    undefined = rows[controlled].isna().sum()
    remark(axes, f"{marks.SCORES[controlled][0]}: {undefined} undefined" if undefined else "")


def plot_layers(
    pooled: pd.DataFrame, figure: Target = None, *, margin: float | None = None, **options: Any
) -> Plot:
    """Plot each layer's scores and asymptotes, pooled over dimensions and subjects.

    Args:
        pooled: the pooled table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        margin: that of the verdicts, to draw as a line.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    pooled = require(pooled, "pooled", [*_COLUMNS, "ranks"], bounded(marks.ASYMPTOTES))
    numbers = where_tested(by_layer(pooled)[_COLUMNS], "control", "verdict")
    keys = with_subject(numbers, CASE)
    numbers, note = leading_cases(numbers, keys, style.rows, "r_xy")
    with grid(figure, numbers, keys, style, note=note, panel=marks.layer_panel(numbers)) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
            if rows["control"].notna().any():
                marks.draw_margin(axes, margin, drawn.legend)
        drawn.order_legend(words for words, _ in marks.SCORES.values())
    text = caption(
        numbers,
        "Each layer's similarity: raw (r_xy), corrected for the brain's noise, and fully "
        "corrected, for the variation between seeds too. Correlations are pooled over dimensions "
        "and subjects before dividing.",
        "An asymptote is the score that unlimited training images would give. Verdicts rest on it."
        if numbers["brain_asymptote"].notna().any()
        else "",
        "Bars and bands are 95% intervals; an arrow marks a bar that leaves the panel.",
        about_control(numbers, "control"),
        "Compare the control with the fully corrected score (for a single network, the "
        "brain-corrected one), and not with an asymptote: a right model's is 1."
        if numbers["control"].notna().any()
        else "",
        note,
    )
    return Plot(drawn.figure, numbers, text, style)
