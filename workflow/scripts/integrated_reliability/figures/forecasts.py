"""What more data would give: the learning curve, and more images, trials or seeds side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import tested_if_any, traits
from integrated_reliability.figures.frame import Drawing, Plot, Target
from integrated_reliability.figures.names import layer_name, shortened, when
from integrated_reliability.figures.selection import (
    CASE,
    LAYER,
    VIEW,
    bounded,
    groups,
    joined,
    typical,
)
from integrated_reliability.figures.style import FAINT, INK, ORANGE, PURPLE, SKY
from integrated_reliability.stats.reliability.intervals import averaged_variance

_LEARNT = ["brain_corrected", "brain_asymptote"]
# Each has the colour of the part of the gap that it narrows.
STEPS = {"images": SKY, "trials": ORANGE, "seeds": PURPLE}
_GAINS = {step: f"gain_from_doubling_{step}" for step in STEPS}
_PLAN = [*LAYER, *STEPS, "is_current", *bounded(["similarity"]), "ceiling", *_GAINS.values()]
_CHOICE = "Bands are 95% intervals. A panel shows the highest scoring layer, in its median subject."


def _name_choice(axes: Axes, rows: pd.DataFrame, *lines: str) -> None:
    layer, subject = rows[["layer", "subject"]].iloc[0]
    marks.remark(axes, f"{layer_name(layer)}, {shortened(subject)}", *lines)


def _last_measured(rows: pd.DataFrame) -> pd.DataFrame:
    measured = rows[rows["kind"] == "measured"]
    return (measured if len(measured) else rows).drop_duplicates(LAYER, keep="last")


def _draw_learning(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    images, score, whole = rows[["images", *_LEARNT]].to_numpy(float).T
    measured, legend = (rows["kind"] == "measured").to_numpy(), drawing.legend
    axes.set_ylim(marks.limits(rows[_LEARNT], rows[bounded(_LEARNT)], top=1.12))
    marks.level(axes, 1)
    marks.band(axes, images, rows, "brain_corrected", INK)
    (legend["Fitted and scored"],) = axes.plot(images[measured], score[measured], "o-", color=INK)
    onward = slice(max(measured.sum() - 1, 0), None)
    (legend["Forecast"],) = axes.plot(images[onward], score[onward], "--", color=INK)
    # The asymptote stands at the right edge, for unlimited images.
    edge = [3 * images.max()] if np.isfinite(whole).any() else []
    if edge:
        look = marks.SCORES["asymptote"][1]
        axes.plot([images.min(), *edge], whole[:1].repeat(2), color=PURPLE, linewidth=0.7)
        legend["Asymptote"] = marks.estimates(axes, edge, rows.head(1), _LEARNT[1], **look)
        marks.extrapolation(drawing, axes, np.array(edge), rows.head(1))
    first, last = images.min(), images.max()
    ticks = LogLocator(subs=(1, 3) if last < 30 * first else (1,)).tick_values(first, last)
    marks.log_ticks(axes, [tick for tick in ticks if first <= tick <= last] + edge)
    axes.set_xticklabels([f"{t:,g}" if t <= last else "∞" for t in axes.get_xticks()])
    marks.label(axes, "Training images", "Brain-corrected score")
    _name_choice(axes, rows)


def plot_learning(learning: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot the brain-corrected score against training images: measured, forecast and unlimited."""
    drawing, score = Drawing(figure, options), _LEARNT[0]
    columns = [*LAYER, "images", "kind", *bounded(_LEARNT)]
    table = drawing.models(drawing.read(learning, "learning", columns, [marks.FLOOR]))
    table = drawing.leading(drawing.at_one_time(table, score), CASE, score, score)
    curves = (typical(rows, _last_measured(rows), score) for rows in groups(table, CASE + VIEW))
    words = [
        "The score on held-out images, against the number of images that the map was fitted on. "
        "Points were fitted on fewer images; the dashed line is a forecast. The asymptote, here "
        "that of one seed, is estimated apart from them. It is measured up to the black tick, and "
        "extrapolated from there. What lies between the curve and the asymptote is fitting error, "
        "which more images remove; what lies between the asymptote and 1, they do not.",
        _CHOICE,
    ]
    empty = "There is no learning curve: it takes channel or brain_pc, and the brain's noise."
    return drawing.grid(joined(curves, table), CASE, _draw_learning, words, empty)


def _right_model(now: pd.DataFrame, reliability: pd.DataFrame) -> float:
    """Average each dimension's control times the ceiling of the present design's averages."""
    usable = reliability.merge(now[[*LAYER, "time"]]).dropna(subset=["r_yy", "r_xy", "control"])
    squares = np.ones(len(usable))
    for name, count in (("r_xx", "seeds"), ("r_yy", "trials")):
        single = usable[name].fillna(1).to_numpy(float).clip(0, 1)
        squares *= single / averaged_variance(single, now[count].to_numpy(float))
    return float(np.mean(np.sqrt(squares) * usable["control"])) if len(usable) else np.nan


def _along_each_step(rows: pd.DataFrame, reliability: pd.DataFrame | None) -> pd.DataFrame:
    """Keep a typical layer's designs that differ from the present one in one `step` alone."""
    rows = typical(rows, rows[rows["is_current"]], "similarity")
    now = rows[rows["is_current"]].head(1)
    multiples = (rows[list(STEPS)] / now[list(STEPS)].iloc[0]).astype(float).fillna(1)
    right_model = np.nan if reliability is None else _right_model(now, reliability)
    rows = rows.assign(right_model=np.where(rows["is_current"], right_model, np.nan))
    return pd.concat(
        rows.assign(step=step, multiple=multiples[step])[
            (multiples.drop(columns=step) == 1).all(axis=1)
        ]
        for step in STEPS
    )


def _advice(now: pd.Series) -> list[str]:
    step = now["next_step"]
    gains = ", ".join(
        f"{name}\N{NO-BREAK SPACE}{now[gain]:+z.2f}"
        for name, gain in _GAINS.items()
        if pd.notna(now[gain])
    )
    advice = f"Next step: {f'more {step}' if step in STEPS else step}"
    return [advice, gains and f"Gain from doubling: {gains}"] * traits(now["basis"]).tests_model


def _draw_plan(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    now = rows[rows["is_current"]].iloc[0]
    shown = rows[["similarity", "similarity_high", "ceiling", "right_model"]].astype(float)
    # With room above the lines for the remark.
    axes.set_ylim(marks.limits(rows["similarity"], top=1.55 * min(shown.max(axis=None), 1)))
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.01])
    for step, line in rows.dropna(subset="similarity").groupby("step", sort=False):
        if len(line) > 1:
            marks.band(axes, line["multiple"], line, "similarity", STEPS[step])
            (drawing.legend[step.capitalize()],) = axes.plot(
                line["multiple"], line["similarity"], color=STEPS[step]
            )
    for column, words, look in (
        ("similarity", "Present design", {"marker": "o", "color": INK, "linestyle": ""}),
        ("right_model", marks.RIGHT_MODEL, marks.RIGHT_TICK | {"marker": "_"}),
        ("ceiling", "Ceiling", marks.RIGHT_TICK | {"marker": "_", "color": FAINT}),
    ):
        if pd.notna(now[column]):
            (drawing.legend[words],) = axes.plot([1], [now[column]], **look)
    least, most = rows["multiple"].min(), rows["multiple"].max()
    ticks = (2.0 if most < 32 * least else 4.0) ** np.arange(-10, 11)
    marks.log_ticks(axes, [tick for tick in ticks if least <= tick <= most])
    marks.label(axes, "Multiple of the present number", "Raw score of averages")
    _name_choice(axes, rows, *_advice(now))


def plot_plan(
    plan: pd.DataFrame,
    figure: Target = None,
    *,
    reliability: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot the forecast for more images, trials and seeds. `reliability` adds the control."""
    drawing = Drawing(figure, options)
    table = drawing.read(plan, "plan", [*_PLAN, "next_step"], ["images", _GAINS["images"]])
    table = drawing.models(tested_if_any(table.astype({"is_current": bool})))
    table = drawing.at_one_time(table, "similarity")
    table = table.merge(table.loc[table["is_current"], LAYER].drop_duplicates())
    table = drawing.leading(table, CASE, "similarity", "similarity")
    if reliability is not None:
        columns = [*LAYER, "dimension", "r_xx", "r_yy", "r_xy", "control"]
        reliability = drawing.read(reliability, "reliability", columns)
    numbers = joined(
        (_along_each_step(rows, reliability) for rows in groups(table, CASE + VIEW)), table
    )
    words = [
        "The expected raw score between an average of seeds and an average of trials, if one "
        "number were changed: that of training images, of trials, or of seeds.",
        _CHOICE,
        when(
            numbers["images"].notna(),
            "The next step is the one whose doubling gains most in the brain-corrected score. That "
            "leaves out how trials raise the ceiling, so the steepest line need not win.",
        ),
    ]
    drawing.legend |= dict.fromkeys(map(str.capitalize, STEPS))
    empty = "There is no forecast: the brain's noise is unknown."
    return drawing.grid(numbers, CASE, _draw_plan, words, empty)
