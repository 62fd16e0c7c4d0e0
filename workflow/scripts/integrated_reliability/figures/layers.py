"""Raw, brain-corrected and fully corrected scores, layer by layer."""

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
from integrated_reliability.figures.selection import CASE, VIEW, by_layer, first_cases, require
from integrated_reliability.figures.style import BLUE, INK, ORANGE, resolve_style

_SCORES = {
    "r_xy": ("Raw", INK, "o"),
    "brain_corrected": ("Brain-corrected", ORANGE, "D"),
    "corrected": ("Fully corrected", BLUE, "s"),
}
_BOUNDED = [name + end for name in _SCORES for end in ("", "_low", "_high")]
_COLUMNS = ["subject", *CASE, "layer", *VIEW, *_BOUNDED, "control", "verdict", "synthetic"]
_OFFSET = 0.2


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    places = np.arange(len(rows))
    axes.set_ylim(marks.limits(rows[list(_SCORES)], rows[_BOUNDED], top=1.12))
    for level in (0, 1):
        axes.axhline(level, color="0.85", linewidth=0.6, zorder=0)
    size = 4 if len(rows) < 8 else 2.8
    for step, (name, (words, colour, marker)) in enumerate(_SCORES.items(), start=-1):
        if rows[name].notna().any():
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": size}
            legend[words] = marks.estimates(axes, places + step * _OFFSET, rows, name, **look)
    if rows["control"].notna().any():
        look = marks.RIGHT_TICK | {"marker": "_", "markersize": 2.6 * size, "zorder": 1.5}
        (legend[marks.RIGHT_MODEL],) = axes.plot(places + _OFFSET, rows["control"], **look)
    marks.name_layers(axes, list(rows["layer"]))
    marks.label(axes, y="Score")
    undefined = rows["corrected"].isna().sum()
    remark(axes, f"Fully corrected: {undefined} undefined" if undefined else "")


def plot_layers(pooled: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each layer's three scores, pooled over dimensions and subjects.

    Args:
        pooled: the pooled table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(pooled, "pooled", [*_COLUMNS, "ranks"])
    numbers = by_layer(pooled)[_COLUMNS]
    keys = with_subject(numbers, CASE)
    numbers, note = first_cases(numbers, keys, style.rows)
    with grid(figure, numbers, keys, style, note=note, panel=marks.layer_panel(numbers)) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
    above = int((numbers["corrected"] > 1).sum())
    text = caption(
        numbers,
        "Each layer's similarity: raw (r_xy), divided by the brain-only ceiling, and divided by "
        "the integrated reliability. Correlations are pooled over dimensions and subjects before "
        "dividing. Bars are 95% intervals, with an arrow where one leaves the panel.",
        about_control(numbers["control"]),
        "It is to be compared with the fully corrected score, which flatters an unstable model."
        if numbers["control"].notna().any()
        else "",
        f"Fully corrected scores: {len(numbers):,} in all, {numbers['corrected'].isna().sum():,} "
        f"undefined, {above:,} above 1, {(numbers['verdict'] == 'mismatch').sum():,} called a "
        "mismatch.",
        note,
    )
    return Plot(drawn.figure, numbers, text, style)
