"""What more training images, trials or seeds would give."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, caption, grid, name_choice
from integrated_reliability.figures.selection import (
    CASE,
    DECODING,
    VIEW,
    bounded,
    groups,
    leading_cases,
    require,
    tested_if_any,
    typical,
    where_tested,
)
from integrated_reliability.figures.style import FAINT, INK, ORANGE, PURPLE, SKY, resolve_style
from integrated_reliability.stats.reliability.intervals import averaged_variance

# Each has the colour of the part of the gap that it narrows.
_STEPS = {"images": SKY, "trials": ORANGE, "seeds": PURPLE}
_GAINS = {step: f"gain_from_doubling_{step}" for step in _STEPS}
_KEY = ["subject", *CASE, "layer", *VIEW]
_COLUMNS = [
    *(*_KEY, *_STEPS, "is_current", *bounded(["similarity"]), "ceiling"),
    *(*_GAINS.values(), "next_step", "synthetic"),
]


def _along_each_step(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep one curve's designs that differ from the present one in one `step` alone."""
    now = rows[rows["is_current"]]
    if now.empty:
        return now.assign(step="", multiple=1.0)
    multiples = (rows[list(_STEPS)] / now[list(_STEPS)].iloc[0]).astype(float).fillna(1)
    lines = [
        rows.assign(step=step, multiple=multiples[step])[
            (multiples.drop(columns=step) == 1).all(axis=1)
        ]
        for step in _STEPS
    ]
    return pd.concat(lines)


def _right_model(now: pd.Series, dimensions: pd.DataFrame) -> float:
    """Average each dimension's control times the ceiling of the present design's averages."""
    usable = dimensions.dropna(subset=["r_yy", "r_xy", "control"])
    squares = np.ones(len(usable))
    for name, count in (("r_xx", "seeds"), ("r_yy", "trials")):
        single = usable[name].fillna(1).to_numpy(float).clip(0, 1)
        squares *= single / averaged_variance(single, np.array(float(now[count])))
    return float(np.mean(np.sqrt(squares) * usable["control"])) if len(usable) else np.nan


def _numbers(plan: pd.DataFrame, reliability: pd.DataFrame | None) -> pd.DataFrame:
    plan = plan[_COLUMNS].astype({"is_current": bool})
    chosen = [
        _along_each_step(typical(rows, rows[rows["is_current"]], "similarity"))
        for rows in groups(plan, CASE + VIEW)
        if rows["is_current"].any()
    ]
    numbers = pd.concat(chosen or [_along_each_step(plan.head(0))], ignore_index=True)
    numbers["right_model"] = np.nan
    if reliability is not None and chosen:
        require(reliability, "reliability", [*_KEY, "dimension", "r_xx", "r_yy", "r_xy", "control"])
        dimensions = where_tested(reliability.merge(numbers[_KEY].drop_duplicates()), "control")
        for now in groups(numbers[numbers["is_current"]], _KEY):
            own = dimensions.merge(now[_KEY].head(1))
            numbers.loc[now.index, "right_model"] = _right_model(now.iloc[0], own)
    return numbers


def _advice(now: pd.Series) -> list[str]:
    if np.isnan(now["similarity"]):
        return ["undefined"]
    if now["basis"] == DECODING:
        return []
    step = now["next_step"]
    gains = [f"{name} {now[gain]:+z.2f}" for name, gain in _GAINS.items() if pd.notna(now[gain])]
    return [
        f"Next step: {f'more {step}' if step in _STEPS else step}",
        f"Gain from doubling: {', '.join(gains)}".replace(" +", "\N{NO-BREAK SPACE}+")
        if gains
        else "",
    ]


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    now = rows[rows["is_current"]].iloc[0]
    shown = rows[["similarity", "similarity_high", "ceiling", "right_model"]].astype(float)
    # With room above the lines for the remark.
    highest = np.nan_to_num(min(shown.max(axis=None), 1), nan=1)
    axes.set_ylim(marks.limits(rows["similarity"], top=1.55 * highest))
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.01])
    for step, line in rows.dropna(subset="similarity").groupby("step", sort=False):
        if len(line) > 1:
            marks.band(axes, line["multiple"], line, "similarity", _STEPS[step])
            (legend[step.capitalize()],) = axes.plot(
                line["multiple"], line["similarity"], color=_STEPS[step]
            )
    for column, words, look in (
        ("similarity", "Present design", {"marker": "o", "color": INK, "linestyle": ""}),
        ("right_model", marks.RIGHT_MODEL, marks.RIGHT_TICK | {"marker": "_"}),
        ("ceiling", "Ceiling", marks.RIGHT_TICK | {"marker": "_", "color": FAINT}),
    ):
        if pd.notna(now[column]):
            (legend[words],) = axes.plot([1], [now[column]], **look)
    powers = np.log2(rows["multiple"].to_numpy(float))
    step = 1 if np.ptp(powers) < 5 else 2
    first, last = int(powers.min() / step) * step, int(powers.max())
    axes.set_xscale("log")
    axes.set_xticks(
        [2.0**power for power in range(first, last + 1, step)],
        [f"{2**p}" if p >= 0 else f"1/{2**-p}" for p in range(first, last + 1, step)],
    )
    axes.minorticks_off()
    marks.label(axes, "Multiple of the present number", "Similarity of averages")
    name_choice(axes, rows, *_advice(now))


def plot_plan(
    plan: pd.DataFrame,
    figure: Target = None,
    *,
    reliability: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot the forecast similarity, with a line each for more images, trials and seeds.

    Args:
        plan: the plan table, or any of its rows that include the present design.
        figure: an empty figure or subfigure to draw in; by default a new one.
        reliability: the table from `analyse`, which adds what a right model would score.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    plan = require(plan, "plan", _COLUMNS, ["images", _GAINS["images"]])
    table, note = leading_cases(tested_if_any(plan), CASE, style.rows, "similarity")
    numbers = _numbers(table, reliability)
    empty = "There is no forecast: it takes repeated trials."
    synthetic = reliability is not None and bool(reliability["synthetic"].any())
    with grid(figure, numbers, CASE, style, note=note, empty=empty, synthetic=synthetic) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
        drawn.order_legend(step.capitalize() for step in _STEPS)
    words = [
        "The expected similarity between an average of seeds and an average of trials, if one "
        "number were changed: that of training images, of trials, or of seeds. Bands are 95% "
        "intervals. A panel shows the layer with the highest similarity, in its median subject.",
        "The next step is the one whose doubling gains most in the brain-corrected score. That "
        "leaves out what trials add only by raising the ceiling, so the steepest line need not win."
        if numbers["images"].notna().any()
        else "",
    ]
    text = caption(numbers, *(words if len(numbers) else [empty]), note)
    return Plot(drawn.figure, numbers, text, style)
