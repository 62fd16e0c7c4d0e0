"""Draw Figure 1, with a dataset's results if there is one."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.figure1 import plot_figure1
from integrated_reliability.figures.files import read_dimensions, write_plot
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    parts = snakemake.input.get("dimensions")
    plot = plot_figure1(
        read_table(snakemake.input.simulation),
        reliability=read_dimensions(parts, read_table(snakemake.input.pooled)) if parts else None,
        **snakemake.params.settings,
    )
    write_plot(plot, snakemake.output.figure1)
