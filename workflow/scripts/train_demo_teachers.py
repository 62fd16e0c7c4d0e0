"""Train the networks that the demo's brain is made from."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.teachers import write_latents
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_latents(
        snakemake.input.labelled,
        snakemake.input.stimuli,
        snakemake.output.latents,
        snakemake.params.settings,
    )
