"""One panel of similarity against its ceiling, and the numbers behind it."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import remark
from integrated_reliability.figures.selection import CASE, VIEW, groups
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


def _panel_numbers(rows: pd.DataFrame, points: int) -> pd.DataFrame:
    kind = "integrated_reliability" if rows["r_xx"].notna().any() else "brain_ceiling"
    rows = rows.assign(ceiling=rows[kind], right_model=rows["control"] * rows[kind])
    defined = rows["ceiling"].notna() & rows["r_xy"].notna()
    values = rows.loc[defined, ["ceiling", "r_xy", "right_model"]]
    bins = values.groupby(values["ceiling"].clip(upper=1 - 1e-6) // _BIN_WIDTH)
    # Shuffled too, so that no layer or subject is always on top.
    sample = values.sample(min(points, len(values)), random_state=0)
    reasons = rows.loc[~defined, "reason"].value_counts(sort=False)
    parts = [
        sample.join(rows[_OWN]).assign(mark="dimension", count=1),
        bins.mean().assign(mark="mean", count=bins.size()),
        reasons[reasons > 0].reset_index().assign(mark="undefined"),
    ]
    shared = {name: rows[name].iloc[0] for name in CASE + VIEW}
    numbers = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return numbers.assign(**shared, ceiling_kind=kind, synthetic=bool(rows["synthetic"].any()))


def scatter_numbers(table: pd.DataFrame, points: int) -> pd.DataFrame:
    """List each panel's points, its means in bins of the ceiling, and what cannot be drawn."""
    panels = groups(table[NEEDED].reset_index(drop=True), CASE + VIEW)
    parts = [_panel_numbers(rows, points) for rows in panels]
    return pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(columns=_COLUMNS)


def total(numbers: pd.DataFrame, mark: str) -> int:
    """Count the dimensions that marks of one kind stand for."""
    return int(numbers.loc[numbers["mark"] == mark, "count"].sum())


def draw_points(axes: Axes, rows: pd.DataFrame, **colouring: Any) -> None:
    """Draw dimensions, smaller and fainter the more there are."""
    if len(rows):
        crowding = float(np.clip(len(rows) / 150, 1, 16))
        sns.scatterplot(
            rows,
            x="ceiling",
            y="r_xy",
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
    kind = numbers["ceiling_kind"].iloc[0]
    draw_points(axes, points, **colouring)
    draw_diagonal(axes, numbers, kind, legend)
    dot: dict[str, Any] = {"marker": "o", "markersize": 2}
    if len(means):
        (legend["Mean"],) = axes.plot(means["ceiling"], means["r_xy"], color=INK, **dot)
    has_control = means["right_model"].notna().any()
    if has_control:
        (legend[marks.RIGHT_MODEL],) = axes.plot(
            means["ceiling"], means["right_model"], **marks.RIGHT_LINE, **dot
        )
    defined, missing = total(numbers, "mean"), total(numbers, "undefined")
    lines = [
        f"{defined + missing:,} dimensions",
        f"{missing:,} undefined" if missing else "",
        f"{len(points):,} drawn at random" if len(points) < defined else "",
    ]
    if not defined:
        lines += ["", undefined.loc[undefined["count"].idxmax(), "reason"]]
    elif kind == "brain_ceiling":
        lines.append("r_xx unknown, no control")
    elif not has_control:
        lines.append("no control")
    remark(axes, *lines)
