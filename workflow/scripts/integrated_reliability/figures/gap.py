"""Where the distance from r_xy to 1 goes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import tested_if_any
from integrated_reliability.figures.frame import Drawing, Plot, Target
from integrated_reliability.figures.names import when
from integrated_reliability.figures.selection import CASE, LAYER, bounded, by_layer, with_subject
from integrated_reliability.figures.style import GREEN, INK, RED, SKY
from integrated_reliability.tables.pooled import GAP_PARTS

# From the bottom of a bar to its top.
_PARTS = {
    "r_xy": ("Raw score", "0.4"),
    "mismatch": ("Mismatch", RED),
    "not_split": ("Not split", "0.88"),
    "fitting_error": ("Fitting error", SKY),
    "seed_variation": ("Seed variation", "#e3bcde"),
    "brain_noise": ("Brain noise", "#f5dba6"),
}
_WIDTH, _MOST_BARS_APART = 0.72, 16
_BACKWARDS: dict[str, Any] = {"facecolor": "white", "hatch": "//////", "linewidth": 0.6}


def _rectangles(heights: np.ndarray) -> np.ndarray:
    """Stack (bars, parts) heights into corners, as (bars, parts, 4, 2).

    A negative part runs back down, so a bar moves one lane to the right wherever it turns.
    """
    signs = pd.DataFrame(np.sign(heights)).replace(0, np.nan).ffill(axis=1).bfill(axis=1)
    lanes = (signs.diff(axis=1).abs() > 0).cumsum(axis=1).to_numpy()
    whole = _WIDTH if len(heights) <= _MOST_BARS_APART else 1
    width = whole / (lanes[:, -1:] + 1)
    left, top = np.arange(len(heights))[:, None] - whole / 2 + lanes * width, heights.cumsum(axis=1)
    right, bottom = left + width, top - heights
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return np.array(corners).transpose(2, 3, 0, 1)


def _draw(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    look: marks.Look
    places, legend = np.arange(len(rows)), drawing.legend
    heights = rows[list(_PARTS)].astype(float).where(rows["r_xy"].notna()).fillna(0).to_numpy()
    corners = _rectangles(heights)
    axes.set_ylim(marks.limits(corners[..., 1]))
    for part, (words, colour) in enumerate(_PARTS.values()):
        for chosen, look in (
            (heights[:, part] > 0, {"facecolor": colour, "linewidth": 0, "antialiased": False}),
            (heights[:, part] < 0, _BACKWARDS | {"edgecolor": colour}),
        ):
            if chosen.any():
                bars = PolyCollection(list(corners[chosen, part]), **look)
                axes.add_collection(bars, autolim=False)
                legend[words] = Patch(facecolor=colour)
    if (heights < 0).any():
        legend["Negative part"] = Patch(edgecolor=INK, **_BACKWARDS)
    if rows["right_model"].notna().any():
        ends = {
            f"right_model{end}": rows["r_xy"] + rows[f"mismatch{end}"] for end in ("_low", "_high")
        }
        marks.estimates(axes, places, rows.assign(**ends), "right_model", color=INK, marker="")
        look = {"color": GREEN, "marker": "o", "linestyle": "", "markersize": 5.5, "mec": "white"}
        legend[marks.RIGHT_MODEL] = marks.key(**look)
        if len(rows) > _MOST_BARS_APART:
            look |= {"markersize": 2, "mew": 0}
        axes.plot(places, rows["right_model"], **look)
    marks.name_layers(axes, list(rows["layer"]))
    marks.label(axes, y="Correlation")
    marks.remark(axes, marks.undefined(rows["r_xy"]))


def plot_gap(gap: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Stack each layer's raw score and the parts of its gap, which together make 1."""
    drawing = Drawing(figure, options)
    table = drawing.read(gap, "gap", [*LAYER, "ranks", "r_xy", "gap", *bounded(GAP_PARTS)])
    table = drawing.models(by_layer(tested_if_any(drawing.at_one_time(table, "r_xy"))))
    keys = with_subject(table, CASE)
    table = drawing.leading(table, keys, "brain_noise", "r_xy")
    parts = table[list(GAP_PARTS)]
    numbers = table.assign(
        not_split=(table["gap"] - parts.sum(axis=1)).where(parts["mismatch"].isna()),
        right_model=table["r_xy"] + table["mismatch"],
    )
    words = [
        "The distance from the raw score to 1, split at the brain-only ceiling, the integrated "
        "reliability and a right model's raw score.",
        when(
            parts["mismatch"].notna(),
            "Brain noise and seed variation are measured. The border between fitting error and "
            "mismatch rests on the control; its bar is the mismatch's 95% interval. A negative "
            "mismatch means that the model beat the control; the bar then steps aside to show it.",
        ),
        when(
            parts["seed_variation"].isna() & parts["mismatch"].notna(),
            "A single network's seed variation is unknown, and counts as mismatch.",
        ),
        when(numbers["not_split"].notna(), "What is not split lacks a control."),
    ]
    empty = "The gap cannot be split: the brain's noise is unknown."
    return drawing.grid(numbers, keys, _draw, words, empty, marks.layer_panel(numbers))
