"""Run one validation study."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.studies import run_study

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_table(snakemake.output.table, run_study(snakemake.wildcards.study))
