"""Score one population's PCs against one subject."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.brain_components import read_components
from integrated_reliability.alignment.stored import stored_population, stored_subject
from integrated_reliability.analysis.decodings import write_decodings
from integrated_reliability.analysis.model_pc import score_model_pcs
from integrated_reliability.analysis.store import write_scores
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, settings = snakemake.input, snakemake.params.settings
    scores, decodings = score_model_pcs(
        stored_subject(files.responses, files.first, settings["split"]),
        read_components(files.components),
        settings["population"],
        stored_population(settings["seeds"], files.activations),
        **settings["options"],
    )
    write_scores(snakemake.output.scores, scores, synthetic=settings["synthetic"])
    write_decodings(snakemake.output.decodings, decodings)
