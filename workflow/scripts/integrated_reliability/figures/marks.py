"""Marks that several plots draw, so that each means the same everywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from integrated_reliability.figures.frame import PANEL, shortened
from integrated_reliability.figures.style import BLUE, BROWN, FAINT, GREEN, INK, ORANGE, PURPLE

RIGHT_MODEL = "A right model (control)"
RIGHT_LINE: dict[str, Any] = {"color": GREEN, "linestyle": (0, (3, 1.5)), "linewidth": 1.6}
RIGHT_TICK: dict[str, Any] = {"color": GREEN, "linestyle": "", "markersize": 11, "mew": 1.8}
SCORES: dict[str, tuple[str, dict[str, Any]]] = {
    "r_xy": ("Raw", {"color": INK, "marker": "o"}),
    "brain_corrected": ("Brain-corrected", {"color": ORANGE, "marker": "D"}),
    "corrected": ("Fully corrected", {"color": BLUE, "marker": "s"}),
    "brain_asymptote": ("Brain asymptote", {"color": BROWN, "marker": "o", "mfc": "white"}),
    "asymptote": ("Asymptote", {"color": PURPLE, "marker": "s", "mfc": "white"}),
}
ASYMPTOTES = ("brain_asymptote", "asymptote")
SIMILARITY = "Similarity $r_{xy}$"


def key(**look: Any) -> Line2D:
    """Make a line or marker for a legend."""
    return Line2D([], [], **look)


def label(axes: Axes, x: str = "", y: str = "") -> None:
    """Label axes with this library's own words, which may hold math. Never pass a user's."""
    axes.set_xlabel(x, parse_math=True)
    axes.set_ylabel(y, parse_math=True)


def _crowded(names: Sequence[str]) -> bool:
    return max(map(len, names), default=0) * len(names) > 26


def layer_panel(numbers: pd.DataFrame) -> tuple[float, float]:
    """Size a panel, in inches, with room for its layers' names."""
    names = [shortened(name) for name in numbers["layer"].unique()]
    return PANEL[0], 2.2 + (0.055 * max(map(len, names)) if _crowded(names) else 0)


def name_layers(axes: Axes, layers: Sequence[str]) -> None:
    """Put layers on the x axis, at 0, 1, 2 and so on; of very many, name every few."""
    step = -(-len(layers) // 12)
    names = [shortened(name) for name in layers[::step]]
    # Slanted names would reach out to the left, and squeeze the panel under its title.
    turn = 90 if _crowded(names) else 0
    axes.set_xticks(range(0, len(layers), step), names, parse_math=False, rotation=turn)
    axes.set_xlim(-0.6, len(layers) - 0.4)


def log_ticks(axes: Axes, ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, with plain numbers at these places."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.minorticks_off()


def draw_margin(
    axes: Axes, margin: float | None, legend: dict[str, Artist], *, upright: bool = True
) -> None:
    """Draw the level that a verdict compares a score with, if it is known."""
    if margin is not None:
        look: dict[str, Any] = {"color": FAINT, "linestyle": ":", "linewidth": 1, "zorder": 0.5}
        line = axes.axhline if upright else axes.axvline
        legend[f"Margin of verdicts ({margin:g})"] = line(margin, **look)


def band(axes: Axes, places: ArrayLike, rows: pd.DataFrame, name: str, colour: Any) -> None:
    """Shade a column's interval, up to the panel's edges. The y limits must already be set."""
    low, high = (
        np.clip(rows[name + end].to_numpy(float), *axes.get_ylim()) for end in ("_low", "_high")
    )
    axes.fill_between(np.asarray(places, float), low, high, color=colour, alpha=0.16, linewidth=0)


def limits(values: ArrayLike, bounds: ArrayLike = (), top: float = 1) -> tuple[float, float]:
    """Span 0 to `top`, every value, and bounds that are not so far out as to hide the rest."""
    shown = np.append(np.asarray(values, float), [0, top])
    low, high = np.nanmin(shown), np.nanmax(shown)
    reach = max((high - low) / 2, 0.15)
    shown = np.append(shown, np.clip(np.asarray(bounds, float), low - reach, high + reach))
    low, high = np.nanmin(shown), np.nanmax(shown)
    room = 0.04 * (high - low) or 0.05
    return low - room, high + room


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
    places = np.asarray(places, float)
    ends = axes.get_ylim() if upright else axes.get_xlim()
    value, low, high = (rows[name + end].to_numpy(float) for end in ("", "_low", "_high"))

    def plot(where: np.ndarray, values: np.ndarray, **options: Any) -> Line2D:
        return axes.plot(*((where, values) if upright else (values, where)), **options)[0]

    lines = axes.vlines if upright else axes.hlines
    width = 1 if len(places) <= 30 else 0.4
    lines(places, np.clip(low, *ends), np.clip(high, *ends), color=look["color"], linewidth=width)
    for beyond, end, arrow in zip(
        (low < ends[0], high > ends[1]), ends, "v^" if upright else "<>", strict=True
    ):
        if beyond.any():
            arrows = {"marker": arrow, "linestyle": "", "color": look["color"], "clip_on": False}
            plot(places[beyond], np.full(beyond.sum(), end), **arrows)
    return plot(places, value, **({"marker": "o", "linestyle": ""} | look))
