"""Marks that several plots draw, so that each means the same everywhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from integrated_reliability.figures.bases import having
from integrated_reliability.figures.frame import PANEL, Drawing, wrapped
from integrated_reliability.figures.names import LEAST_EXTRAPOLATION, shortened, when
from integrated_reliability.figures.selection import bounded
from integrated_reliability.figures.style import BLUE, FAINT, GREEN, INK, ORANGE, PURPLE

Look = dict[str, Any]
RIGHT_MODEL = "A right model (control)"
RIGHT_LINE: Look = {"color": GREEN, "linestyle": (0, (3, 1.5)), "linewidth": 1.6}
RIGHT_TICK: Look = {"color": GREEN, "linestyle": "", "markersize": 11, "mew": 1.8}
SCORES: dict[str, tuple[str, Look]] = {
    "r_xy": ("Raw", {"color": INK, "marker": "o"}),
    "brain_corrected": ("Brain-corrected", {"color": ORANGE, "marker": "D"}),
    "corrected": ("Fully corrected", {"color": BLUE, "marker": "s"}),
    "asymptote": ("Asymptote", {"color": PURPLE, "marker": "s", "mfc": "white"}),
}
FLOOR, MEASURED, EXTRAPOLATED = "brain_asymptote_floor", "Measured up to here", "Extrapolated"
ASYMPTOTES = [*bounded(["brain_asymptote", "asymptote"]), FLOOR]
SCORE_LEGEND = dict.fromkeys([*(words for words, _ in SCORES.values()), MEASURED, EXTRAPOLATED])
_DASHES = ((0, (5, 2)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))


def key(**look: Any) -> Line2D:
    """Make a line or marker for a legend."""
    return Line2D([], [], **look)


def label(axes: Axes, x: str = "", y: str = "") -> None:
    """Label axes with this library's own words, which may hold math. Never pass a user's."""
    axes.set_xlabel(x, parse_math=True)
    axes.set_ylabel(y, parse_math=True)


def remark(axes: Axes, *lines: str) -> None:
    """Write in a panel's upper left corner."""
    note = axes.text(0.03, 0.99, wrapped(lines), transform=axes.transAxes, va="top", color="0.35")
    note.set(fontsize="small", in_layout=False)


def undefined(values: pd.Series) -> str:
    """Count the values that cannot be drawn, if there are any."""
    return f"{values.isna().sum():,} undefined" if values.isna().any() else ""


def _crowded(names: Sequence[str]) -> bool:
    return max(map(len, names), default=0) * len(names) > 26


def layer_panel(numbers: pd.DataFrame) -> tuple[float, float]:
    """Size a panel, in inches, with room for its layers' names."""
    models = numbers.groupby("population")["layer"].unique()
    names = [list(map(shortened, layers)) for layers in models]
    longest = max((max(map(len, own)) for own in names if _crowded(own)), default=0)
    return PANEL[0], 2.2 + 0.055 * longest


def name_layers(axes: Axes, layers: Sequence[str]) -> None:
    """Put layers on the x axis, at 0, 1, 2 and so on; of very many, name every few."""
    places = range(len(layers) - 1, -1, -len(layers) // 12)[::-1]
    names = [shortened(layers[place]) for place in places]
    # Slanted names would reach out to the left, and squeeze the panel under its title.
    axes.set_xticks(places, names, parse_math=False, rotation=90 if _crowded(names) else 0)
    axes.set_xlim(-0.6, len(layers) - 0.4)


def log_ticks(axes: Axes, ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, with plain numbers at these places."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" if tick >= 1 else f"1/{1 / tick:g}" for tick in ticks])
    axes.minorticks_off()


def limits(values: ArrayLike, bounds: ArrayLike = (), top: float = 1) -> tuple[float, float]:
    """Span 0 to `top`, every value, and bounds that are not so far out as to hide the rest."""
    shown = np.append(np.asarray(values, float), [0, top])
    low, high = np.nanmin(shown), np.nanmax(shown)
    reach = max((high - low) / 2, 0.15)
    shown = np.append(shown, np.clip(np.asarray(bounds, float), low - reach, high + reach))
    low, high = np.nanmin(shown), np.nanmax(shown)
    room = 0.04 * (high - low) or 0.05
    return low - room, high + room


def level(axes: Axes, value: float, *, upright: bool = True, **look: Any) -> Line2D:
    """Draw a line across a panel at one value; by default a faint one."""
    line = axes.axhline if upright else axes.axvline
    faint: Look = {"color": "0.85", "linewidth": 0.6, "zorder": 0.5}
    return line(value, **(faint | look))


def margin(drawing: Drawing, axes: Axes, *, upright: bool = True) -> None:
    """Draw the level that a verdict compares a score with, if it is known."""
    if drawing.margin is not None:
        line = level(axes, drawing.margin, upright=upright, color=FAINT, linewidth=0.8)
        drawing.legend[f"Margin of verdicts ({drawing.margin:g})"] = line


def baseline_look(drawing: Drawing, name: str) -> Look:
    """Give a baseline its own kind of broken line."""
    dashes = _DASHES[drawing.baselines.index(name) % len(_DASHES)]
    return {"color": "0.35", "linestyle": dashes, "linewidth": 0.9}


def references(
    drawing: Drawing, axes: Axes, rows: pd.DataFrame, score: str, *, upright: bool = True
) -> None:
    """Draw the baselines among these rows as lines across the panel."""
    own = rows[rows["population"].isin(drawing.baselines) & rows[score].notna()]
    for name, value in zip(own["population"], own[score], strict=True):
        line = level(axes, value, upright=upright, **baseline_look(drawing, name))
        drawing.legend[f"Baseline {shortened(name)} ({SCORES[score][0].lower()})"] = line


def band(axes: Axes, places: ArrayLike, rows: pd.DataFrame, name: str, colour: Any) -> None:
    """Shade a column's interval, up to the panel's edges. The y limits must already be set."""
    low, high = (
        np.clip(rows[name + end].to_numpy(float), *axes.get_ylim()) for end in ("_low", "_high")
    )
    axes.fill_between(np.asarray(places, float), low, high, color=colour, alpha=0.16, linewidth=0)


def _points(axes: Axes, places: ArrayLike, values: ArrayLike, upright: bool, look: Look) -> Line2D:
    pair = (places, values) if upright else (values, places)
    dots: Look = {"marker": "o", "linestyle": ""}
    return axes.plot(*pair, **(dots | look))[0]


def estimates(
    axes: Axes,
    places: ArrayLike,
    rows: pd.DataFrame,
    name: str,
    *,
    upright: bool = True,
    **look: Any,
) -> Line2D:
    """Draw a column with its interval. An arrow marks an interval that leaves the panel.

    The limits of the value axis must already be set.
    """
    places, colour = np.asarray(places, float), look["color"]
    ends = axes.get_ylim() if upright else axes.get_xlim()
    value, low, high = (rows[column].to_numpy(float) for column in bounded([name]))
    lines = axes.vlines if upright else axes.hlines
    width = 1 if len(places) <= 30 else 0.4
    lines(places, np.clip(low, *ends), np.clip(high, *ends), color=colour, linewidth=width)
    for beyond, end, arrow in zip(
        (low < ends[0], high > ends[1]), ends, "v^" if upright else "<>", strict=True
    ):
        if beyond.any():
            arrows = {"marker": arrow, "color": colour, "clip_on": False}
            _points(axes, places[beyond], np.full(beyond.sum(), end), upright, arrows)
    return _points(axes, places, value, upright, look)


def extrapolation(
    drawing: Drawing, axes: Axes, places: np.ndarray, rows: pd.DataFrame, *, upright: bool = True
) -> None:
    """Mark how far each asymptote is measured, and shade the rest of the way."""
    floor, whole = (rows[name].to_numpy(float) for name in (FLOOR, "brain_asymptote"))
    size = 7 if len(rows) <= 12 else 3
    if np.isfinite(floor).any():
        look = {"marker": "_" if upright else "|", "color": INK, "ms": size, "mew": 1.2}
        drawing.legend[MEASURED] = _points(axes, places, floor, upright, look)
    if (wide := whole - floor >= LEAST_EXTRAPOLATION).any():
        shade: Look = {"color": PURPLE, "alpha": 0.35, "linewidth": size - 1, "zorder": 1}
        lines = axes.vlines if upright else axes.hlines
        drawing.legend[EXTRAPOLATED] = lines(places[wide], floor[wide], whole[wide], **shade)


def side_by_side(
    drawing: Drawing,
    axes: Axes,
    rows: pd.DataFrame,
    columns: Mapping[str, str],
    *,
    upright: bool = True,
    stressed: str = "",
) -> dict[str, np.ndarray]:
    """Draw each row at 0, 1, 2 and so on, with a lane for each score, and give the lanes' places.

    `columns` maps scores to the columns that are drawn in their look.
    """
    names = [name for name, column in columns.items() if rows[column].notna().any()]
    offsets = 0.76 * ((np.arange(len(names)) + 0.5) / max(len(names), 1) - 0.5)
    lanes = {name: np.arange(len(rows)) + at for name, at in zip(names, offsets, strict=True)}
    for name, places in lanes.items():
        words, look = SCORES[name]
        size = 4.6 if name == stressed else 3.4
        drawing.legend[words] = estimates(
            axes, places, rows, columns[name], upright=upright, markersize=size, **look
        )
        if columns[name] == "asymptote":
            extrapolation(drawing, axes, places, rows, upright=upright)
    return lanes


def listing_axes(axes: Axes, labels: Sequence[str], span: tuple[float, float]) -> None:
    """Set up a panel that lists its rows from the top down, on stripes."""
    places = np.arange(len(labels))
    axes.set(xlim=span, ylim=(len(labels) - 0.5, -0.5))
    axes.barh(places[::2], 1, 1, color="0.96", lw=0, transform=axes.get_yaxis_transform(), zorder=0)
    named = any(labels)
    axes.set_yticks(places if named else [], labels if named else [], parse_math=False)
    axes.tick_params("y", length=0)
    axes.locator_params("x", nbins=5)


def about_asymptotes(numbers: pd.DataFrame) -> str:
    """Say what an asymptote is, and which part of it is measured."""
    if numbers["brain_asymptote"].isna().all():
        return ""
    return (
        "The asymptote, on which verdicts rest, is the score with unlimited training images and, "
        "for several seeds, without their variation."
    ) + when(
        numbers[FLOOR].notna(),
        " A black tick marks what one seed's features are measured to hold. In a wide layer, the "
        "shaded stretch from there is extrapolated.",
    )


def about_control(numbers: pd.DataFrame, column: str) -> str:
    """Say what the control in this column is, and where there is none."""
    return (
        when(
            numbers[column].notna(),
            "The control is what a right model would score with these images, features and noise. ",
        )
        + when(
            not having(numbers, "tests_model").all(),
            "Decoding the model from the brain does not test it, so has no control and no verdict.",
        )
    ).strip()
