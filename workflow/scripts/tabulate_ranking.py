"""Rank the populations across datasets."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.store import read_pools
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.ranking import ranking_across

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    scores, window = snakemake.params.scores, snakemake.params.window
    datasets = ((name, with_means(read_pools(paths), window)) for name, paths in scores)
    write_table(snakemake.output.table, ranking_across(datasets))
