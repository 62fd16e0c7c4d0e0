"""Write a dataset's findings."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.report.page import write_findings

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    tables = {name: files[name] for name in TABLES}
    write_findings(dict(snakemake.output.items()), tables, files.figures, files.provenance)
