"""The paper's main figure: each dimension's similarity against its ceiling."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS
from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import traits
from integrated_reliability.figures.frame import Drawing, Plot, Target
from integrated_reliability.figures.names import VERDICT_PHRASES, counted, layer_name, spoken, when
from integrated_reliability.figures.selection import (
    CASE,
    LAYER,
    VIEW,
    groups,
    joined,
    with_like_controls,
)
from integrated_reliability.figures.style import FAINT, INK, VERDICT_COLOURS

_OWN = ["subject", "layer", "dimension", "verdict"]
NEEDED = [
    *(*LAYER, "dimension", "verdict", "reason", "r_xx", "r_yy", "r_xy", "corrected"),
    *("integrated_reliability", "brain_ceiling", "control", "synthetic"),
]
_COLUMNS = [
    *(*CASE, *VIEW, "mark", *_OWN, "ceiling_kind", "ceiling", "r_xy", "right_model"),
    *("count", "reason", "time", "synthetic"),
]
_AXES = {
    "integrated_reliability": r"Integrated reliability $\sqrt{r_{xx}r_{yy}}$",
    "brain_ceiling": r"Brain-only ceiling $\sqrt{r_{yy}}$",
}
_BIN_WIDTH, _MOST_VECTOR_POINTS, _MOST_NAMED_LAYERS = 0.1, 1000, 12


def dimensions_to_draw(drawing: Drawing, reliability: pd.DataFrame) -> pd.DataFrame:
    """Keep the leading models' rows, in the bases where they have a ceiling."""
    table = drawing.models(drawing.read(reliability, "reliability", NEEDED))
    return drawing.leading(drawing.at_one_time(table, "r_xy"), CASE, "brain_ceiling", "r_xy")


def _panel_numbers(rows: pd.DataFrame, points: int, every_layer: bool) -> pd.DataFrame:
    kind = "integrated_reliability" if rows["r_xx"].notna().any() else "brain_ceiling"
    rows = rows.assign(ceiling=rows[kind], right_model=rows["control"] * rows[kind])
    averaged = with_like_controls(rows)
    rows = rows if every_layer else averaged
    layers = averaged["layer"].unique()
    defined = rows["ceiling"].notna() & rows["r_xy"].notna()
    values = rows.loc[defined, ["ceiling", "r_xy", "right_model"]]
    own = values[values.index.isin(averaged.index)]
    bins = own.groupby(own["ceiling"].clip(upper=1 - 1e-6) // _BIN_WIDTH)
    # Shuffled too, so that no layer or subject is always on top.
    sample = values.sample(min(points, len(values)), random_state=0)
    reasons = rows.loc[~defined, "reason"].value_counts(sort=False)
    parts = [
        sample.join(rows[_OWN]).assign(mark="dimension", count=len(values) / max(len(sample), 1)),
        bins.mean().assign(
            mark="mean", count=bins.size(), layer=layers[0] if len(layers) == 1 else ALL_LAYERS
        ),
        reasons[reasons > 0].reset_index().assign(mark="undefined"),
    ]
    shared = rows[[*CASE, *VIEW, "time"]].iloc[0]
    numbers = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return numbers.assign(**shared, ceiling_kind=kind, synthetic=bool(rows["synthetic"].any()))


def scatter_numbers(table: pd.DataFrame, points: int, *, every_layer: bool = False) -> pd.DataFrame:
    """List each panel's points, its means in bins of the ceiling, and what cannot be drawn.

    Where layers differ in their controls, the means are those of the best layer. So are the points,
    unless `every_layer` is set.
    """
    parts = (_panel_numbers(rows, points, every_layer) for rows in groups(table, CASE + VIEW))
    drawn = (part for part in parts if (part["mark"] == "dimension").any())
    return joined(drawn, table.head(0)).reindex(columns=_COLUMNS)


def total(numbers: pd.DataFrame, mark: str) -> int:
    """Count the dimensions that marks of one kind stand for."""
    return round(float(numbers.loc[numbers["mark"] == mark, "count"].sum()))


def draw_points(
    axes: Axes, rows: pd.DataFrame, colours: Any, x: str = "ceiling", y: str = "r_xy"
) -> None:
    """Draw dimensions, smaller and fainter the more there are."""
    crowding = float(np.clip(len(rows) / 150, 1, 16))
    look: marks.Look = {"s": 11 / crowding**0.5, "alpha": 0.85 / crowding**0.2, "linewidth": 0}
    axes.scatter(rows[x], rows[y], c=colours, rasterized=len(rows) > _MOST_VECTOR_POINTS, **look)


def draw_diagonal(drawing: Drawing, rows: pd.DataFrame, axes: Axes, kind: str) -> None:
    """Set up the axes around these points, with the line that no score can truly pass."""
    (drawing.legend["Ceiling"],) = axes.plot([0, 1], [0, 1], color=FAINT, lw=0.8, zorder=0.5)
    marks.level(axes, 0)
    axes.set(xlim=marks.limits(rows["ceiling"]), ylim=marks.limits(rows["r_xy"]))
    marks.label(axes, _AXES[kind], "Raw score $r_{xy}$")


def draw_scatter(drawing: Drawing, numbers: pd.DataFrame, axes: Axes, colours: Any) -> None:
    """Draw one panel of `scatter_numbers`, with one colour or one for each point."""
    points, means = (numbers[numbers["mark"] == mark] for mark in ("dimension", "mean"))
    kind, basis = numbers["ceiling_kind"].iloc[0], traits(numbers["basis"].iloc[0])
    draw_points(axes, points, colours)
    draw_diagonal(drawing, numbers, axes, kind)
    # Without a fit there is one point for a layer, and its control is the diagonal.
    lines = {"r_xy": ("Mean", {"color": INK}), "right_model": (marks.RIGHT_MODEL, marks.RIGHT_LINE)}
    for name, (words, look) in lines.items():
        if basis.fits and means[name].notna().any():
            (drawing.legend[words],) = axes.plot(
                means["ceiling"], means[name], marker="o", markersize=2, **look
            )
    defined, missing = total(numbers, "dimension"), total(numbers, "undefined")
    layer = next(iter(means["layer"]), ALL_LAYERS)
    which = when(points["layer"].nunique() > 1, "Lines: ") + layer_name(layer)
    marks.remark(
        axes,
        "Every layer" if layer == ALL_LAYERS else which,
        counted(defined + missing, "dimension" if basis.fits else "score"),
        when(missing, f"{missing:,} undefined"),
        when(len(points) < defined, f"{len(points):,} drawn at random"),
        when(not basis.tests_model, "no control or verdict"),
    )


def _draw(
    drawing: Drawing, rows: pd.DataFrame, axes: Axes, hue: str, palette: dict[str, Any]
) -> None:
    points = rows[rows["mark"] == "dimension"]
    draw_scatter(drawing, rows, axes, [palette[name] for name in points[hue]])


def plot_similarity(reliability: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each dimension's r_xy against its ceiling, beside what a right model would score."""
    drawing = Drawing(figure, options)
    table, hue = dimensions_to_draw(drawing, reliability), drawing.style.colour_by
    numbers = scatter_numbers(table, drawing.style.points, every_layer=hue == "layer")
    palette: dict[str, Any]
    if hue == "verdict":
        palette, shown = VERDICT_COLOURS, set(numbers[hue])
        named = {
            v: f"{spoken(v).capitalize()}: {VERDICT_PHRASES[v]}" for v in palette if v in shown
        }
    else:
        layers = list(table["layer"].unique())
        shades = colormaps["plasma"](np.linspace(0.85, 0, len(layers)))
        palette = dict(zip(layers, shades, strict=True))
        step = max(1, -(-len(layers) // _MOST_NAMED_LAYERS))
        named = {name: layer_name(name) for name in layers[::step]}
    for name, text in named.items():
        drawing.legend[text] = marks.key(marker="o", linestyle="", color=palette[name])
    words = [
        "The raw score against its ceiling. A point is one dimension of one layer and subject, for "
        "single seeds and single trials or subjects. The solid line is the mean in bins of 0.1. "
        "Layers differ in fitting error, so where there is any, the lines are those of the layer "
        "with the highest raw score.",
        marks.about_control(numbers, "right_model"),
        when(
            numbers["ceiling_kind"] == "brain_ceiling",
            "Where r_xx is unknown, the ceiling is the conventional one, which counts the brain's "
            "noise alone.",
        ),
    ]
    empty = "There is no ceiling: the brain's noise is unknown."
    return drawing.grid(numbers, CASE, partial(_draw, hue=hue, palette=palette), words, empty)
