"""The models' scores from their first layer to their last, overlaid."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import (
    PANEL,
    Plot,
    Target,
    caption,
    grid,
    remark,
    shortened,
    with_subject,
)
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    bounded,
    by_layer,
    groups,
    leading_cases,
    require,
    tested_if_any,
)
from integrated_reliability.figures.style import MODEL_COLOURS, resolve_style

_COLUMNS = ["subject", *CASE, "layer", *VIEW, *bounded(["r_xy", "brain_corrected"]), "synthetic"]
_MARKERS = "osD^v<>p"
_MOST_BANDS, _MOST_MARKED_LAYERS = 5, 15


def _panel_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """Add each layer's `depth` from 0 to 1, and the `score` that all models can be given."""
    name = "brain_corrected" if rows["brain_corrected"].notna().any() else "r_xy"
    layers = rows.groupby("population", sort=False)["layer"]
    depth = (layers.cumcount() / (layers.transform("size") - 1)).fillna(1)
    scores = dict(zip(bounded(["score"]), (rows[each] for each in bounded([name])), strict=True))
    return rows.assign(depth=depth, score_kind=name, **scores)


def _looks(numbers: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Give a colour to the models that score highest in the first basis, best first."""
    first = numbers.merge(numbers[VIEW].head(1))
    best = first.groupby(CASE)["score"].max().groupby("population").mean()
    order = best.reindex(numbers["population"].unique()).sort_values(ascending=False, kind="stable")
    return {
        str(name): {"color": colour, "marker": marker, "markersize": 3}
        for name, colour, marker in zip(order.index, MODEL_COLOURS, _MARKERS, strict=False)
    }


def _draw(
    axes: Axes, rows: pd.DataFrame, looks: dict[str, dict[str, Any]], legend: dict[str, Artist]
) -> None:
    models = groups(rows, ["population"])
    axes.set_ylim(marks.limits(rows["score"], rows[bounded(["score"])], top=0.1))
    for layers in models:
        look = looks.get(layers["population"].iloc[0])
        if look is None:
            faint: dict[str, Any] = {"color": "0.8", "linewidth": 0.6, "zorder": 1, "marker": "."}
            (legend["Other models"],) = axes.plot(layers["depth"], layers["score"], ms=1, **faint)
        elif len(layers) == 1:
            marks.estimates(axes, layers["depth"], layers, "score", **look)
        else:
            every = -(-len(layers) // _MOST_MARKED_LAYERS)
            axes.plot(layers["depth"], layers["score"], markevery=every, **look)
            if len(models) <= _MOST_BANDS:
                marks.band(axes, layers["depth"], layers, "score", look["color"])
    axes.set_xticks([0, 0.5, 1], ["first", "middle", "last"])
    axes.set_xlim(-0.06, 1.06)
    marks.label(axes, "Layer", f"{marks.SCORES[rows['score_kind'].iloc[0]][0]} score")
    undefined = rows["score"].isna().sum()
    remark(axes, f"{undefined:,} undefined" if undefined else "")


def plot_curves(pooled: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Overlay the models' brain-corrected scores, from each one's first layer to its last.

    Args:
        pooled: the pooled table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(pooled, "pooled", [*_COLUMNS, "ranks"])
    table = by_layer(tested_if_any(pooled))[_COLUMNS]
    keys = with_subject(table, ["region"])
    table, note = leading_cases(table, keys, style.rows)
    panels = [_panel_numbers(rows) for rows in groups(table, keys + VIEW)]
    numbers = pd.concat(panels or [_panel_numbers(table)], ignore_index=True)
    looks = _looks(numbers)
    # With room for a legend of long names.
    size = (1.25 * PANEL[0], PANEL[1] + 0.1 * len(looks) / np.ceil(max(len(panels), 1) / 3))
    with grid(figure, numbers, keys, style, note=note, panel=size) as drawn:
        for name, look in looks.items():
            drawn.legend[f"Model {shortened(name)}"] = marks.key(**look)
        for axes, rows in drawn.panels:
            _draw(axes, rows, looks, drawn.legend)
    models = numbers["population"].nunique()
    text = caption(
        numbers,
        "Each model's score by layer. Its layers are spread evenly from first to last, in the "
        "order in which they were listed. The score is brain-corrected, which single networks have "
        "too, or raw where the brain's noise is unknown.",
        "Bands are 95% intervals." if models <= _MOST_BANDS else "",
        f"Of {models} models, the {len(looks)} highest have a colour."
        if models > len(looks)
        else "",
        note,
    )
    return Plot(drawn.figure, numbers, text, style)
