"""Draw Figure 1 from the simulations alone."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.figure1 import plot_figure1
from integrated_reliability.figures.files import write_plot
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot = plot_figure1(read_table(snakemake.input.simulation), **snakemake.params.settings)
    write_plot(plot, snakemake.output.figure1)
