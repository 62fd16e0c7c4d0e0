"""Forecast what more images, trials and seeds would give."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.store import read_scores
from integrated_reliability.pipeline.analysis_settings import PlannerSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import write_table
from integrated_reliability.tables.forecast import forecast_table, learning_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, scores = snakemake.output, snakemake.input.scores
    settings = PlannerSettings(**snakemake.params.settings)
    write_table(files.plan, forecast_table(read_scores(scores), settings))
    write_table(files.learning, learning_table(read_scores(scores)))
