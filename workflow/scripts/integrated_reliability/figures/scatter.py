"""One panel of similarity against its ceiling, and the numbers behind it."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS
from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import counted, remark, shortened
from integrated_reliability.figures.selection import (
    CASE,
    DECODING,
    GEOMETRY,
    VIEW,
    groups,
    where_tested,
    with_like_controls,
)
from integrated_reliability.figures.style import FAINT, INK

_SHARED = [*CASE, *VIEW, "synthetic"]
_OWN = ["subject", "layer", "dimension", "verdict"]
NEEDED = [
    *(*_SHARED, *_OWN, "reason"),
    *("r_xx", "r_yy", "r_xy", "integrated_reliability", "brain_ceiling", "control"),
]
_COLUMNS = [
    *(*CASE, *VIEW, "mark", *_OWN, "ceiling_kind", "ceiling", "r_xy", "right_model"),
    *("count", "reason", "synthetic"),
]
_AXES = {
    "integrated_reliability": r"Integrated reliability $\sqrt{r_{xx}r_{yy}}$",
    "brain_ceiling": r"Brain-only ceiling $\sqrt{r_{yy}}$",
}
_BIN_WIDTH = 0.1
_MAX_VECTOR_POINTS = 1000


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
    shared = {name: rows[name].iloc[0] for name in CASE + VIEW}
    numbers = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return numbers.assign(**shared, ceiling_kind=kind, synthetic=bool(rows["synthetic"].any()))


def scatter_numbers(table: pd.DataFrame, points: int, *, every_layer: bool = False) -> pd.DataFrame:
    """List each panel's points, its means in bins of the ceiling, and what cannot be drawn.

    Where layers differ in their controls, the means are those of the best layer. So are the points,
    unless `every_layer` is set.
    """
    table = where_tested(table[NEEDED].reset_index(drop=True), "control", "verdict")
    parts = [_panel_numbers(rows, points, every_layer) for rows in groups(table, CASE + VIEW)]
    return pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(columns=_COLUMNS)


def total(numbers: pd.DataFrame, mark: str) -> int:
    """Count the dimensions that marks of one kind stand for."""
    return round(float(numbers.loc[numbers["mark"] == mark, "count"].sum()))


def draw_points(
    axes: Axes, rows: pd.DataFrame, x: str = "ceiling", y: str = "r_xy", **colouring: Any
) -> None:
    """Draw dimensions, smaller and fainter the more there are."""
    if len(rows):
        crowding = float(np.clip(len(rows) / 150, 1, 16))
        sns.scatterplot(
            rows,
            x=x,
            y=y,
            s=11 / crowding**0.5,
            alpha=0.85 / crowding**0.2,
            linewidth=0,
            legend=False,
            rasterized=len(rows) > _MAX_VECTOR_POINTS,
            ax=axes,
            **colouring,
        )


def draw_diagonal(axes: Axes, rows: pd.DataFrame, kind: str, legend: dict[str, Artist]) -> None:
    """Set up the axes around these points, with the line that no score can truly pass."""
    look: dict[str, Any] = {"color": FAINT, "linewidth": 0.8}
    axes.plot([0, 1], [0, 1], zorder=0.5, **look)
    axes.axhline(0, color="0.9", linewidth=0.6, zorder=0)
    axes.set(xlim=marks.limits(rows["ceiling"]), ylim=marks.limits(rows["r_xy"]))
    marks.label(axes, _AXES[kind], marks.SIMILARITY)
    legend["Ceiling"] = marks.key(**look)


def draw_scatter(
    axes: Axes, numbers: pd.DataFrame, legend: dict[str, Artist], **colouring: Any
) -> None:
    """Draw one panel of `scatter_numbers`. `colouring` goes to seaborn's scatterplot."""
    points, means, undefined = (
        numbers[numbers["mark"] == mark] for mark in ("dimension", "mean", "undefined")
    )
    kind, basis = numbers[["ceiling_kind", "basis"]].iloc[0]
    draw_points(axes, points, **colouring)
    draw_diagonal(axes, numbers, kind, legend)
    dot: dict[str, Any] = {"marker": "o", "markersize": 2}
    has_control = means["right_model"].notna().any()
    # A geometry has one point for a layer, and its control is the diagonal.
    if len(means) and basis not in GEOMETRY:
        (legend["Mean"],) = axes.plot(means["ceiling"], means["r_xy"], color=INK, **dot)
        if has_control:
            (legend[marks.RIGHT_MODEL],) = axes.plot(
                means["ceiling"], means["right_model"], **marks.RIGHT_LINE, **dot
            )
    defined, missing = total(numbers, "dimension"), total(numbers, "undefined")
    layer = means["layer"].iloc[0] if len(means) else ALL_LAYERS
    which = "All layers" if layer == ALL_LAYERS else f"Layer {shortened(layer)}"
    lines = [
        which if layer == ALL_LAYERS or points["layer"].nunique() < 2 else f"Lines: {which}",
        counted(defined + missing, "score" if basis in GEOMETRY else "dimension"),
        f"{missing:,} undefined" if missing else "",
        f"{len(points):,} drawn at random" if len(points) < defined else "",
        "r_xx unknown" if defined and kind == "brain_ceiling" else "",
    ]
    if not defined:
        lines += ["", undefined.loc[undefined["count"].idxmax(), "reason"]]
    elif not has_control:
        lines.append("no control or verdict" if basis == DECODING else "no control")
    remark(axes, *lines)
