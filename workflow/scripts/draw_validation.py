"""Draw the validation studies."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.style import figure_files
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import read_table
from integrated_reliability.validation.figure import plot_evidence

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, style = snakemake.output, snakemake.params.settings
    with figure_files(files.pdf, files.png, style=style, synthetic=True, size=(8, 6)) as figure:
        plot_evidence(read_table(snakemake.input.table), figure)
