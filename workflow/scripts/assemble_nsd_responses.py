"""Join a subject's sessions."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.nsd.responses import assemble_responses
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    assemble_responses(
        snakemake.input.sessions,
        snakemake.input.check,
        snakemake.output.responses,
        **snakemake.params.settings,
    )
