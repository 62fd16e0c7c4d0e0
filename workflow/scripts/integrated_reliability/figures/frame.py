"""What every plot is set in: a grid of titled panels, a legend, and a caption."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from integrated_reliability.figures.selection import DECODING, VIEW, groups, region_name, view_name
from integrated_reliability.figures.style import (
    FAINT,
    Style,
    mark_synthetic,
    save_figure,
    themed,
)
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.tables import write_table

Target = Figure | SubFigure | None
PANEL = (2.35, 2.4)
_NARROWEST, _TITLE_LETTERS, _WRAPPED_COLUMNS = 4.2, 30, 3
_LONGEST_NAME = 30
_CONTROL = "The control is what a right model would score with these images, features and noise."
_NO_CONTROL = "There is no control, so what a right model would score is unknown."
_DECODING = (
    "Decoded model PCs show how well the brain's responses predict the model's principal "
    "components. That does not test the model, so they have no control and no verdict."
)


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure, the numbers that it draws, and a caption that is filled from them."""

    figure: Figure | SubFigure
    numbers: pd.DataFrame = field(repr=False)
    caption: str = field(repr=False)
    style: Style = field(repr=False)

    def save(self, stem: FilePath) -> None:
        """Write `stem` with the endings .pdf, .png and .tsv."""
        figure = self.figure.figure
        save_figure(figure, f"{stem}.pdf", f"{stem}.png", self.style)
        write_table(f"{stem}.tsv", self.numbers)


@dataclass
class Canvas:
    """A figure that is being drawn, its panels with their numbers, and its legend."""

    figure: Figure | SubFigure
    panels: list[tuple[Axes, pd.DataFrame]] = field(default_factory=list)
    legend: dict[str, Artist] = field(default_factory=dict)
    legend_has_math: bool = False

    def say(self, text: str) -> None:
        """Write why there is nothing to draw."""
        self.figure.text(0.5, 0.4, textwrap.fill(text, 55), ha="center", va="center", color=FAINT)

    def order_legend(self, first: Iterable[str]) -> None:
        """Put these entries first, whichever panel drew them."""
        self.legend = {
            name: self.legend[name] for name in first if name in self.legend
        } | self.legend


def _legend_columns(labels: list[str], width: float) -> int:
    """Find the columns of the legend with the fewest lines that fits `width` inches."""
    letters = np.array([len(label) for label in labels])
    for lines in range(1, len(labels)):
        columns = np.array_split(letters, math.ceil(len(labels) / lines))
        if sum(0.42 + 0.056 * column.max() for column in columns) <= width:
            return len(columns)
    return 1


@contextmanager
def canvas(
    figure: Target, size: tuple[float, float], style: Style, *, synthetic: bool, note: str = ""
) -> Iterator[Canvas]:
    """Yield the caller's figure, or a new one of `size` inches, and then label it."""
    scale = style.font_size / 8
    width = max(size[0], _NARROWEST)
    with themed(style):
        if figure is None:
            height = size[1] + 0.5 + 0.2 * synthetic
            figure = plt.figure(figsize=(width * scale, height * scale), layout="constrained")
        drawn = Canvas(figure)
        yield drawn
        if synthetic:
            mark_synthetic(figure)
        if drawn.legend:
            legend = figure.legend(
                drawn.legend.values(),
                drawn.legend,
                loc="outside lower center",
                ncols=_legend_columns(list(drawn.legend), width),
                title=textwrap.fill(note, int(width * 17)),
                columnspacing=1.2,
            )
            for text in legend.get_texts():
                text.set_parse_math(drawn.legend_has_math)


def shortened(name: str) -> str:
    """Cut the middle out of a name that would crowd out its panel."""
    # Layers' names differ at their ends.
    return name if len(name) <= _LONGEST_NAME else f"{name[:8]}…{name[9 - _LONGEST_NAME :]}"


def _wrapped(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, _TITLE_LETTERS) for line in lines if line)


def title(axes: Axes, *lines: str) -> None:
    """Title a panel, breaking long names. Start no line with a user's name: it gets a capital."""
    axes.set_title(_wrapped(line[:1].upper() + line[1:] for line in lines), loc="left")


def remark(axes: Axes, *lines: str) -> None:
    """Write in a panel's upper left corner."""
    note = axes.text(0.03, 0.99, _wrapped(lines), transform=axes.transAxes, va="top", color="0.35")
    note.set(fontsize="small", in_layout=False)


def name_choice(axes: Axes, rows: pd.DataFrame, *lines: str) -> None:
    """Say which layer and subject a panel shows, above any further `lines`."""
    layer, subject = map(shortened, rows[["layer", "subject"]].iloc[0])
    remark(axes, f"Layer {layer}, {subject}", *lines)


def case_name(row: Mapping[str, str], keys: Sequence[str]) -> str:
    """Join the names that tell a panel's rows from others, as in `model resnet, region V4`."""
    return ", ".join(
        name(shortened(row[key]))
        for key, name in (
            ("population", "model {}".format),
            ("region", region_name),
            ("subject", "subject {}".format),
        )
        if key in keys
    )


@contextmanager
def grid(
    figure: Target,
    numbers: pd.DataFrame,
    keys: Sequence[str],
    style: Style,
    *,
    note: str,
    empty: str = "The table has no rows.",
    panel: tuple[float, float] = PANEL,
    margin: float = 0,
    synthetic: bool = False,
) -> Iterator[Canvas]:
    """Yield a canvas with a titled panel for each part of `numbers`.

    A row is a combination of `keys` and a column is a basis; a single basis is wrapped into rows.
    """
    cases = [rows for region in groups(numbers, ["region"]) for rows in groups(region, keys)]
    views = list(numbers[VIEW].drop_duplicates().itertuples(index=False, name=None))
    columns = len(views) if len(views) > 1 else max(1, min(len(cases), _WRAPPED_COLUMNS))
    lines = math.ceil(len(cases) * len(views) / columns)
    only_all = set(numbers["region"]) == {"all"}
    named = [key for key in keys if key != "region" or not only_all]
    size = (margin + columns * panel[0], lines * panel[1] + (0.8 if lines == columns == 1 else 0))
    synthetic = synthetic or bool(numbers["synthetic"].any())
    with canvas(figure, size, style, synthetic=synthetic, note=note) as drawn:
        if not cases:
            drawn.say(empty)
        places = drawn.figure.add_gridspec(max(lines, 1), columns)
        for number, case in enumerate(cases):
            for rows in groups(case, VIEW):
                first = rows.iloc[0]
                view = (first["basis"], first["replicates"])
                axes = drawn.figure.add_subplot(places[number * len(views) + views.index(view)])
                title(axes, case_name(first, named), view_name(*view))
                drawn.panels.append((axes, rows))
        yield drawn


def with_subject(numbers: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Add the subject to the keys of a grid if a panel would otherwise mix several."""
    subjects = numbers.groupby([*keys, *VIEW], observed=True)["subject"].nunique()
    return [*keys, "subject"] if (subjects > 1).any() else list(keys)


def counted(count: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def about_control(numbers: pd.DataFrame, column: str) -> str:
    """Say what the control in this column is, and where there is none."""
    decoded = numbers["basis"] == DECODING
    tested = _CONTROL if numbers[column].notna().any() else _NO_CONTROL
    return " ".join(text for text, rows in ((tested, ~decoded), (_DECODING, decoded)) if rows.any())


def caption(numbers: pd.DataFrame, *sentences: str) -> str:
    """Join the sentences that are not empty, after a warning if the numbers are synthetic."""
    warning = "Synthetic data." if numbers["synthetic"].any() else ""
    return " ".join(filter(None, [warning, *sentences]))
