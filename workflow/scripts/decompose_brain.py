"""Decompose each region of one subject."""

from typing import TYPE_CHECKING

from integrated_reliability.analysis.brain_components import write_components
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    subject = Subject.stored(
        snakemake.input.responses, snakemake.input.first, **snakemake.params.split
    )
    write_components(snakemake.output.components, subject)
