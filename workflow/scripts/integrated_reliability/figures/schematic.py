"""Figure 1a: which instances each of the three correlations compares."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from integrated_reliability.figures.style import INK, ORANGE, PURPLE
from integrated_reliability.simulation.instances import simulate_instances, simulate_signals

_HALF = (0.13, 0.12)
_HEIGHTS = (0.72, 0.28)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    look = {"arrowstyle": "<->", "color": INK, "linewidth": 0.9, "shrinkA": 2, "shrinkB": 2}
    axes.annotate("", start, end, arrowprops=look)


def draw_schematic(axes: Axes) -> None:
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
