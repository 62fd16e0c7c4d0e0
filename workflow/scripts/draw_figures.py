"""Draw a dataset's results."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.comparison import plot_comparison
from integrated_reliability.figures.curves import plot_curves
from integrated_reliability.figures.figure1 import plot_figure1
from integrated_reliability.figures.files import read_dimensions, write_plot
from integrated_reliability.figures.gap import plot_gap
from integrated_reliability.figures.layers import plot_layers
from integrated_reliability.figures.learning import plot_learning
from integrated_reliability.figures.overview import plot_overview
from integrated_reliability.figures.planner import plot_plan
from integrated_reliability.figures.ranking import plot_ranking
from integrated_reliability.figures.ranks import plot_ranks
from integrated_reliability.figures.similarity import plot_similarity
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables, files, style = snakemake.input, snakemake.output, snakemake.params.settings
    pooled, every_layer = read_table(tables.pooled), style["colour_by"] == "layer"
    reliability = read_dimensions(tables.dimensions, None if every_layer else pooled)
    ranking, margin = read_table(tables.ranking), snakemake.params.margin
    write_plot(plot_overview(ranking, pooled, margin=margin, **style), files.overview)
    write_plot(plot_ranking(ranking, margin=margin, **style), files.ranking)
    write_plot(plot_curves(pooled, **style), files.curves)
    write_plot(plot_similarity(reliability, **style), files.similarity)
    write_plot(plot_ranks(reliability, pooled=pooled, **style), files.ranks)
    write_plot(plot_layers(pooled, margin=margin, **style), files.layers)
    write_plot(plot_learning(read_table(tables.learning), **style), files.learning)
    write_plot(plot_gap(read_table(tables.gap), **style), files.gap)
    write_plot(plot_plan(read_table(tables.plan), reliability=reliability, **style), files.plan)
    write_plot(plot_comparison(read_table(tables.comparison), **style), files.comparison)
    drawn = read_dimensions(tables.dimensions, pooled) if every_layer else reliability
    simulation = read_table(tables.simulation)
    write_plot(plot_figure1(simulation, reliability=drawn, **style), files.figure1)
