"""Models, or layers, listed from the highest down with their paired differences."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from integrated_reliability.analysis.scored import ALL_LAYERS
from integrated_reliability.figures import marks
from integrated_reliability.figures.bases import tested_if_any, traits, view_name
from integrated_reliability.figures.frame import AROUND, Drawing, Panel, Plot, Target
from integrated_reliability.figures.names import case_name, counted, shortened, when
from integrated_reliability.figures.selection import (
    VIEW,
    bounded,
    groups,
    joined,
    over_subjects,
    with_one_asymptote,
    with_subject,
)
from integrated_reliability.figures.style import FAINT, RED
from integrated_reliability.tables.ranking import ALL_DATASETS, ALL_REGIONS, WINNER

_DIFFERENCES = {name: f"{name}_difference" for name in marks.SCORES}
_PLACE = ["subject", "region", *VIEW]
_RANKING = [
    *(*_PLACE, "rank", "population", "layer", "standing", "ranked_by", "compared_with"),
    *bounded([*marks.SCORES, "brain_asymptote"]),
    *bounded([*_DIFFERENCES.values(), "brain_asymptote_difference"]),
]
_A, _B = ["population_a", "layer_a"], ["population_b", "layer_b"]
_PAIRED = bounded(["r_xy_difference", "brain_corrected_difference", "corrected_difference"])
_COMPARISON = [*_PLACE, *_A, *_B, "r_xy_a", "r_xy_b", *_PAIRED, "control_difference"]
# In inches: a panel's width, a letter's, and a row's height with several scores or with one.
WIDTH, LETTER, _ROW, THIN_ROW = 2.7, 0.06, 0.42, 0.19
# Beyond this many, a model has one score and a name alone, and layers are left out.
_MOST_IN_FULL, _MOST_LAYERS = 12, 30


def _draw_differences(
    drawing: Drawing, rows: pd.DataFrame, axes: Axes, names: list[str], stressed: str = ""
) -> dict[str, np.ndarray]:
    """List each row's `label`, and its differences in these scores."""
    columns = {name: _DIFFERENCES[name] for name in names}
    values = rows.filter([*columns.values(), "control_difference"])
    span = marks.limits(values, rows[bounded(columns.values())], top=0.02)
    marks.listing_axes(axes, list(rows["label"]), span)
    marks.level(axes, 0, upright=False, color=FAINT)
    return marks.side_by_side(drawing, axes, rows, columns, upright=False, stressed=stressed)


def _shown_scores(rows: pd.DataFrame) -> list[str]:
    names = [name for name in marks.SCORES if rows[name].notna().any()]
    return names if len(rows) <= _MOST_IN_FULL else [rows["ranked_by"].iloc[0]]


def _draw_scores(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    names, ranked_by = _shown_scores(rows), rows["ranked_by"].iloc[0]
    span = marks.limits(rows[names], rows[bounded(names)], 0.1 if names == ["r_xy"] else 1)
    marks.listing_axes(axes, list(rows["label"]), span)
    columns = {name: name for name in names}
    marks.side_by_side(drawing, axes, rows, columns, upright=False, stressed=ranked_by)
    marks.references(drawing, axes, rows, ranked_by, upright=False)
    if "asymptote" in names:
        marks.margin(drawing, axes, upright=False)
    marks.label(axes, "Score")
    marks.remark(axes, marks.undefined(rows[ranked_by]))


def _draw_rivals(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    # The first row repeats the second's comparison.
    others = rows[bounded(_DIFFERENCES.values())].where(rows["rank"] > 1).assign(label="")
    _draw_differences(drawing, others, axes, _shown_scores(rows), rows["ranked_by"].iloc[0])
    marks.label(axes, "Difference from the first")


def _place_name(row: pd.Series) -> str:
    """Name the dataset and the region of a ranking, as far as they tell it from others."""
    region = ALL_REGIONS if row["region"] == ALL_REGIONS else case_name(row, ["region"])
    if "dataset" not in row:
        return region
    name = ALL_DATASETS if row["dataset"] == ALL_DATASETS else f"dataset {row['dataset']}"
    return ", ".join(filter(None, [shortened(name), "" if region == ALL_REGIONS else region]))


def _labelled(drawing: Drawing, rows: pd.DataFrame, *, alone: bool) -> pd.DataFrame:
    """Label the models of one ranking, or a lone model's regions, with their best layers."""
    names = rows.apply(_place_name, axis=1) if alone else rows["population"].map(shortened)
    # In a mean over regions, each region has its own best layer.
    layers = rows["layer"].map(shortened).mask(rows["region"] == ALL_REGIONS, "")
    layers = layers.mask(rows["population"].isin(drawing.baselines), "baseline")
    full = (names + "\n" + layers).str.strip("\n")
    return with_one_asymptote(rows).assign(label=full if len(rows) <= _MOST_IN_FULL else names)


def _ranking_panels(drawing: Drawing, rows: pd.DataFrame, *, alone: bool) -> list[Panel]:
    first = rows.iloc[0]
    heading = case_name(first, ["population"]) if alone else _place_name(first)
    scores = Panel([heading, view_name(*first[VIEW])], partial(_draw_scores, drawing, rows))
    if alone or len(rows) == 1:
        return [scores]
    winner = first["standing"] == WINNER and traits(first["basis"]).tests_model
    outcome = f"Winner: {shortened(first['population'])}" if winner else "No winner"
    return [scores, Panel([outcome], partial(_draw_rivals, drawing, rows))]


def plot_ranking(ranking: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each ranking's scores, and beside them each model's difference from the first."""
    drawing = Drawing(figure, options)
    places = ["dataset", "region"] if "dataset" in ranking else ["region"]
    table = drawing.read(ranking, "ranking", [*places, *_RANKING], [marks.FLOOR])
    table = tested_if_any(table if "dataset" in table else drawing.at_one_time(table, "r_xy"))
    alone = table["population"].nunique() == 1
    rankings = groups(table, VIEW if alone else [*VIEW, *places])
    rankings = drawing.first([rows for rows in rankings if rows["r_xy"].notna().any()], "rankings")
    numbers = joined(rankings, table.head(0))
    shown = [_labelled(drawing, rows, alone=alone) for rows in rankings]
    lines = [_ranking_panels(drawing, rows, alone=alone) for rows in shown]
    labels = (line for rows in shown for label in rows["label"] for line in label.split("\n"))
    width = LETTER * max(map(len, labels), default=0) + WIDTH * (1.5 if alone else 2)
    heights = [AROUND + n * (_ROW if n <= _MOST_IN_FULL else THIN_ROW) for n in map(len, shown)]
    mixed = numbers["asymptote"].notna().any() and numbers["asymptote"].isna().any()
    words = [
        "Each model with its best layer, scored on images that did not choose that layer. Bars are "
        "95% intervals.",
        marks.about_asymptotes(numbers),
        when(
            not alone,
            "Models are ordered by the score with the larger marker. Differences are paired, and "
            "their intervals allow for the number of comparisons: read them, and not the overlap "
            "of the bars on the left. A winner is credibly above every other model.",
        ),
        when(
            mixed and (not alone),
            "Against a model without seeds, the difference of asymptotes is that of single seeds.",
        ),
    ]
    drawing.legend |= marks.SCORE_LEGEND
    empty = "There is no ranking: all scores are undefined."
    return drawing.compose(numbers, lines, (width, heights), words, empty)


def _against_best(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the comparisons with the entry of highest raw score, as the other less that one."""
    a, b = [*_A, "r_xy_a", *_PAIRED[1::3]], [*_B, "r_xy_b", *_PAIRED[2::3]]
    swapped = pairs.rename(columns=dict(zip(a + b, b + a, strict=True)))
    swapped = swapped.assign(**-swapped[[*_PAIRED, "control_difference"]])
    both = pd.concat([pairs, swapped], ignore_index=True)
    rows = both.merge(both.loc[[both["r_xy_b"].fillna(-np.inf).idxmax()], _B])
    return rows.sort_values("r_xy_a", ascending=False, kind="stable")


def _entry_name(drawing: Drawing, population: str, layer: str, *, several: bool) -> str:
    if population in drawing.baselines:
        return f"baseline {shortened(population)}"
    return ", ".join(map(shortened, [population, layer] if several else [layer]))


def _draw_comparison(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    name = partial(_entry_name, drawing, several=len({*rows[_A[0]], *rows[_B[0]]}) > 1)
    labelled = rows.assign(label=[name(*entry) for entry in rows[_A].to_numpy()])
    lanes = _draw_differences(drawing, labelled, axes, list(marks.SCORES)[:3])
    if rows["control_difference"].notna().any():
        look: marks.Look = marks.RIGHT_TICK | {"marker": "|", "markersize": 7, "zorder": 1.5}
        (drawing.legend["Two right models (control)"],) = axes.plot(
            rows["control_difference"], lanes["corrected"], **look
        )
    for place in np.flatnonzero(rows["order_changes"]):
        drawing.legend["Correction changes the order"] = axes.axhspan(
            place - 0.45, place + 0.45, color=RED, alpha=0.15, linewidth=0, zorder=0
        )
    axes.set_xlabel(f"Difference from the highest:\n{name(*rows[_B].iloc[0])}")


def plot_comparison(comparison: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot how far each layer of every model is from the one with the highest raw score."""
    drawing = Drawing(figure, options)
    later = bounded(["brain_corrected_difference"])
    table = drawing.read(comparison, "comparison", [*_COMPARISON, "order_changes"], later)
    table = over_subjects(tested_if_any(drawing.at_one_time(table, "r_xy_a")))
    table = table[table["layer_a"] != ALL_LAYERS]
    # A single network's control is on another scale than a population's.
    control = table["control_difference"].where(table["corrected_difference"].notna())
    keys = with_subject(table, ["region"])
    table = drawing.leading(table.assign(control_difference=control), keys, "r_xy_difference")
    panels = [_against_best(pairs) for pairs in groups(table, _PLACE)]
    count = max(map(len, panels), default=0)
    if count > _MOST_LAYERS:
        drawing.notes.append(f"Only the {_MOST_LAYERS} layers nearest to the highest are shown.")
    numbers = joined((rows.head(_MOST_LAYERS) for rows in panels), table)
    corrected = int(numbers["corrected_difference"].notna().sum())
    words = [
        "Each layer less the one with the highest raw score, on the same images, with paired 95% "
        "intervals. The highest was chosen on these images, and the intervals do not allow for it.",
        when(
            numbers["control_difference"].notna(),
            "The control is the corrected difference that two right models would show.",
        ),
        when(
            corrected,
            f"Correction changes the order in {int(numbers['order_changes'].sum()):,} of "
            f"{counted(corrected, 'comparison')} with a fully corrected score.",
        ),
    ]
    names = (_entry_name(drawing, *entry, several=True) for entry in numbers[_A].to_numpy())
    size = (2 + LETTER * max(map(len, names), default=0), 1.1 + 0.22 * min(count, _MOST_LAYERS))
    empty = "There is nothing to compare: that takes two layers or models, with scores."
    return drawing.grid(numbers, keys, _draw_comparison, words, empty, size)
