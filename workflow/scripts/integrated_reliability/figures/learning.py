"""The learning curve: the score against the number of training images, with its asymptote."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, caption, grid, name_choice
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    bounded,
    groups,
    leading_cases,
    require,
    typical,
)
from integrated_reliability.figures.style import BROWN, INK, resolve_style

_SCORES = ["brain_corrected", "brain_asymptote"]
_KEY = ["subject", *CASE, "layer", *VIEW]
_COLUMNS = [*_KEY, "images", "kind", *bounded(_SCORES), "synthetic"]


def _present(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep each curve's last measured point."""
    measured = rows[rows["kind"] == "measured"]
    return (measured if len(measured) else rows).drop_duplicates(_KEY, keep="last")


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    images, score = rows["images"].to_numpy(float), rows["brain_corrected"].to_numpy(float)
    measured = (rows["kind"] == "measured").to_numpy()
    axes.set_ylim(marks.limits(rows[_SCORES], rows[bounded(_SCORES)], top=1.15))
    axes.axhline(1, color="0.85", linewidth=0.6, zorder=0)
    for name, colour in zip(_SCORES, (INK, BROWN), strict=True):
        marks.band(axes, images, rows, name, colour)
    (legend["Measured"],) = axes.plot(images[measured], score[measured], "o-", color=INK)
    onward = slice(max(measured.sum() - 1, 0), None)
    (legend["Forecast"],) = axes.plot(images[onward], score[onward], "--", color=INK)
    (legend[marks.SCORES["brain_asymptote"][0]],) = axes.plot(
        images, rows["brain_asymptote"], color=BROWN
    )
    first, last = np.nanmin(np.append(images, 1e9)), np.nanmax(np.append(images, 1))
    ticks = LogLocator(subs=(1, 3) if last < 200 * first else (1,)).tick_values(first, last)
    marks.log_ticks(axes, [tick for tick in ticks if first <= tick <= last])
    marks.label(axes, "Training images", "Brain-corrected score")
    name_choice(axes, rows, "" if np.isfinite(score).any() else "undefined")


def plot_learning(learning: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot the brain-corrected score against training images: measured, forecast and unlimited.

    Args:
        learning: the learning table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(learning, "learning", _COLUMNS)
    table, note = leading_cases(learning[_COLUMNS], CASE, style.rows, "brain_corrected")
    curves = [typical(rows, _present(rows), _SCORES[0]) for rows in groups(table, CASE + VIEW)]
    numbers = pd.concat(curves or [table], ignore_index=True)
    empty = "There is no learning curve: it takes channel or brain_pc, with the control."
    with grid(figure, numbers, CASE, style, note=note, empty=empty) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
    words = (
        "The score on held-out images, against the number of images that the map was fitted on. "
        "Points were measured, by fitting on fewer images; the dashed line is a forecast. The "
        "asymptote is estimated apart from them, from the features' spectrum. What lies between "
        "the curve and the asymptote is fitting error, which more images remove; what lies between "
        "the asymptote and 1, they do not. Bands are 95% intervals. A panel shows the layer with "
        "the highest score, in its median subject."
    )
    return Plot(drawn.figure, numbers, caption(numbers, words if curves else empty, note), style)
