"""All the figures of one dataset."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from integrated_reliability.errors import InputError
from integrated_reliability.figures.added import plot_added, plot_missed
from integrated_reliability.figures.bases import primary
from integrated_reliability.figures.figure1 import plot_figure1
from integrated_reliability.figures.files import read_dimensions
from integrated_reliability.figures.forecasts import plot_learning, plot_plan
from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.gap import plot_gap
from integrated_reliability.figures.layers import plot_curves, plot_layers
from integrated_reliability.figures.overview import plot_overview
from integrated_reliability.figures.ranking import plot_comparison, plot_ranking
from integrated_reliability.figures.ranks import plot_ranks
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    by_layer,
    groups,
    highest,
    with_like_controls,
)
from integrated_reliability.figures.similarity import plot_similarity
from integrated_reliability.figures.time_course import plot_time_course
from integrated_reliability.storage.atomic import FilePath


def drawn_layers(pooled: pd.DataFrame, *, every_layer: bool = False) -> pd.DataFrame:
    """List the layers whose dimensions are drawn, and the bin in which models score highest."""
    layers = by_layer(pooled)
    if layers["time"].notna().any():
        layers = layers.merge(highest(primary(layers), "time", "r_xy")[["time"]].head(1))
    if not every_layer:
        layers = pd.concat(map(with_like_controls, groups(layers, CASE + VIEW)))
    return layers[[*CASE, *VIEW, "layer", "time"]].drop_duplicates()


def dataset_plots(
    tables: Mapping[str, pd.DataFrame],
    dimensions: Sequence[FilePath],
    stimuli: Sequence[tuple[str, FilePath]],
    options: Mapping[str, Any],
) -> Iterator[tuple[str, Plot]]:
    """Yield each of a dataset's figures with its name.

    `dimensions` has the parts of the reliability table, and `stimuli` is as for `plot_missed`.
    """
    pooled, ranking = tables["pooled"], tables["ranking"]
    layers = drawn_layers(pooled, every_layer=options["colour_by"] == "layer")
    reliability = read_dimensions(dimensions, layers)
    learning, plan = (tables[name].merge(layers[["time"]].head(1)) for name in ("learning", "plan"))
    yield "overview", plot_overview(ranking, pooled, **options)
    yield "time_course", plot_time_course(tables["time_course"], pooled=pooled, **options)
    yield "added", plot_added(tables["added"], **options)
    try:
        yield "missed", plot_missed(tables["missed"], stimuli=stimuli, **options)
    except InputError as error:
        # A study of features alone need not have every image.
        logging.warning("The missed images cannot be shown. %s", error)
        yield "missed", plot_missed(tables["missed"], stimuli=[], **options)
    yield "ranking", plot_ranking(ranking, **options)
    yield "curves", plot_curves(pooled, **options)
    yield "layers", plot_layers(pooled, **options)
    yield "similarity", plot_similarity(reliability, **options)
    yield "learning", plot_learning(learning, **options)
    yield "gap", plot_gap(tables["gap"], **options)
    yield "ranks", plot_ranks(reliability, pooled=pooled, **options)
    yield "plan", plot_plan(plan, reliability=reliability, **options)
    yield "comparison", plot_comparison(tables["comparison"], **options)
    yield "figure1", plot_figure1(tables["simulation"], reliability=reliability, **options)
