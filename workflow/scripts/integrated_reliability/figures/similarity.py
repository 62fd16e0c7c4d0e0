"""The main figure: similarity against integrated reliability."""

from typing import Any

import pandas as pd
import seaborn as sns

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, about_control, caption, counted, grid
from integrated_reliability.figures.scatter import NEEDED, draw_scatter, scatter_numbers, total
from integrated_reliability.figures.selection import CASE, first_cases, require
from integrated_reliability.figures.style import BLUE, GREY, RED, resolve_style

_VERDICT_COLOURS = {"mismatch": RED, "reliability_limited": BLUE, "undetermined": GREY}


def plot_similarity(reliability: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each dimension's r_xy against its ceiling, for all layers and subjects together.

    Args:
        reliability: the table from `analyse`, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(reliability, "reliability", NEEDED)
    table, note = first_cases(reliability, CASE, style.rows)
    numbers = scatter_numbers(table, style.points)
    hue = style.colour_by
    levels = list(table[hue].unique())
    if hue == "verdict":
        palette = {name: colour for name, colour in _VERDICT_COLOURS.items() if name in levels}
    else:
        palette = dict(zip(levels, sns.color_palette("flare", len(levels)), strict=True))
    with grid(figure, numbers, CASE, style, note=note) as drawn:
        for name, colour in palette.items():
            words = name.replace("_", " ").capitalize() if hue == "verdict" else f"Layer {name}"
            drawn.legend[words] = marks.key(marker="o", linestyle="", color=colour)
        for axes, rows in drawn.panels:
            draw_scatter(axes, rows, drawn.legend, hue=hue, palette=palette)
    return Plot(drawn.figure, numbers, _caption(table, numbers, note), style)


def _caption(table: pd.DataFrame, numbers: pd.DataFrame, note: str) -> str:
    verdicts = table["verdict"].value_counts()
    shares = ", ".join(
        f"{verdicts.get(name, 0):,} {name.replace('_', ' ')}" for name in _VERDICT_COLOURS
    )
    undefined = total(numbers, "undefined")
    return caption(
        numbers,
        "Similarity against its ceiling. A point is one dimension of one layer and subject, on "
        "held-out images, for single seeds and single trials or subjects. The solid line is the "
        "mean in bins of 0.1.",
        about_control(numbers["right_model"]),
        "Where r_xx is unknown, the ceiling is the conventional one, which counts the brain's "
        "noise alone."
        if (numbers["ceiling_kind"] == "brain_ceiling").any()
        else "",
        f"Verdicts of {counted(len(table), 'dimension')}: {shares}.",
        f"Undefined, and so not drawn: {undefined:,}." if undefined else "",
        note,
    )
