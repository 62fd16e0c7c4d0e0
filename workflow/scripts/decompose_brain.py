"""Decompose each region of one subject."""

from typing import TYPE_CHECKING

from integrated_reliability.alignment.brain_components import write_components
from integrated_reliability.alignment.stored import stored_subject
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files, settings = snakemake.input, snakemake.params.settings
    write_components(
        snakemake.output.components, stored_subject(files.responses, files.first, settings["split"])
    )
