"""Score one population: in all analyses of a small dataset, or in one of a large one."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.brain_components import read_components
from integrated_reliability.analysis.other_subjects import OtherBrains
from integrated_reliability.analysis.population import Population
from integrated_reliability.analysis.score import score_population
from integrated_reliability.analysis.store import read_summary, write_scores, write_summary
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisSettings
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, params = snakemake.input, snakemake.params.settings
    settings = AnalysisSettings(**params["analysis"])
    summaries = list(map(read_summary, params["summaries"]))
    decomposed, stored = files.get("decomposed", []), files.get("components")
    analyses = list(map(tuple, params["analyses"]))
    subjects = (
        (split["name"], Subject.stored(path, files.first, **split, with_values=not summaries))
        for path, split in zip(files.responses, params["splits"], strict=True)
    )
    if params["others"]:
        others = OtherBrains(params["population"]["name"], dict(subjects), **params["others"])
        found = others.score(analyses, settings)
    else:
        # No name holds the subjects or their components, so that the driver can let them go.
        found = score_population(
            analyses,
            dict(subjects),
            Population.stored(files.activations, **params["population"], decomposed=decomposed),
            settings,
            components={params["splits"][0]["name"]: read_components(stored)} if stored else None,
            summaries=summaries,
        )
    for path, (scores, summary) in zip(snakemake.output.scores, found.values(), strict=True):
        write_scores(path, scores, settings)
        if snakemake.output.get("summary"):
            write_summary(snakemake.output.summary, summary)
