"""Draw brain similarity against universality, beside the authors' published values."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.files import read_dimensions, write_plot
from integrated_reliability.figures.universality import NEEDED, plot_universality
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    reliability = read_dimensions(snakemake.input.dimensions, columns=NEEDED)
    plot = plot_universality(reliability, **snakemake.params.settings)
    write_plot(plot, snakemake.output.universality)
