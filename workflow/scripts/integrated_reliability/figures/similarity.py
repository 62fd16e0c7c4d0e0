"""The main figure: similarity against integrated reliability."""

from typing import Any

import pandas as pd
import seaborn as sns

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import (
    Plot,
    Target,
    about_control,
    caption,
    grid,
    shortened,
)
from integrated_reliability.figures.scatter import NEEDED, draw_scatter, scatter_numbers, total
from integrated_reliability.figures.selection import CASE, DECODING, leading_cases, require
from integrated_reliability.figures.style import GREY, VERDICT_COLOURS, resolve_style

_MOST_NAMED_LAYERS = 12


def plot_similarity(reliability: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each dimension's r_xy against its ceiling, beside what a right model would score.

    Args:
        reliability: the table from `analyse`, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(reliability, "reliability", NEEDED)
    table, note = leading_cases(reliability, CASE, style.rows, "r_xy")
    hue = style.colour_by
    numbers = scatter_numbers(table, style.points, every_layer=hue == "layer")
    palette: dict[str, Any]
    if hue == "verdict":
        palette = {v: colour for v, colour in VERDICT_COLOURS.items() if (numbers[hue] == v).any()}
        named = {name.replace("_", " ").capitalize(): colour for name, colour in palette.items()}
    else:
        layers = list(table["layer"].unique())
        palette = dict(zip(layers, sns.color_palette("flare", len(layers)), strict=True))
        step = max(1, -(-len(layers) // _MOST_NAMED_LAYERS))
        named = {f"Layer {shortened(name)}": palette[name] for name in layers[::step]}
    with grid(figure, numbers, CASE, style, note=note) as drawn:
        for words, colour in named.items():
            drawn.legend[words] = marks.key(marker="o", linestyle="", color=colour)
        for axes, rows in drawn.panels:
            plain = hue == "verdict" and rows["basis"].iloc[0] == DECODING
            colouring = {"color": GREY} if plain else {"hue": hue, "palette": palette}
            draw_scatter(axes, rows, drawn.legend, **colouring)
    return Plot(drawn.figure, numbers, _caption(numbers, note), style)


def _caption(numbers: pd.DataFrame, note: str) -> str:
    undefined = total(numbers, "undefined")
    return caption(
        numbers,
        "Similarity against its ceiling. A point is one dimension of one layer and subject, for "
        "single seeds and single trials or subjects. The solid line is the mean in bins of 0.1. "
        "Layers differ in fitting error, so where there is any, the lines are those of the layer "
        "with the highest similarity.",
        about_control(numbers, "right_model"),
        "Where r_xx is unknown, the ceiling is the conventional one, which counts the brain's "
        "noise alone."
        if (numbers["ceiling_kind"] == "brain_ceiling").any()
        else "",
        f"Undefined, and so not drawn: {undefined:,}." if undefined else "",
        note,
    )
