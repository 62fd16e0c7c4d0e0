"""A figure after the paper's Figure 1: its simulations, and a run's own data beside panel d."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from integrated_reliability.figures import marks, similarity
from integrated_reliability.figures.bases import having, view_name
from integrated_reliability.figures.frame import PANEL, Drawing, Panel, Plot, Target
from integrated_reliability.figures.names import case_name
from integrated_reliability.figures.selection import CASE, VIEW, groups, joined
from integrated_reliability.figures.style import GREY, INK, ORANGE, PURPLE
from integrated_reliability.simulation.instances import simulate_instances, simulate_signals

_TITLES = ("Similarity sets the bound", "Reliability sets the bound", "Both fall with PC rank")
_RANK_COLOURS = LinearSegmentedColormap.from_list("rank", ["#4b2362", "#c14168", "#edb081"])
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
    _letter(axes, "a")


def _letter(axes: Axes, letter: str) -> None:
    place: marks.Look = {"xycoords": "axes fraction", "textcoords": "offset fontsize"}
    axes.annotate(letter, (0, 1), (-2.4, 1.3), weight="bold", size="x-large", **place)


def _nearest_to_the_paper(case: pd.DataFrame) -> pd.DataFrame:
    """Choose one basis. The paper decodes a model's PCs, with subjects as the replicates."""
    return max(
        groups(case, VIEW),
        key=lambda rows: (
            rows["corrected"].notna().any(),
            not having(rows, "tests_model").all(),
            having(rows, "ranked").all(),
            having(rows, "fits").all(),
            (rows["replicates"] == "subjects").all(),
        ),
    )


def _draw_simulated(drawing: Drawing, rows: pd.DataFrame, norm: LogNorm, axes: Axes) -> None:
    letter, points = rows["panel"].iloc[0], rows.dropna(subset="ceiling")
    if letter == "d":
        similarity.draw_points(axes, points, _RANK_COLOURS(norm(points["rank"].to_numpy())))
        marks.remark(axes, marks.undefined(rows["ceiling"]))
        scale = axes.inset_axes((0.08, 0.5, 0.04, 0.34))
        bar = axes.figure.colorbar(ScalarMappable(norm, _RANK_COLOURS), cax=scale)
        ticks = [10**power for power in range(int(math.log10(norm.vmax or 1)) + 1)]
        bar.set_ticks(ticks, labels=[f"{tick:,}" for tick in ticks], size="small")
        bar.minorticks_off()
        scale.invert_yaxis()
        scale.set_title("PC rank", loc="left", size="small", pad=4)
    else:
        codes, conditions = pd.factorize(points["condition"])
        colours = colormaps["viridis"](np.linspace(0.1, 0.8, len(conditions)))
        similarity.draw_points(axes, points, colours[codes])
        keys = [marks.key(marker="o", linestyle="", color=colour) for colour in colours]
        tight: marks.Look = {"handletextpad": 0, "borderaxespad": 0, "labelspacing": 0.2}
        title = marks.undefined(rows["ceiling"])
        axes.legend(keys, conditions, loc="upper left", fontsize="small", title=title, **tight)
    similarity.draw_diagonal(drawing, points, axes, "integrated_reliability")
    _letter(axes, letter)


def _run_panel(drawing: Drawing, rows: pd.DataFrame, norm: LogNorm) -> Panel:
    first, ranks = rows.iloc[0], rows.loc[rows["mark"] == "dimension", "rank"].to_numpy(float)
    colours = _RANK_COLOURS(norm(ranks)) if np.isfinite(ranks).all() else GREY
    source = "Synthetic data" if first["synthetic"] else "This run"
    title = [source, case_name(first, CASE), view_name(*first[VIEW])]
    return Panel(title, partial(similarity.draw_scatter, drawing, rows, colours=colours))


def plot_figure1(
    simulation: pd.DataFrame,
    figure: Target = None,
    *,
    reliability: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot a schematic, the simulations of `simulate_figure1`, and any `reliability` table."""
    drawing = Drawing(figure, options)
    drawing.read(simulation, "simulation", ["panel", "condition", "integrated_reliability", "r_xy"])
    # The simulations' titles say what they are.
    drawing.synthetic, drawing.notes = False, [_CREDIT]
    simulated = simulation.rename(columns={"integrated_reliability": "ceiling"})
    simulated = simulated.assign(mark="dimension", rank=simulated["dimension"].astype(int))
    conditions = simulated.groupby("panel")["condition"].unique().map("; ".join)
    words = [
        "(a) Reliabilities compare instances of one side, and similarity compares the two sides. "
        f"(b) Simulated, with varied true similarity ({conditions['b']}): it is the slope of each "
        f"line. (c) Simulated, with a right model and varied reliability ({conditions['c']}). (d) "
        f"Simulated, with both falling exponentially over {simulated['rank'].max():,} PCs. "
        "Simulated arrays need no fitting, so there a right model lies on the diagonal."
    ]
    numbers, cases = simulated, []
    if reliability is not None:
        table = similarity.dimensions_to_draw(drawing, reliability)
        table = joined(map(_nearest_to_the_paper, groups(table, CASE)), table)
        data = similarity.scatter_numbers(table, drawing.style.points)
        data["rank"] = pd.to_numeric(data["dimension"].where(having(data, "ranked")))
        cases = [rows for region in groups(data, ["region"]) for rows in groups(region, CASE)]
    if cases:
        numbers = pd.concat([simulated, data.assign(panel="d", condition="run")], ignore_index=True)
        words += [
            "Beside it are this run's dimensions; the simulation was not fitted to them.",
            marks.about_control(data, "right_model"),
            "A right model's curve bends below the diagonal too, so the bend alone is no mismatch.",
        ]
    norm = LogNorm(1, numbers["rank"].max())
    panels = [Panel(["Schematic", "Three correlations"], _draw_schematic)]
    for title, rows in zip(_TITLES, groups(simulated, ["panel"]), strict=True):
        panels.append(Panel(["Simulated", title], partial(_draw_simulated, drawing, rows, norm)))
    panels += [_run_panel(drawing, rows, norm) for rows in cases]
    count = 3 if cases else 2
    lines = [panels[start : start + count] for start in range(0, len(panels), count)]
    size = (count * PANEL[0] + 0.6, [PANEL[1] + 0.15] * len(lines))
    return drawing.compose(numbers, lines, size, words)
