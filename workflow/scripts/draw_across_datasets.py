"""Draw the ranking across datasets, and put it into a sentence."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.files import write_plot
from integrated_reliability.figures.ranking import plot_ranking
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.report.summary import summary_across
from integrated_reliability.storage.atomic import write_text
from integrated_reliability.storage.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    ranking, params = read_table(snakemake.input.ranking), snakemake.params
    plot = plot_ranking(
        ranking, margin=params.margin, baselines=params.baselines, **params.settings
    )
    write_plot(plot, snakemake.output.across_datasets)
    write_text(snakemake.output.sentence, summary_across(ranking, params.baselines) + "\n")
