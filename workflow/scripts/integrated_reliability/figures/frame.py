"""What every plot is set in: titled panels, a legend, and a caption."""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from integrated_reliability.errors import InputError, listing
from integrated_reliability.figures.bases import view_name
from integrated_reliability.figures.names import case_name, when
from integrated_reliability.figures.selection import VIEW, groups, highest, over_time
from integrated_reliability.figures.style import (
    FAINT,
    Style,
    mark_synthetic,
    resolve_style,
    save_figure,
    themed,
)
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.tables import write_table

Target = Figure | SubFigure | None
Item = TypeVar("Item")
PANEL = (2.35, 2.4)
# In inches: the narrowest figure, and what a panel's title and axis take of its height.
_NARROWEST, AROUND = 4.2, 0.85
_TITLE_LETTERS, _WRAPPED_COLUMNS = 30, 3


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure, the numbers that it draws, and a caption that is filled from them."""

    figure: Figure | SubFigure
    numbers: pd.DataFrame = field(repr=False)
    caption: str = field(repr=False)
    style: Style = field(repr=False)

    def save(self, stem: FilePath) -> None:
        """Write `stem` with the endings .pdf, .png and .tsv."""
        save_figure(self.figure.figure, f"{stem}.pdf", f"{stem}.png", self.style)
        write_table(f"{stem}.tsv", self.numbers)


class Panel(NamedTuple):
    """The lines of a title, which get capitals, and what to draw under it."""

    title: Sequence[str]
    draw: Callable[[Axes], object]


def wrapped(lines: Iterable[str], letters: int = _TITLE_LETTERS) -> str:
    """Join the lines that are not empty, breaking those that are wider than a panel."""
    return "\n".join(textwrap.fill(line, letters) for line in lines if line)


def _legend_columns(labels: list[str], width: float) -> int:
    """Find the columns of the legend with the fewest lines that fits `width` inches."""
    letters = np.array([len(label) for label in labels])
    for lines in range(1, len(labels)):
        columns = np.array_split(letters, math.ceil(len(labels) / lines))
        if sum(0.42 + 0.056 * column.max() for column in columns) <= width:
            return len(columns)
    return 1


class Drawing:
    """One plot on its way from a table to a figure. It notes for the reader what it leaves out.

    Args:
        figure: an empty figure or subfigure to draw in; by default a new one.
        options: keys of a config's `figures`; the `margin` of the verdicts, to draw as a line; and
            the names of the populations that are `baselines`.
    """

    def __init__(self, figure: Target, options: Mapping[str, Any]) -> None:
        given = dict(options)
        self.margin: float | None = given.pop("margin", None)
        self.baselines: list[str] = list(given.pop("baselines", ()))
        self.figure, self.style = figure, resolve_style(given)
        # An entry without an artist only keeps a place in the order.
        self.legend: dict[str, Artist | None] = {}
        self.notes: list[str] = []
        self.synthetic = False

    def read(
        self, table: pd.DataFrame, name: str, columns: Iterable[str], later: Iterable[str] = ()
    ) -> pd.DataFrame:
        """Take these columns of the table called `name`. Older releases lack the `later` ones."""
        later = [*later, "time", "window"]
        columns = list(dict.fromkeys([*columns, *later, "synthetic"]))
        known = [*getattr(table, "columns", ()), *later]
        if missing := [column for column in columns if column not in known]:
            raise InputError(
                f"This plot needs the {name} table, and what it got lacks {listing(missing)}. "
                f"Pass analyse_all(...).{name}, or {name}.tsv as read_table reads it."
            )
        self.synthetic |= bool(table["synthetic"].any())
        return table.reindex(columns=columns)

    def at_one_time(self, table: pd.DataFrame, score: str) -> pd.DataFrame:
        """Keep the stated window or, if the table has only bins, that with the highest score."""
        rows = over_time(table)
        if len(table) and rows.empty:
            rows = highest(table, "time", score)
        self.notes += [
            f"Mean of {window}." for window in rows["window"].dropna().unique() if window
        ]
        self.notes += [f"The bin at {time:g} ms." for time in rows["time"].dropna().unique()]
        return rows

    def models(self, table: pd.DataFrame) -> pd.DataFrame:
        """Leave out the baselines, unless they are all that the table has."""
        others = table[~table["population"].isin(self.baselines)]
        return others if len(others) else table

    def first(self, items: list[Item], noun: str) -> list[Item]:
        """Keep as many items as the setting `rows` allows."""
        if len(items) > (limit := self.style.rows):
            note = f"Showing {limit} of {len(items)} {noun}; the setting `rows` allows more."
            self.notes.append(note)
        return items[:limit]

    def leading(
        self, table: pd.DataFrame, keys: list[str], needed: str, score: str | None = None
    ) -> pd.DataFrame:
        """Keep the panels that have any value in the `needed` column, up to `rows` cases of them.

        A case is a combination of `keys`. Regions take turns. Within one, the cases whose best
        layer has the highest `score` in the table's first basis come first.
        """
        table = table.merge(table.loc[table[needed].notna(), keys + VIEW].drop_duplicates())
        cases = table[keys].drop_duplicates()
        if len(cases) <= self.style.rows:
            return table
        noun = "cases"
        if score and cases["region"].duplicated().any():
            first = table[table["basis"] == table["basis"].iloc[0]]
            layers = first.groupby([*keys, "layer"], observed=True)[score].mean()
            best = layers.groupby(keys, observed=True).max().reset_index()
            cases = cases.merge(best, how="left").sort_values(score, ascending=False, kind="stable")
            noun = "cases, each region's highest scoring"
        turn = cases.groupby("region", observed=True).cumcount().to_numpy()
        return table.merge(cases[keys].iloc[self.first(list(turn.argsort(kind="stable")), noun)])

    def grid(
        self,
        numbers: pd.DataFrame,
        keys: Sequence[str],
        draw: Callable[["Drawing", pd.DataFrame, Axes], object],
        words: Iterable[str],
        empty: str,
        panel: tuple[float, float] = PANEL,
    ) -> Plot:
        """Draw a line for each combination of `keys`, with a column for each basis.

        The panels of a single basis are wrapped into lines. `compose` has the other arguments.
        """
        views = list(numbers[VIEW].drop_duplicates().itertuples(index=False, name=None))
        panels: list[Panel | None] = []
        for case in (rows for own in groups(numbers, ["region"]) for rows in groups(own, keys)):
            name, parts = case_name(case.iloc[0], keys), dict(iter(case.groupby(VIEW)))
            panels += [
                Panel([name, view_name(*view)], partial(draw, self, parts[view]))
                if view in parts
                else None
                for view in views
            ]
        count = len(views) if len(views) > 1 else _WRAPPED_COLUMNS
        lines = [panels[start : start + count] for start in range(0, len(panels), count)]
        heights = [panel[1] + (0.6 if len(panels) == 1 else 0)] * len(lines)
        width = panel[0] * min(count, len(panels))
        return self.compose(numbers, lines, (width, heights), words, empty)

    def compose(
        self,
        numbers: pd.DataFrame,
        lines: Sequence[Sequence[Panel | None]],
        size: tuple[float, Sequence[float]],
        words: Iterable[str],
        empty: str = "",
    ) -> Plot:
        """Draw lines of panels.

        Args:
            numbers: what they show.
            lines: the panels, with None for a gap.
            size: the whole width and each line's height, in inches.
            words: the caption's sentences, of which some may be empty.
            empty: what to say instead, if there is no panel.
        """
        width, heights, note = max(size[0], _NARROWEST), size[1], " ".join(filter(None, self.notes))
        letters = _TITLE_LETTERS if any(len(line) > 1 for line in lines) else int(11 * width)
        with themed(self.style):
            figure = self.figure or plt.figure(layout="constrained")
            if lines:
                ratios = [height - AROUND for height in heights]
                places = figure.add_gridspec(len(lines), max(map(len, lines)), height_ratios=ratios)
            else:
                figure.text(0.5, 0.4, textwrap.fill(empty, 55), ha="center", color=FAINT)
            for row, line in enumerate(lines):
                for column, panel in enumerate(line):
                    if panel:
                        axes = figure.add_subplot(places[row, column])
                        titles = (text[:1].upper() + text[1:] for text in panel.title)
                        axes.set_title(wrapped(titles, letters), loc="left")
                        panel.draw(axes)
            if self.synthetic:
                mark_synthetic(figure)
            below = self._add_legend(figure, textwrap.fill(note, int(width * 17)), width)
        if self.figure is None:
            inches = np.array([width, sum(heights) + 0.16 * below + 0.25 + 0.2 * self.synthetic])
            figure.figure.set_size_inches(*inches * self.style.font_size / 8)
        sentences = [when(self.synthetic, "Synthetic data."), *(words if lines else [empty]), note]
        return Plot(figure, numbers, " ".join(filter(None, sentences)), self.style)

    def _add_legend(self, figure: Figure | SubFigure, note: str, width: float) -> int:
        """Put the legend under its note, and count their lines."""
        entries = {name: artist for name, artist in self.legend.items() if artist}
        columns = _legend_columns(list(entries), width)
        if entries:
            look: dict[str, Any] = {"loc": "outside lower center", "columnspacing": 1.2}
            figure.legend(entries.values(), entries, ncols=columns, title=note, **look)
        elif note:
            figure.supxlabel(note, fontsize="small")
        return math.ceil(len(entries) / columns) + len(note.splitlines())
