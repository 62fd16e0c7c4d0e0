"""Check the planner on one subject's data."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.population import Population
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.backtest import backtest

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    table = backtest(
        Subject.stored(files.responses, files.responses, **params.split),
        Population.stored(files.activations, **params.population),
        AnalysisSettings(**params.analysis),
    )
    write_table(snakemake.output.table, table)
