"""Check the planner on one subject's data."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.stored import stored_population, stored_subject
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.backtest import backtest

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, settings = snakemake.input, snakemake.params.settings
    table = backtest(
        stored_subject(files.responses, files.responses, settings["split"]),
        settings["population"],
        stored_population(settings["seeds"], files.activations),
        **settings["options"],
    )
    write_table(snakemake.output.table, table)
