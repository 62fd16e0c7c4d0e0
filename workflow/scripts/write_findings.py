"""Write a dataset's findings."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.report.page import write_findings

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    outputs, files = dict(snakemake.output.items()), dict(snakemake.input.items())
    write_findings(outputs, files, TABLES, snakemake.params.figures)
