"""Turn stored scores into rows with verdicts."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.store import read_scores
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.tables.dimensions import dimension_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = VerdictSettings(**snakemake.params.settings)
    for scores, path in zip(snakemake.input.scores, snakemake.output.tables, strict=True):
        write_table(path, dimension_table(read_scores([scores]), settings))
