"""The three correlations against the rank of the principal component."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS, ALL_RANKS
from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import (
    Plot,
    Target,
    about_control,
    caption,
    grid,
    remark,
    shortened,
)
from integrated_reliability.figures.selection import (
    CASE,
    RANKED,
    VIEW,
    bounded,
    groups,
    leading_cases,
    over_layers,
    over_subjects,
    require,
    where_tested,
    with_like_controls,
)
from integrated_reliability.figures.style import INK, ORANGE, PURPLE, resolve_style
from integrated_reliability.stats.reliability.intervals import root

_CORRELATIONS = {
    "r_xx": ("Model reliability $r_{xx}$", PURPLE, "s"),
    "r_yy": ("Brain reliability $r_{yy}$", ORANGE, "D"),
    "r_xy": ("Similarity $r_{xy}$", INK, "o"),
}
_BOUNDED = bounded(_CORRELATIONS)
_COLUMNS = [
    *CASE,
    *VIEW,
    "layer",
    "mark",
    "ranks",
    "rank",
    *_BOUNDED,
    "right_model",
    "undefined",
    "synthetic",
]
# The factor between neighbouring markers of one bin, so that their intervals stay apart.
_DODGE = 1.07


def _by_rank(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(rank=table["dimension"].astype(int), undefined=table["r_xy"].isna())
    means = dict.fromkeys([*_CORRELATIONS, "control"], "mean")
    several = table.groupby(CASE + VIEW, observed=True)["layer"].transform("nunique") > 1
    table = table.assign(layer=table["layer"].astype(object).mask(several, ALL_LAYERS))
    ranks = table.groupby([*CASE, *VIEW, "layer", "rank"], sort=False, observed=True)
    numbers = ranks.agg(means | {"undefined": "sum", "synthetic": "any"}).reset_index()
    ceiling = root(numbers["r_xx"].to_numpy(float)) * root(numbers["r_yy"].to_numpy(float))
    return numbers.assign(mark="rank", right_model=numbers["control"] * ceiling)


def _by_bin(pooled: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Take the bins that pool the same layers and subjects as `table` has."""
    bins = pooled[pooled["ranks"] != ALL_RANKS].merge(table[CASE + VIEW].drop_duplicates())
    for column, widest in (("subject", over_subjects), ("layer", over_layers)):
        # Rows of one subject or layer must not be drawn with the bins of all of them.
        names = table[[*CASE, *VIEW, column]].drop_duplicates()
        shared = names.duplicated(CASE + VIEW, keep=False)
        several = bins.merge(names.loc[shared, CASE + VIEW].drop_duplicates())
        bins = pd.concat([bins.merge(names[~shared]), widest(several)], ignore_index=True)
    ends = [[int(end) for end in ranks.split("-")] for ranks in bins["ranks"]]
    return bins.assign(
        mark="bin",
        rank=[(each[0] * each[-1]) ** 0.5 for each in ends],
        right_model=bins["control"] * bins["integrated_reliability"],
    )


def _draw(axes: Axes, rows: pd.DataFrame, legend: dict[str, Artist]) -> None:
    ranks, bins = (rows[rows["mark"] == mark].sort_values("rank") for mark in ("rank", "bin"))
    axes.axhline(0, color="0.9", linewidth=0.6, zorder=0)
    axes.set_ylim(marks.limits(rows[list(_CORRELATIONS)], bins[_BOUNDED], top=1.2))
    faint: dict[str, Any] = {"alpha": 0.45, "linewidth": 0.8} if len(bins) else {}
    for aside, (name, (words, colour, marker)) in enumerate(_CORRELATIONS.items(), start=-1):
        if ranks[name].notna().any():
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3}
            lone = look if len(ranks) == 1 else {"color": colour}
            axes.plot(ranks["rank"], ranks[name], **lone, **faint)
            marks.estimates(axes, bins["rank"] * _DODGE**aside, bins, name, **look)
            legend[words] = marks.key(**look)
    # Bins end with the layer that has the fewest PCs.
    binned = max((int(name.split("-")[-1]) for name in bins["ranks"]), default=0)
    thin: dict[str, Any] = {**marks.RIGHT_LINE, "linewidth": 0.9}
    for control, look in ((ranks[ranks["rank"] > binned], thin), (bins, marks.RIGHT_LINE)):
        if control["right_model"].notna().any():
            (legend[marks.RIGHT_MODEL],) = axes.plot(
                control["rank"], control["right_model"], **look
            )
    ticks = np.outer(10 ** np.arange(5), [1, 3]).ravel()
    marks.log_ticks(axes, list(ticks[ticks <= ranks["rank"].max()]))
    marks.label(axes, "PC rank", "Correlation")
    unknown = [name for name in _CORRELATIONS if ranks[name].isna().all()]
    undefined = int(ranks["undefined"].sum())
    notes = [
        f"{', '.join(unknown)} unknown" if unknown else "",
        f"{undefined:,} undefined" if undefined else "",
    ]
    layer = ranks["layer"].iloc[0]
    which = "All layers" if layer == ALL_LAYERS else f"Layer {shortened(layer)}"
    remark(axes, which, "; ".join(filter(None, notes)))


def plot_ranks(
    reliability: pd.DataFrame,
    figure: Target = None,
    *,
    pooled: pd.DataFrame | None = None,
    **options: Any,
) -> Plot:
    """Plot r_xx, r_yy and r_xy against PC rank, as means over the table's subjects.

    Args:
        reliability: the table from `analyse`, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        pooled: the pooled table, which adds bins of ranks with their intervals.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    require(reliability, "reliability", [*CASE, *VIEW, "dimension", *_CORRELATIONS, "control"])
    ranked = reliability[reliability["basis"].isin(RANKED)]
    table, note = leading_cases(where_tested(ranked, "control"), CASE, style.rows, "r_xy")
    table = pd.concat([*map(with_like_controls, groups(table, CASE + VIEW))] or [table])
    parts = [_by_rank(table)]
    if pooled is not None and len(table):
        require(pooled, "pooled", ["ranks", *_BOUNDED])
        parts.append(_by_bin(where_tested(pooled, "control"), table))
    numbers = pd.concat(parts, ignore_index=True).reindex(columns=_COLUMNS)
    empty = "There are no ranks: neither brain_pc nor model_pc was scored."
    synthetic = bool(reliability["synthetic"].any())
    with grid(figure, numbers, CASE, style, note=note, empty=empty, synthetic=synthetic) as drawn:
        drawn.legend_has_math = True
        for axes, rows in drawn.panels:
            _draw(axes, rows, drawn.legend)
    words = [
        "Reliabilities and similarity against the rank of the principal component, up to rank "
        f"{numbers['rank'].max():.0f}. Lines are means over subjects. Where layers differ in "
        "their controls, a panel shows the layer with the highest similarity.",
        "Markers pool ranks 1, 2-3, 4-7 and so on, with 95% intervals." if len(parts) > 1 else "",
        about_control(numbers, "right_model"),
        "A right model's similarity falls with rank too, so the fall alone is no mismatch.",
    ]
    text = caption(reliability, *(words if len(numbers) else [empty]), note)
    return Plot(drawn.figure, numbers, text, style)
