"""Write all of a dataset's tables."""

from typing import TYPE_CHECKING

import pandas as pd

from integrated_reliability.analysis.store import read_scores, sketch_readers
from integrated_reliability.common.analysis_settings import PlannerSettings, VerdictSettings
from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.storage.tables import concatenate_tables, write_table
from integrated_reliability.tables.added import added_table
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.forecast import forecast_table, learning_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.missed import missed_table
from integrated_reliability.tables.pooled import gap_table, pooled_table
from integrated_reliability.tables.ranking import ranking_table
from integrated_reliability.tables.sketched import Sketched
from integrated_reliability.tables.time_course import time_course_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, scores, settings = snakemake.output, snakemake.input.scores, snakemake.params.settings
    concatenate_tables(files.reliability, snakemake.input.dimensions)
    planner, plans, curves, pools = PlannerSettings(**settings["planner"]), [], [], []
    # One file at a time, since all scores together may not fit into memory.
    for path in scores:
        own = list(read_scores(path))
        plans.append(forecast_table(own, planner))
        curves.append(learning_table(own))
        pools += [scored.pools for scored in own]
    for path, parts in (files.plan, plans), (files.learning, curves):
        write_table(path, pd.concat([part for part in parts if len(part)] or parts))
    verdicts = VerdictSettings(**settings["verdicts"])
    pools = with_means(pools, verdicts.summary_window)
    write_table(files.pooled, pooled_table(pools, verdicts))
    write_table(files.gap, gap_table(pools))
    write_table(files.comparison, comparison_table(pools))
    write_table(files.time_course, time_course_table(pools))
    write_table(files.ranking, ranking := ranking_table(pools))
    sketched = Sketched.of(pools, sketch_readers(scores), verdicts.summary_window)
    write_table(files.added, added_table(sketched, ranking, snakemake.params.baselines))
    write_table(files.missed, missed_table(sketched, ranking, snakemake.params.baselines))
