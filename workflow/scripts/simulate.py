"""Simulate the paper's three scenarios."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.simulation.paper import simulate_figure1
from integrated_reliability.storage.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_table(snakemake.output.table, simulate_figure1(**snakemake.params.settings))
