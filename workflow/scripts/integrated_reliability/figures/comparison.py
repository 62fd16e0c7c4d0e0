"""Paired differences between layers and populations, before and after correction."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS
from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import (
    Plot,
    Target,
    caption,
    counted,
    grid,
    shortened,
    with_subject,
)
from integrated_reliability.figures.selection import (
    VIEW,
    bounded,
    groups,
    leading_cases,
    over_subjects,
    require,
    tested_if_any,
    where_tested,
)
from integrated_reliability.figures.style import INK, RED, resolve_style

_SHARED = ["subject", "region", *VIEW]
_SCORES = {
    f"{name}_difference": marks.SCORES[name] for name in ("r_xy", "brain_corrected", "corrected")
}
_BOUNDED = bounded(_SCORES)
_A, _B = ["population_a", "layer_a"], ["population_b", "layer_b"]
_COLUMNS = [*_SHARED, *_A, *_B, *_BOUNDED, "control_difference", "order_changes", "synthetic"]
_MOST_ENTRIES = 30
_STEP = 0.25


def _reversed(pairs: pd.DataFrame) -> pd.DataFrame:
    """Give the same comparisons as b less a."""
    a, b = [*_A, "r_xy_a", *_BOUNDED[1::3]], [*_B, "r_xy_b", *_BOUNDED[2::3]]
    swapped = pairs.rename(columns=dict(zip(a + b, b + a, strict=True)))
    return swapped.assign(**{name: -swapped[name] for name in [*_BOUNDED, "control_difference"]})


def _against_best(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the comparisons with the entry of highest raw score, as the other less that one."""
    both = pd.concat([pairs, _reversed(pairs)], ignore_index=True)
    best = both.loc[both["r_xy_b"].fillna(-np.inf).idxmax(), _B]
    rows = both[(both[_B] == best).all(axis=1)]
    return rows.sort_values("r_xy_a", ascending=False, kind="stable").reset_index(drop=True)


def _entries(table: pd.DataFrame, numbers: pd.DataFrame) -> list[tuple[str, str]]:
    """List the populations and layers that are drawn, in the order of the table."""

    def named(rows: pd.DataFrame) -> list[tuple[str, str]]:
        return list(dict.fromkeys(map(tuple, rows[_A + _B].to_numpy().reshape(-1, 2))))

    drawn = set(named(numbers))
    return [entry for entry in named(table) if entry in drawn]


def _draw(
    axes: Axes, rows: pd.DataFrame, entries: list[tuple[str, str]], legend: dict[str, Artist]
) -> None:
    places, best = (
        np.array([entries.index(tuple(entry)) for entry in rows[side].to_numpy()])
        for side in (_A, _B)
    )
    axes.set_xlim(marks.limits(rows[[*_SCORES, "control_difference"]], rows[_BOUNDED], top=0.02))
    axes.set_ylim(len(entries) - 0.4, -0.6)
    axes.axvline(0, color="0.8", linewidth=0.6, zorder=0)
    for step, (name, (words, look)) in zip((-_STEP, 0, _STEP), _SCORES.items(), strict=True):
        if rows[name].notna().any():
            legend[words] = marks.estimates(
                axes, places + step, rows, name, upright=False, markersize=3, **look
            )
    if rows["control_difference"].notna().any():
        look = marks.RIGHT_TICK | {"marker": "|", "markersize": 7, "zorder": 1.5}
        (legend["Two right models (control)"],) = axes.plot(
            rows["control_difference"], places + _STEP, **look
        )
    best = np.unique(best)
    (legend["Highest raw score"],) = axes.plot(0 * best, best, "*", color=INK, markersize=7)
    for place in places[rows["order_changes"].to_numpy(bool)]:
        legend["Correction changes the order"] = axes.axhspan(
            place - 0.45, place + 0.45, color=RED, alpha=0.15, linewidth=0, zorder=0
        )
    undefined = rows["corrected_difference"].isna().sum()
    marks.label(
        axes,
        "Difference from the highest"
        + (f"\n({undefined} fully corrected undefined)" if undefined else ""),
    )
    axes.locator_params("x", nbins=4)


def plot_comparison(comparison: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot how far each layer and population is from the one with the highest raw score.

    Args:
        comparison: the comparison table, or any of its rows.
        figure: an empty figure or subfigure to draw in; by default a new one.
        **options: keys of a config's `figures`.
    """
    style = resolve_style(options)
    optional = bounded(["brain_corrected_difference"])
    table = require(comparison, "comparison", [*_COLUMNS, "r_xy_a", "r_xy_b"], optional)
    table = where_tested(over_subjects(tested_if_any(table)), "control_difference")
    # A single network's control is on another scale than a population's.
    table = table.assign(
        control_difference=table["control_difference"].where(table["corrected_difference"].notna())
    )
    keys = with_subject(table, ["region"])
    table, note = leading_cases(table, keys, style.rows)
    # Means over layers are compared among themselves.
    families = groups(table.assign(means=table["layer_a"] == ALL_LAYERS), [*_SHARED, "means"])
    numbers = pd.concat([*map(_against_best, families)] or [table])[_COLUMNS]
    # All panels share their rows. The index is an entry's place in its own panel.
    nearest = numbers.sort_index(kind="stable")[_A].drop_duplicates()
    numbers = numbers.merge(nearest.head(_MOST_ENTRIES))
    if len(nearest) > _MOST_ENTRIES:
        note = f"{note} Only the {_MOST_ENTRIES} layers nearest to the highest are shown.".strip()
    entries = _entries(table, numbers)
    several = len({population for population, _ in entries}) > 1
    names = [", ".join(map(shortened, entry[not several :])) for entry in entries]
    empty = "There is nothing to compare: that takes two layers or populations."
    shape: dict[str, Any] = {
        "panel": (2.2, 1.0 + 0.2 * len(entries)),
        "margin": 0.055 * max(map(len, names), default=0),
    }
    with grid(figure, numbers, keys, style, note=note, empty=empty, **shape) as drawn:
        for axes, rows in drawn.panels:
            _draw(axes, rows, entries, drawn.legend)
            first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
            axes.set_yticks(
                range(len(names)), names if first else [""] * len(names), parse_math=False
            )
    words = [
        "Each layer less the one with the highest raw score, on the same images, with paired 95% "
        "intervals. The highest was chosen on these images, and the intervals do not allow for it.",
        "Means over layers are compared among themselves."
        if (numbers["layer_a"] == ALL_LAYERS).any()
        else "",
        "The control is the corrected difference that two right models would show."
        if numbers["control_difference"].notna().any()
        else "",
        f"Correction changes the order in {int(numbers['order_changes'].sum()):,} of "
        f"{counted(int(numbers['corrected_difference'].notna().sum()), 'comparison')} with a "
        "fully corrected score."
        if numbers["corrected_difference"].notna().any()
        else "",
    ]
    text = caption(numbers, *(words if len(numbers) else [empty]), note)
    return Plot(drawn.figure, numbers, text, style)
