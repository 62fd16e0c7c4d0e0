"""Score one population in one basis, against one subject or between all of them."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.brain_components import read_components
from integrated_reliability.alignment.population import Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.score import score
from integrated_reliability.analysis.store import read_summary, write_scores, write_summary
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params
    settings = AnalysisSettings(**params.analysis)
    between = [read_summary(path) for path in files.get("summaries", [])]
    scores, summary = score(
        params.basis,
        Subject.stored(files.responses, files.first, **params.split, with_values=not between),
        Population.stored(files.activations, **params.population, decomposed=files.decomposed),
        settings,
        components=read_components(files.components) if files.get("components") else None,
        between=between,
    )
    write_scores(snakemake.output.scores, scores, settings)
    if snakemake.output.get("summary"):
        write_summary(snakemake.output.summary, summary)
