"""Where the distance from r_xy to 1 goes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, caption, grid, remark, with_subject
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    bounded,
    by_layer,
    leading_cases,
    require,
    tested_if_any,
    where_tested,
)
from integrated_reliability.figures.style import GREEN, INK, RED, SKY, resolve_style

# From the bottom of a bar to its top.
_PARTS = {
    "r_xy": ("Similarity", "0.4"),
    "mismatch": ("Mismatch", RED),
    "not_split": ("Not split", "0.88"),
    "fitting_error": ("Fitting error", SKY),
    "seed_variation": ("Seed variation", "#e3bcde"),
    "brain_noise": ("Brain noise", "#f5dba6"),
}
_GAP_PARTS = ["brain_noise", "seed_variation", "fitting_error", "mismatch"]
_COLUMNS = [
    *("subject", *CASE, "layer", *VIEW, "r_xy", "gap"),
    *bounded(_GAP_PARTS),
]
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


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    look: dict[str, Any]
    places = np.arange(len(rows))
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
    undefined = rows["r_xy"].isna().sum()
    remark(axes, f"{undefined} undefined" if undefined else "")


def plot_gap(gap: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Stack each layer's similarity and the parts of its gap, which together make 1.

    Args:
        gap: the gap table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(gap, "gap", [*_COLUMNS, "ranks", "synthetic"])
    table = where_tested(by_layer(tested_if_any(gap)), *bounded(["fitting_error", "mismatch"]))
    keys = with_subject(table, CASE)
    table, note = leading_cases(table, keys, style.rows, "r_xy")
    parts = table[_GAP_PARTS]
    numbers = table[_COLUMNS].assign(
        not_split=(table["gap"] - parts.sum(axis=1)).where(parts["mismatch"].isna()),
        right_model=table["r_xy"] + table["mismatch"],
        synthetic=table["synthetic"],
    )
    with grid(figure, numbers, keys, style, note=note, panel=marks.layer_panel(numbers)) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
    ranges = [
        f"{_PARTS[name][0].lower()} "
        + " to ".join(dict.fromkeys(f"{end:z.2f}" for end in (values.min(), values.max())))
        for name, values in parts.items()
        if values.notna().any()
    ]
    text = caption(
        numbers,
        "The distance from r_xy to 1, split at the brain-only ceiling, the integrated reliability "
        "and a right model's r_xy.",
        f"Over these bars: {', '.join(ranges)}." if ranges else "",
        "Brain noise and seed variation are measured. The border between fitting error and "
        "mismatch rests on the control; its bar is the 95% interval of the mismatch. A negative "
        "mismatch means that the model beat the control; the bar then steps aside to show it."
        if parts["mismatch"].notna().any()
        else "",
        "A single network's seed variation is unknown, and counts as mismatch."
        if (parts["seed_variation"].isna() & parts["mismatch"].notna()).any()
        else "",
        "What is not split lacks a control or a reliability."
        if numbers["not_split"].notna().any()
        else "",
        note,
    )
    return Plot(drawn.figure, numbers, text, style)
