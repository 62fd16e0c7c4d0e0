"""Pool scores over ranks, regions, layers and subjects."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.store import read_pools
from integrated_reliability.pipeline.analysis_settings import VerdictSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.pooled import gap_table, pooled_table
from integrated_reliability.tables.ranking import ranking_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    pools = with_means(read_pools(snakemake.input.scores))
    write_table(
        snakemake.output.pooled, pooled_table(pools, VerdictSettings(**snakemake.params.settings))
    )
    write_table(snakemake.output.gap, gap_table(pools))
    write_table(snakemake.output.comparison, comparison_table(pools))
    write_table(snakemake.output.ranking, ranking_table(pools))
