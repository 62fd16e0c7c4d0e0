"""The three correlations against the rank of the principal component."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS, ALL_SUBJECTS
from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import having
from integrated_reliability.figures.frame import Drawing, Plot, Target
from integrated_reliability.figures.names import layer_name, when
from integrated_reliability.figures.selection import (
    CASE,
    LAYER,
    VIEW,
    bounded,
    groups,
    joined,
    with_like_controls,
)
from integrated_reliability.figures.style import INK, ORANGE, PURPLE
from integrated_reliability.stats.reliability.intervals import root

_CORRELATIONS = {
    "r_xx": ("Model reliability (r_xx)", PURPLE, "s"),
    "r_yy": ("Brain reliability (r_yy)", ORANGE, "D"),
    "r_xy": ("Raw score (r_xy)", INK, "o"),
}
_BOUNDED = bounded(_CORRELATIONS)
_COLUMNS = [
    *(*CASE, *VIEW, "layer", "mark", "ranks", "rank", *_BOUNDED),
    *("right_model", "undefined", "time", "synthetic"),
]
# The factor between neighbouring markers of one bin, so that their intervals stay apart.
_DODGE = 1.07


def _panel_numbers(rows: pd.DataFrame, pooled: pd.DataFrame | None) -> pd.DataFrame:
    """Average each rank, and add the bins that pool the same layers and subjects."""
    rows = with_like_controls(rows)
    pool = rows[[*LAYER, "time"]].head(1)
    for column, summary in (("subject", ALL_SUBJECTS), ("layer", ALL_LAYERS)):
        pool = pool.assign(**{column: summary}) if rows[column].nunique() > 1 else pool
    ranks = rows.assign(rank=rows["dimension"].astype(int), undefined=rows["r_xy"].isna())
    means = dict.fromkeys([*_CORRELATIONS, "control"], "mean")
    ranks = ranks.groupby("rank", as_index=False).agg(
        means | {"undefined": "sum", "synthetic": "any"}
    )
    numbers = ranks.assign(**pool.iloc[0], mark="rank")
    if pooled is not None:
        bins = pooled[pooled["ranks"] != ALL_RANKS].merge(pool)
        ends = [[int(end) for end in name.split("-")] for name in bins["ranks"]]
        bins = bins.assign(mark="bin", rank=[(each[0] * each[-1]) ** 0.5 for each in ends])
        numbers = pd.concat([numbers, bins]) if len(bins) else numbers
    # A single network's control is on the scale of the brain-corrected score.
    r_xx, r_yy = (numbers[name].to_numpy(float) for name in ("r_xx", "r_yy"))
    ceiling = root(r_yy) * (root(r_xx) if np.isfinite(r_xx).any() else 1)
    return numbers.assign(right_model=numbers["control"] * ceiling)


def _draw(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    ranks, bins = (rows[rows["mark"] == mark].sort_values("rank") for mark in ("rank", "bin"))
    marks.level(axes, 0)
    axes.set_ylim(marks.limits(rows[list(_CORRELATIONS)], bins[_BOUNDED], top=1.2))
    faint: marks.Look = {"alpha": 0.45, "linewidth": 0.8} if len(bins) else {}
    for aside, (name, (words, colour, marker)) in enumerate(_CORRELATIONS.items(), start=-1):
        if ranks[name].notna().any():
            look: marks.Look = {"color": colour, "marker": marker, "markersize": 3}
            lone = look if len(ranks) == 1 else {"color": colour}
            axes.plot(ranks["rank"], ranks[name], **lone, **faint)
            marks.estimates(axes, bins["rank"] * _DODGE**aside, bins, name, **look)
            drawing.legend[words] = marks.key(**look)
    # Bins end with the layer that has the fewest PCs.
    binned = max((int(name.split("-")[-1]) for name in bins["ranks"]), default=0)
    thin = marks.RIGHT_LINE | {"linewidth": 0.9}
    for control, look in ((ranks[ranks["rank"] > binned], thin), (bins, marks.RIGHT_LINE)):
        if control["right_model"].notna().any():
            (drawing.legend[marks.RIGHT_MODEL],) = axes.plot(
                control["rank"], control["right_model"], **look
            )
    ticks = np.outer(10 ** np.arange(5), [1, 3]).ravel()
    marks.log_ticks(axes, list(ticks[ticks <= ranks["rank"].max()]))
    marks.label(axes, "PC rank", "Correlation")
    undefined = int(ranks["undefined"].sum())
    marks.remark(
        axes, layer_name(ranks["layer"].iloc[0]), when(undefined, f"{undefined:,} undefined")
    )


def plot_ranks(
    reliability: pd.DataFrame,
    figure: Target = None,
    *,
    pooled: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot r_xx, r_yy and r_xy against PC rank. `pooled` adds bins of ranks with intervals."""
    drawing = Drawing(figure, options)
    columns = [*LAYER, "dimension", *_CORRELATIONS, "control"]
    table = drawing.models(drawing.read(reliability, "reliability", columns))
    table = drawing.at_one_time(table[having(table, "ranked")], "r_xy")
    table = drawing.leading(table, CASE, "r_xy", "r_xy")
    if pooled is not None:
        pooled = drawing.read(pooled, "pooled", [*LAYER, "ranks", *_BOUNDED, "control"])
    panels = (_panel_numbers(rows, pooled) for rows in groups(table, CASE + VIEW))
    numbers = joined(panels, table).reindex(columns=_COLUMNS)
    words = [
        "Reliabilities and the raw score against the rank of the principal component. Lines are "
        "means over subjects. Where layers differ in their controls, a panel shows the layer with "
        "the highest raw score.",
        when(pooled is not None, "Markers pool ranks 1, 2-3, 4-7 and so on, with 95% intervals."),
        marks.about_control(numbers, "right_model"),
        "A right model's score falls with rank too, so the fall alone is no mismatch.",
    ]
    empty = "There are no ranks: no principal components were scored, or all are undefined."
    return drawing.grid(numbers, CASE, _draw, words, empty)
