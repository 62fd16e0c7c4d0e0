"""Score one population's PCs with subjects as the brain's instances."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.stored import stored_population, stored_subject
from integrated_reliability.analysis.between_subjects import score_between_subjects
from integrated_reliability.analysis.decodings import read_decodings
from integrated_reliability.analysis.store import write_scores
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, settings = snakemake.input, snakemake.params.settings
    scores = score_between_subjects(
        [read_decodings(path) for path in files.decodings],
        stored_subject(files.first, files.first, settings["split"], with_values=False),
        settings["population"],
        stored_population(settings["seeds"], files.activations),
        **settings["options"],
    )
    write_scores(snakemake.output.scores, scores, synthetic=settings["synthetic"])
