"""The one figure that a dataset's findings open on."""

from typing import Any

import pandas as pd

from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.layers import plot_layers
from integrated_reliability.figures.ranking import plot_ranking
from integrated_reliability.figures.selection import by_layer, leading_ranking, leading_view


def plot_overview(ranking: pd.DataFrame, pooled: pd.DataFrame, **options: Any) -> Plot:
    """Plot the leading ranking or, if there is only one model, its layers in the leading basis."""
    layers = by_layer(pooled)
    models = leading_ranking(ranking, layers)
    if len(models) > 1:
        return plot_ranking(models, **options)
    return plot_layers(leading_view(layers), **options)
