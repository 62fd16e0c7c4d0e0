"""Tabulate the accuracy of each trained seed."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.accuracy import tabulate_accuracy
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tabulate_accuracy(
        snakemake.input.checkpoints, snakemake.output.table, snakemake.params.settings
    )
