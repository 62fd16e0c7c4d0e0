"""The workflow's figures as functions on its tables, for notebooks.

Each takes a table or any of its rows; `figure`, an empty figure or subfigure to draw in; and as
options the keys of a config's `figures`, the verdicts' `margin`, and the names of `baselines`.
"""

from integrated_reliability.figures.added import plot_added, plot_missed
from integrated_reliability.figures.figure1 import plot_figure1
from integrated_reliability.figures.forecasts import plot_learning, plot_plan
from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.gap import plot_gap
from integrated_reliability.figures.layers import plot_curves, plot_layers
from integrated_reliability.figures.ranking import plot_comparison, plot_ranking
from integrated_reliability.figures.ranks import plot_ranks
from integrated_reliability.figures.similarity import plot_similarity
from integrated_reliability.figures.time_course import plot_time_course
from integrated_reliability.figures.universality import plot_universality
from integrated_reliability.simulation.paper import simulate_figure1
from integrated_reliability.storage.tables import read_table

__all__ = [
    "Plot",
    "plot_added",
    "plot_comparison",
    "plot_curves",
    "plot_figure1",
    "plot_gap",
    "plot_layers",
    "plot_learning",
    "plot_missed",
    "plot_plan",
    "plot_ranking",
    "plot_ranks",
    "plot_similarity",
    "plot_time_course",
    "plot_universality",
    "read_table",
    "simulate_figure1",
]
