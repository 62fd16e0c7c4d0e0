"""A figure after the paper's Figure 1: its simulations, and a run's own data beside panel d."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from integrated_reliability.figures import marks, scatter
from integrated_reliability.figures.frame import (
    PANEL,
    Plot,
    Target,
    about_control,
    canvas,
    caption,
    case_name,
    remark,
    title,
)
from integrated_reliability.figures.selection import (
    CASE,
    GEOMETRY,
    RANKED,
    groups,
    leading_cases,
    require,
    view_name,
)
from integrated_reliability.figures.style import GREY, INK, ORANGE, PURPLE, resolve_style
from integrated_reliability.simulation.instances import simulate_instances, simulate_signals

_PREFERRED = [
    ("model_pc", "subjects"),
    ("model_pc", "trials"),
    ("brain_pc", "trials"),
    ("channel", "trials"),
    *((basis, replicates) for basis in GEOMETRY for replicates in ("subjects", "trials")),
]
_TITLES = {"b": "Similarity sets the bound", "c": "Reliability sets the bound"}
_RANK_COLOURS = "flare_r"
_CREDIT = "After Figure 1 of Chen & Bonner. No panel shows that paper's own results."
_HALF = (0.13, 0.12)
_HEIGHTS = (0.72, 0.28)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    look = {"arrowstyle": "<->", "color": INK, "linewidth": 0.9, "shrinkA": 2, "shrinkB": 2}
    axes.annotate("", start, end, arrowprops=look)


def _draw_schematic(axes: Axes) -> None:
    """Draw two instances of a model and of a brain, as small stimuli x dimensions matrices."""
    rng = np.random.default_rng(0)
    signals = simulate_signals(np.full(6, 0.8), 6, rng)
    sides = (("Model X", "seed", 0.2, PURPLE, "xx"), ("Brain Y", "trial", 0.8, ORANGE, "yy"))
    for signal, (name, instance, x, colour, pair) in zip(signals, sides, strict=True):
        shades = LinearSegmentedColormap.from_list(name, ["white", colour])
        instances = simulate_instances(signal, np.full(6, 0.8), 2, 0, rng)
        for number, (y, values) in enumerate(zip(_HEIGHTS, instances, strict=True), start=1):
            edges = (
                np.linspace(c - half, c + half, 7) for c, half in zip((x, y), _HALF, strict=True)
            )
            axes.pcolormesh(*edges, values, cmap=shades, vmin=-2.5, vmax=1.5)
            beside = y + (0.16 if number == 1 else -0.17)
            axes.text(x, beside, f"{instance} {number}", ha="center", va="center", size="small")
        axes.text(x, 0.97, name, ha="center", va="center")
        _arrow(axes, (x, _HEIGHTS[0] - _HALF[1]), (x, _HEIGHTS[1] + _HALF[1]))
        outward = x + np.sign(x - 0.5) * 0.1
        axes.text(outward, 0.5, f"$r_{{{pair}}}$", ha="center", va="center", parse_math=True)
    for start in _HEIGHTS:
        for end in _HEIGHTS:
            _arrow(axes, (0.2 + _HALF[0], start), (0.8 - _HALF[0], end))
    axes.text(0.5, 0.78, "$r_{xy}$", ha="center", va="center", parse_math=True)
    formula = r"Ceiling of $r_{xy}$: $\sqrt{r_{xx}r_{yy}}$"
    axes.text(0.5, -0.03, formula, ha="center", va="center", parse_math=True)
    axes.set(xlim=(0, 1), ylim=(-0.1, 1.03))
    axes.set_axis_off()


def _data_rows(reliability: pd.DataFrame) -> pd.DataFrame:
    """Choose for each case the rows nearest to the paper's analysis that have anything to show."""
    chosen = []
    for case in groups(reliability, CASE):
        views = [
            case[(case["basis"] == basis) & (case["replicates"] == replicates)]
            for basis, replicates in _PREFERRED
        ]
        chosen.append(
            max(
                views,
                key=lambda rows: (
                    rows["corrected"].notna().any(),
                    (rows["brain_ceiling"].notna() & rows["r_xy"].notna()).any(),
                    len(rows) > 0,
                ),
            )
        )
    return pd.concat(chosen or [reliability])


def _letter(axes: Axes, letter: str) -> None:
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset fontsize"}
    axes.annotate(letter, (0, 1), (-2.4, 1.3), weight="bold", size="x-large", **place)


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(rank=pd.to_numeric(rows["dimension"].where(rows["basis"].isin(RANKED))))


def _draw_simulated(
    axes: Axes, rows: pd.DataFrame, norm: LogNorm, legend: dict[str, Artist]
) -> None:
    panel = rows["panel"].iloc[0]
    points = rows.dropna(subset="ceiling")
    undefined = f"{len(rows) - len(points):,} undefined" if len(points) < len(rows) else ""
    if panel == "d":
        scatter.draw_points(axes, points, hue="rank", hue_norm=norm, palette=_RANK_COLOURS)
        title(axes, "Simulated", "Both fall with PC rank")
        remark(axes, undefined)
    else:
        conditions = list(rows["condition"].unique())
        colours = sns.color_palette("mako" if panel == "b" else "viridis", len(conditions))
        palette = dict(zip(conditions, colours, strict=True))
        scatter.draw_points(axes, points, hue="condition", palette=palette)
        keys = [marks.key(marker="o", linestyle="", color=colour) for colour in colours]
        tight: dict[str, Any] = {"handletextpad": 0, "borderaxespad": 0, "labelspacing": 0.2}
        axes.legend(keys, conditions, loc="upper left", fontsize="small", title=undefined, **tight)
        title(axes, "Simulated", _TITLES[panel])
    scatter.draw_diagonal(axes, points, "integrated_reliability", legend)
    _letter(axes, panel)


def plot_figure1(
    simulation: pd.DataFrame,
    figure: Target = None,
    *,
    reliability: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot the schematic and the three simulations.

    Args:
        simulation: the table from `simulate_figure1`.
        figure: an empty figure or subfigure to draw in; by default a new one.
        reliability: the table from `analyse`, to set beside panel d.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(simulation, "simulation", ["panel", "condition", "integrated_reliability", "r_xy"])
    simulated = simulation.rename(columns={"integrated_reliability": "ceiling"})
    simulated = simulated.assign(mark="dimension", rank=simulated["dimension"].astype(int))
    numbers, cases, note = simulated, [], ""
    if reliability is not None:
        require(reliability, "reliability", [*scatter.NEEDED, "corrected"])
        table, note = leading_cases(reliability, CASE, style.rows, "r_xy")
        data = _ranked(scatter.scatter_numbers(_data_rows(table), style.points))
        numbers = pd.concat([simulated, data.assign(panel="d", condition="run")], ignore_index=True)
        cases = [rows for region in groups(data, ["region"]) for rows in groups(region, CASE)]
    synthetic = any(rows["synthetic"].any() for rows in cases)
    columns = 3 if cases else 2
    lines = math.ceil((4 + len(cases)) / columns)
    size = (columns * PANEL[0] + 0.6, lines * (PANEL[1] + 0.15))
    norm = LogNorm(1, numbers["rank"].max())
    with canvas(figure, size, style, synthetic=synthetic, note=f"{_CREDIT} {note}") as drawn:
        places = drawn.figure.add_gridspec(lines, columns)
        panels = [drawn.figure.add_subplot(places[place]) for place in range(4 + len(cases))]
        _draw_schematic(panels[0])
        title(panels[0], "Schematic", "Three correlations")
        _letter(panels[0], "a")
        for axes, rows in zip(panels[1:4], groups(simulated, ["panel"]), strict=True):
            _draw_simulated(axes, rows, norm, drawn.legend)
        by_rank = {"hue": "rank", "hue_norm": norm, "palette": _RANK_COLOURS}
        for axes, rows in zip(panels[4:], cases, strict=True):
            first = rows.iloc[0]
            colouring = by_rank if first["basis"] in RANKED else {"color": GREY}
            scatter.draw_scatter(axes, rows, drawn.legend, **colouring)
            source = "Synthetic data" if first["synthetic"] else "This run"
            view = view_name(first["basis"], first["replicates"])
            title(axes, source, case_name(first, CASE), view)
        scale = panels[3].inset_axes((0.08, 0.5, 0.04, 0.34))
        bar = drawn.figure.colorbar(ScalarMappable(norm, _RANK_COLOURS), cax=scale)
        ticks = [10**power for power in range(int(math.log10(numbers["rank"].max())) + 1)]
        bar.set_ticks(ticks, labels=[f"{tick:,}" for tick in ticks], size="small")
        bar.minorticks_off()
        scale.invert_yaxis()
        scale.set_title("PC rank", loc="left", size="small", pad=4)
    return Plot(drawn.figure, numbers, _caption(simulated, cases, note), style)


def _caption(simulated: pd.DataFrame, cases: list[pd.DataFrame], note: str) -> str:
    def conditions(panel: str) -> str:
        return "; ".join(simulated.loc[simulated["panel"] == panel, "condition"].unique())

    words = (
        f"{_CREDIT} (a) Reliabilities compare instances of one side, and similarity compares the "
        f"two sides. (b) Simulated, with varied true similarity ({conditions('b')}): it is the "
        "slope of each line. (c) Simulated, with a right model and varied "
        f"reliability ({conditions('c')}). (d) Simulated, with both falling exponentially over "
        f"{simulated['rank'].max():,} PCs. Simulated arrays need no fitting, so there a right "
        "model lies on the diagonal."
    )
    if not cases:
        return words
    data = pd.concat(cases)
    return caption(
        data,
        words,
        "Beside it are this run's dimensions; the simulation was not fitted to them.",
        about_control(data, "right_model"),
        "A right model's curve bends below the diagonal too, so the bend alone is no mismatch.",
        note,
    )
