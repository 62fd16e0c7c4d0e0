"""Score one population against one subject's channels."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.stored import stored_population, stored_subject
from integrated_reliability.analysis.channel import score_channels
from integrated_reliability.analysis.store import write_scores
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, settings = snakemake.input, snakemake.params.settings
    scores = score_channels(
        stored_subject(files.responses, files.first, settings["split"]),
        settings["population"],
        stored_population(settings["seeds"], files.activations),
        **settings["options"],
    )
    write_scores(snakemake.output.scores, scores, synthetic=settings["synthetic"])
