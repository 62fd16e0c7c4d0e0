"""The models in order, each with its best layer, beside their paired differences."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Plot, Target, canvas, caption, shortened, title
from integrated_reliability.figures.selection import (
    VIEW,
    bounded,
    groups,
    region_name,
    require,
    tested_if_any,
    view_name,
)
from integrated_reliability.figures.style import FAINT, resolve_style
from integrated_reliability.tables.ranking import ALL_DATASETS, ALL_REGIONS, ALONE, WINNER

_DIFFERENCES = {name: f"{name}_difference" for name in marks.SCORES}
_COLUMNS = [
    *("subject", "region", *VIEW, "rank", "population", "layer", "standing", "ranked_by"),
    *("compared_with", *bounded([*marks.SCORES, *_DIFFERENCES.values()]), "synthetic"),
]
# In inches: a panel's width, and the height of its title and axis.
_WIDTH, _AROUND = 2.7, 0.85
# A model's row is this high, and beyond this many models it has one score and a name alone.
_ROW, _THIN_ROW, _MOST_IN_FULL = 0.42, 0.17, 12


def _rankings(table: pd.DataFrame, places: list[str]) -> list[pd.DataFrame]:
    """Split the table into panels, each row with a `label`. A lone model's regions share one."""
    alone = bool((table["standing"] == ALONE).all())
    found = []
    for rows in groups(table, VIEW if alone else [*VIEW, *places]):
        names = rows[places].agg(", ".join, axis=1) if alone else rows["population"]
        labels = (
            names.replace("all", "all channels").map(shortened) if alone else names.map(shortened)
        )
        if len(rows) <= _MOST_IN_FULL:
            # In a mean over regions, each region has its own best layer.
            labels = labels.where(
                rows["region"] == ALL_REGIONS, labels + "\nlayer " + rows["layer"].map(shortened)
            )
        found.append(rows.assign(label=labels))
    return found


def _heading(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    if first["standing"] == ALONE:
        return f"Model {shortened(first['population'])}"
    place = region_name(shortened(first["region"]))
    if "dataset" in rows:
        dataset = shortened(first["dataset"])
        dataset = dataset if dataset == ALL_DATASETS else f"dataset {dataset}"
        place = dataset if first["region"] in (ALL_REGIONS, "all") else f"{dataset}, {place}"
    return "" if place == "all channels" else place


def _height(rows: pd.DataFrame) -> float:
    return _AROUND + len(rows) * (_ROW if len(rows) <= _MOST_IN_FULL else _THIN_ROW)


def _draw(
    axes: Axes, rows: pd.DataFrame, columns: dict[str, str], top: float, legend: dict[str, Artist]
) -> None:
    """Draw, for each score, the column that `columns` gives it."""
    places, ranked_by = np.arange(len(rows)), rows["ranked_by"].iloc[0]
    axes.set_xlim(marks.limits(rows[[*columns.values()]], rows[bounded(columns.values())], top))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.barh(places[::2], 1, 1, color="0.96", lw=0, transform=axes.get_yaxis_transform(), zorder=0)
    lanes = 0.8 * ((np.arange(len(columns)) + 0.5) / len(columns) - 0.5)
    for lane, (name, column) in zip(lanes, columns.items(), strict=True):
        words, look = marks.SCORES[name]
        size = 4.5 if name == ranked_by else 3.2
        if rows[column].notna().any():
            legend[words] = marks.estimates(
                axes, places + lane, rows, column, upright=False, markersize=size, **look
            )
    axes.tick_params("y", length=0)
    axes.locator_params("x", nbins=6)


def _draw_ranking(
    panels: list[Axes], rows: pd.DataFrame, margin: float | None, legend: dict[str, Artist]
) -> None:
    first, (scores, *differences) = rows.iloc[0], panels
    shown = [name for name in marks.SCORES if rows[name].notna().any()]
    if len(rows) > _MOST_IN_FULL or not shown:
        shown = [first["ranked_by"]]
    _draw(scores, rows, {name: name for name in shown}, 1, legend)
    if set(shown) & set(marks.ASYMPTOTES):
        marks.draw_margin(scores, margin, legend, upright=False)
    scores.set_yticks(range(len(rows)), rows["label"], parse_math=False)
    title(scores, _heading(rows), view_name(*first[VIEW]))
    undefined = rows[first["ranked_by"]].isna().sum()
    marks.label(scores, f"Score ({undefined} undefined)" if undefined else "Score")
    for axes in differences:
        # The first row repeats the second's comparison.
        others = rows.assign(**rows[bounded(_DIFFERENCES.values())].where(rows["rank"] > 1))
        _draw(axes, others, {name: _DIFFERENCES[name] for name in shown}, 0.02, legend)
        axes.axvline(0, color=FAINT, linewidth=0.6, zorder=0.5)
        axes.set_yticks([])
        winner = first["standing"] == WINNER
        title(axes, f"Winner: {shortened(first['population'])}" if winner else "No winner")
        marks.label(axes, "Difference from the first")


def plot_ranking(
    ranking: pd.DataFrame, figure: Target = None, *, margin: float | None = None, **options: Any
) -> Plot:
    """Plot each ranking's scores, and beside them each model's difference from the first.

    Args:
        ranking: the ranking table of one dataset or of all, or the rows of some of its rankings.
        figure: an empty figure or subfigure to draw in; by default a new one.
        margin: that of the verdicts, to draw as a line.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(ranking, "ranking", _COLUMNS)
    places = ["dataset", "region"] if "dataset" in ranking else ["region"]
    table = tested_if_any(ranking)[[*places[:-1], *_COLUMNS]]
    rankings = _rankings(table, places)
    shown = rankings[: style.rows]
    note = ""
    if len(rankings) > len(shown):
        note = f"Showing {len(shown)} of {len(rankings)} rankings; the setting `rows` allows more."
    numbers = pd.concat(shown or [table.assign(label="")], ignore_index=True)
    columns = 1 if (numbers["standing"] == ALONE).all() else 2
    letters = max(
        (len(line) for label in numbers["label"] for line in label.split("\n")), default=0
    )
    heights = [_height(rows) for rows in shown] or [_AROUND]
    size = (0.06 * letters + (2 * _WIDTH if columns == 2 else 1.5 * _WIDTH), sum(heights))
    empty = "There is no ranking: no model has a score."
    with canvas(figure, size, style, synthetic=numbers["synthetic"].any(), note=note) as drawn:
        if not shown:
            drawn.say(empty)
        ratios = [height - _AROUND for height in heights] if shown else None
        cells = drawn.figure.add_gridspec(len(heights), columns, height_ratios=ratios)
        for line, rows in enumerate(shown):
            count = 1 if rows["standing"].iloc[0] == ALONE else 2
            panels = [drawn.figure.add_subplot(cells[line, column]) for column in range(count)]
            _draw_ranking(panels, rows, margin, drawn.legend)
        drawn.order_legend(words for words, _ in marks.SCORES.values())
    words = [
        "Each model with its best layer, scored on images that did not choose that layer. Bars are "
        "95% intervals.",
        "An asymptote is the score that unlimited training images would give."
        if numbers["brain_asymptote"].notna().any()
        else "",
        "Models are ordered by the score with the larger marker. Differences are paired, and their "
        "intervals allow for the number of comparisons: read them, and not the overlap of the bars "
        "on the left. A winner is credibly above every other model."
        if columns == 2
        else "",
    ]
    text = caption(numbers, *(words if shown else [empty]), note)
    return Plot(drawn.figure, numbers.drop(columns="label"), text, style)
