"""Draw a dataset's results."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.dataset import dataset_plots
from integrated_reliability.figures.files import write_plot
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.storage.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    names = {*TABLES, "simulation"} - {"reliability"}
    tables = {name: read_table(files[name]) for name in names}
    options = params.settings | {"margin": params.margin, "baselines": params.baselines}
    stimuli = list(zip(params.prefixes, files.stimuli, strict=True))
    for name, plot in dataset_plots(tables, files.dimensions, stimuli, options):
        write_plot(plot, snakemake.output[name], optional=name in params.optional)
