"""Turn stored scores into rows with verdicts."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.store import read_scores
from integrated_reliability.pipeline.analysis_settings import VerdictSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.tables.dimensions import dimension_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    table = dimension_table(
        read_scores([snakemake.input.scores]), VerdictSettings(**snakemake.params.settings)
    )
    write_table(snakemake.output.table, table)
