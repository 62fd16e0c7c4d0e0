"""Write one session of a synthetic subject."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.brain import write_betas
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_betas(
        snakemake.input.design,
        snakemake.input.latents,
        snakemake.output.betas,
        **snakemake.params.settings,
    )
