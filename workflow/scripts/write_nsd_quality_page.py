"""Write a subject's quality page."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.report.quality_page import write_quality_page

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_quality_page(snakemake.input.check, snakemake.output.page, snakemake.params.settings)
