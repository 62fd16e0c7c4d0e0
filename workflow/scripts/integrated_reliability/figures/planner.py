"""What averaging more seeds or more trials would give."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, caption, counted, grid, remark
from integrated_reliability.figures.selection import CASE, VIEW, first_cases, groups, require
from integrated_reliability.figures.style import FAINT, INK, resolve_style
from integrated_reliability.reliability.intervals import averaged_variance

_KEY = ["subject", *CASE, "layer", *VIEW]
_COLUMNS = [
    *(*_KEY, "seeds", "trials", "is_current"),
    *("similarity", "similarity_low", "similarity_high", "ceiling", "next_step"),
]
_NEXT = {"seeds": "more seeds", "trials": "more trials", "unclear": "unclear"}


def _typical(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the layer with the highest present similarity, in its median subject."""
    now = rows[rows["is_current"]] if rows["is_current"].any() else rows
    now = now.assign(similarity=now["similarity"].fillna(-np.inf))
    layer = now.groupby("layer", sort=False)["similarity"].mean().idxmax()
    subjects = now[now["layer"] == layer].sort_values("similarity", kind="stable")["subject"]
    subject = subjects.iloc[(len(subjects) - 1) // 2]
    return rows[(rows["layer"] == layer) & (rows["subject"] == subject)]


def _right_model(rows: pd.DataFrame, dimensions: pd.DataFrame) -> np.ndarray:
    """Average each dimension's control times its forecast ceiling, for each design in `rows`."""
    usable = dimensions.dropna(subset=["r_xx", "r_yy", "r_xy", "control"])
    if usable.empty:
        return np.full(len(rows), np.nan)
    squares = np.ones((len(rows), len(usable)))
    for name, count in (("r_xx", "seeds"), ("r_yy", "trials")):
        single = usable[name].to_numpy(float).clip(0, 1)
        squares *= single / averaged_variance(single, rows[[count]].to_numpy(float))
    return np.sqrt(squares) @ usable["control"].to_numpy(float) / len(usable)


def _numbers(plan: pd.DataFrame, reliability: pd.DataFrame | None) -> pd.DataFrame:
    chosen = [_typical(rows) for rows in groups(plan, CASE + VIEW)]
    numbers = pd.concat(chosen or [plan], ignore_index=True).assign(right_model=np.nan)
    if reliability is not None and chosen:
        require(reliability, "reliability", [*_KEY, "dimension", "r_xx", "r_yy", "r_xy", "control"])
        dimensions = reliability.merge(numbers[_KEY].drop_duplicates())
        for rows in groups(numbers, _KEY):
            own = dimensions.merge(rows[_KEY].head(1))
            numbers.loc[rows.index, "right_model"] = _right_model(rows, own)
    return numbers[[*_COLUMNS, "right_model", "synthetic"]]


def _draw(
    axes: Axes, rows: pd.DataFrame, palette: dict[int, Any], legend: dict[str, Artist]
) -> None:
    now = rows[rows["is_current"]]
    for seeds, line in rows.dropna(subset="similarity").groupby("seeds"):
        axes.plot(line["trials"], line["similarity"], color=palette[seeds], linewidth=1.1)
    present = rows[rows["seeds"].isin(now["seeds"])]
    band = present[["trials", "similarity_low", "similarity_high"]].to_numpy(float).T
    legend["Range with present seeds"] = axes.fill_between(*band, color="0.88", lw=0, zorder=0)
    for column, words, look in (
        ("ceiling", "Ceiling", {"color": FAINT, "linewidth": 0.8}),
        ("right_model", marks.RIGHT_MODEL, marks.RIGHT_LINE),
    ):
        if present[column].notna().any():
            (legend[words],) = axes.plot(present["trials"], present[column], **look)
    (legend["Present design"],) = axes.plot(
        now["trials"], now["similarity"], "o", color=INK, mec="white", markersize=6
    )
    whole = rows.loc[rows["trials"] % 1 == 0, "trials"]
    marks.log_ticks(axes, sorted(set(whole)))
    # With room above the lines for the remark.
    top = 1.25 * np.nan_to_num(pd.concat([present["ceiling"], rows["similarity"]]).max(), nan=1)
    axes.set_ylim(marks.limits(rows["similarity"], band[1:], top=top))
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.01])
    marks.label(axes, "Trials averaged", "Expected similarity")
    step = "".join(f"Next step: {_NEXT[step]}" for step in now["next_step"])
    first = rows.iloc[0]
    remark(
        axes,
        f"{first['subject']}, {marks.shortened(first['layer'])}",
        step if present["ceiling"].notna().any() else "No ceiling: r_xx or r_yy unknown",
    )


def plot_plan(
    plan: pd.DataFrame,
    figure: Target = None,
    *,
    reliability: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot the forecast similarity against trials, with a line for each number of seeds.

    Args:
        plan: the plan table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        reliability: the table from `analyse`, which adds what a right model would score.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(plan, "plan", [*_COLUMNS, "synthetic"])
    table, note = first_cases(plan, CASE, style.rows)
    numbers = _numbers(table, reliability)
    counts = sorted(set(numbers.dropna(subset="similarity")["seeds"]))
    palette = dict(zip(counts, sns.color_palette("flare", len(counts)), strict=True))
    empty = "There is no forecast: no dimension has the correlations that it needs."
    synthetic = reliability is not None and bool(reliability["synthetic"].any())
    with grid(figure, numbers, CASE, style, note=note, empty=empty, synthetic=synthetic) as drawn:
        for count, colour in palette.items():
            drawn.legend[counted(count, "seed")] = marks.key(color=colour)
        for axes, rows in drawn.panels:
            _draw(axes, rows, palette, drawn.legend)
    steps = table.loc[table["is_current"].astype(bool), "next_step"].value_counts()
    words = [
        "The expected similarity between an average of seeds and an average of trials. A panel "
        "shows the layer with the highest similarity, in its median subject. The ceiling, the "
        "control and the range are for the present number of seeds.",
        "The control keeps the present fit, which more trials would improve."
        if numbers["right_model"].notna().any()
        else "",
        "The better next step is the one whose doubling raises the ceiling more. Over all layers "
        f"and subjects: {', '.join(f'{_NEXT[step]} in {n:,}' for step, n in steps.items())}."
        if len(steps)
        else "",
    ]
    text = caption(numbers, *(words if len(numbers) else [empty]), note)
    return Plot(drawn.figure, numbers, text, style)
