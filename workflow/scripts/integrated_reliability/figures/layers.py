"""Scores by layer: all of one model's in a panel, or one of every model's."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import JOINT
from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import tested_if_any
from integrated_reliability.figures.frame import PANEL, Drawing, Plot, Target
from integrated_reliability.figures.names import shortened, when
from integrated_reliability.figures.selection import (
    CASE,
    LAYER,
    VIEW,
    bounded,
    by_layer,
    conventional_score,
    groups,
    joined,
    with_one_asymptote,
    with_subject,
)
from integrated_reliability.figures.style import GREEN, MODEL_LOOKS

_COLUMNS = [*LAYER, "ranks", *bounded(["r_xy", "brain_corrected", "corrected"]), "control"]
_PLACE = ["subject", "region", *VIEW]
_EMPTY = "No layer has a score: all are undefined."
_ABOUT_JOINT = "`joint` is one fit to all layers together, so it has no depth."
# Beyond these, markers would touch and bands would hide each other.
_MOST_LAYERS_APART, _MOST_BANDS = 8, 5
_JOINT_DEPTH = 1.25


def _curve(axes: Axes, places: np.ndarray, rows: pd.DataFrame, name: str, **look: Any) -> Any:
    """Join the layers that have a depth with a line. `joint`, or a lone layer, stands apart."""
    has_band = look.pop("band", True)
    deep = (rows["layer"] != JOINT).to_numpy() & (len(rows) > 1)
    if not deep.all():
        line = marks.estimates(axes, places[~deep], rows[~deep], name, **look)
    if deep.any():
        (line,) = axes.plot(places[deep], rows[name][deep], markevery=-(-len(rows) // 8), **look)
        if has_band:
            marks.band(axes, places[deep], rows[deep], name, look["color"])
    return line


def _draw_layers(drawing: Drawing, rows: pd.DataFrame, axes: Axes, others: pd.DataFrame) -> None:
    rows, others = with_one_asymptote(rows), others.merge(rows[_PLACE].head(1))
    places, score = np.arange(len(rows)), conventional_score(rows)
    names = [name for name in marks.SCORES if rows[name].notna().any()]
    shown = np.append(rows[names], others[score])
    axes.set_ylim(marks.limits(shown, rows[bounded(names)], top=0.1 if score == "r_xy" else 1.08))
    marks.level(axes, 0)
    # A single network's control is on the scale of the brain-corrected score.
    controlled = "corrected" if "corrected" in names else score
    tick: marks.Look = marks.RIGHT_TICK | {"marker": "_", "markersize": 8, "zorder": 1.5}
    if len(rows) <= _MOST_LAYERS_APART:
        places = marks.side_by_side(drawing, axes, rows, {name: name for name in names})[controlled]
        # A dotted stalk ties the control to its own score, and not to the asymptote beside it.
        axes.vlines(places, rows[controlled], rows["control"], GREEN, ":", lw=0.7, zorder=1)
    else:
        tick["markersize"] = 3
        for name in names:
            words, look = marks.SCORES[name]
            drawing.legend[words] = _curve(axes, places, rows, name, ms=3, lw=1, **look)
        marks.extrapolation(drawing, axes, places, rows)
    if rows["control"].notna().any():
        (drawing.legend[marks.RIGHT_MODEL],) = axes.plot(places, rows["control"], **tick)
        marks.margin(drawing, axes)
    marks.references(drawing, axes, others, score)
    marks.name_layers(axes, list(rows["layer"]))
    marks.label(axes, y="Score")
    marks.remark(axes, marks.undefined(rows[controlled]))


def plot_layers(pooled: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each layer's scores and asymptote, pooled over dimensions and subjects."""
    drawing = Drawing(figure, options)
    table = drawing.read(pooled, "pooled", [*_COLUMNS, "verdict"], marks.ASYMPTOTES)
    table = by_layer(drawing.at_one_time(table, "r_xy"))
    # The control is on the scale of the corrected scores.
    table = table.assign(control=table["control"].where(table["brain_corrected"].notna()))
    keys = with_subject(table, CASE)
    models = drawing.models(table)
    numbers = drawing.leading(models, keys, "r_xy", "r_xy")
    others = table.drop(models.index).merge(numbers[_PLACE].drop_duplicates())
    words = [
        "Each layer's raw score (r_xy), pooled over dimensions and subjects.",
        when(
            numbers["brain_corrected"].notna(),
            "The brain-corrected score allows for the brain's noise.",
        ),
        when(
            numbers["corrected"].notna(),
            "The fully corrected score also allows for the variation between seeds.",
        ),
        marks.about_asymptotes(numbers),
        "Bars and bands are 95% intervals.",
        marks.about_control(numbers, "control"),
        when(
            numbers["control"].notna(),
            "Compare the control with the most corrected score, not with the asymptote: a right "
            "model's is 1.",
        ),
        when(numbers["layer"] == JOINT, _ABOUT_JOINT),
    ]
    drawing.legend |= marks.SCORE_LEGEND
    draw = partial(_draw_layers, others=others)
    plot = drawing.grid(numbers, keys, draw, words, _EMPTY, marks.layer_panel(numbers))
    return replace(plot, numbers=pd.concat([numbers, others], ignore_index=True))


def _with_depth(rows: pd.DataFrame, baselines: list[str]) -> pd.DataFrame:
    """Add each layer's `depth` from 0 to 1, and the `score` that all models can be given."""
    name = conventional_score(rows)
    deep = rows[(rows["layer"] != JOINT) & ~rows["population"].isin(baselines)]
    layers = deep.groupby("population", sort=False)["layer"]
    depth = (layers.cumcount() / (layers.transform("size") - 1)).fillna(1)
    scores = dict(zip(bounded(["score"]), (rows[each] for each in bounded([name])), strict=True))
    return rows.assign(depth=depth, score_kind=name, **scores)


def model_looks(numbers: pd.DataFrame, score: str) -> dict[str, marks.Look]:
    """Give a colour to the models that score highest in the first basis, best first."""
    first = numbers.merge(numbers[VIEW].head(1))
    best = first.groupby(CASE)[score].max().groupby("population").mean()
    order = best.reindex(numbers["population"].unique()).sort_values(ascending=False, kind="stable")
    return dict(zip(order.index, MODEL_LOOKS, strict=False))


def _draw_curves(
    drawing: Drawing, rows: pd.DataFrame, axes: Axes, looks: dict[str, marks.Look]
) -> None:
    score = rows["score_kind"].iloc[0]
    models = groups(rows[~rows["population"].isin(drawing.baselines)], ["population"])
    axes.set_ylim(marks.limits(rows["score"], rows[bounded(["score"])], top=0.1))
    faint = {"color": "0.8", "linewidth": 0.6, "zorder": 1, "marker": ".", "markersize": 1}
    for layers in models:
        look = looks.get(layers["population"].iloc[0], faint)
        places = layers["depth"].fillna(_JOINT_DEPTH).to_numpy()
        line = _curve(axes, places, layers, "score", band=len(models) <= _MOST_BANDS, **look)
        if look is faint:
            drawing.legend["Other models"] = line
    marks.references(drawing, axes, rows, score)
    ticks = {0: "first", 0.5: "middle", 1: "last"}
    ticks |= {_JOINT_DEPTH: JOINT} if (rows["layer"] == JOINT).any() else {}
    axes.set_xticks(list(ticks), ticks.values())
    axes.set_xlim(-0.06, max(ticks) + 0.06)
    marks.label(axes, "Layer", f"{marks.SCORES[score][0]} score")
    marks.remark(axes, marks.undefined(rows["score"]))


def plot_curves(pooled: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Overlay the models' brain-corrected scores, from each one's first layer to its last."""
    drawing = Drawing(figure, options)
    table = drawing.read(pooled, "pooled", [*LAYER, "ranks", *bounded(["r_xy", "brain_corrected"])])
    table = by_layer(tested_if_any(drawing.at_one_time(table, "r_xy")))
    keys = with_subject(table, ["region"])
    table = drawing.leading(table, keys, "r_xy")
    panels = (_with_depth(rows, drawing.baselines) for rows in groups(table, keys + VIEW))
    numbers = joined(panels, _with_depth(table, []))
    models = numbers[~numbers["population"].isin(drawing.baselines)]
    looks, count = model_looks(models, "score"), models["population"].nunique()
    drawing.legend |= {f"Model {shortened(name)}": marks.key(**looks[name]) for name in looks}
    words = [
        "Each model's score by layer. Its layers are spread evenly from first to last, in the "
        "order in which they were listed. The score is brain-corrected, which single networks have "
        "too, or raw where the brain's noise is unknown.",
        when(count <= _MOST_BANDS, "Bands are 95% intervals."),
        when(count > len(looks), f"Of {count} models, the {len(looks)} highest have a colour."),
        when(numbers["layer"] == JOINT, _ABOUT_JOINT),
    ]
    draw, size = partial(_draw_curves, looks=looks), (1.25 * PANEL[0], PANEL[1])
    return drawing.grid(numbers, keys, draw, words, _EMPTY, size)
