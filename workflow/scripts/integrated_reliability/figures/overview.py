"""The one figure that a dataset's findings open on."""

from typing import Any

import pandas as pd

from integrated_reliability.figures.bases import primary, primary_ranking
from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.layers import plot_layers
from integrated_reliability.figures.ranking import plot_ranking
from integrated_reliability.figures.selection import by_layer, over_time


def plot_overview(ranking: pd.DataFrame, pooled: pd.DataFrame, **options: Any) -> Plot:
    """Plot the primary ranking or, if it has only one model, that model's layers."""
    layers = by_layer(over_time(pooled))
    models = primary_ranking(ranking, layers)
    if len(models) > 1:
        return plot_ranking(models, **options)
    return plot_layers(primary(layers), **options)
