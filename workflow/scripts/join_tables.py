"""Join the tables of all subjects, populations and bases."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import concatenate_tables

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    concatenate_tables(snakemake.output.table, snakemake.input.tables)
