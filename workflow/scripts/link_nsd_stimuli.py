"""Store one stimulus set of a local NSD."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.nsd.stimuli import link_stimuli
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    link_stimuli(
        snakemake.input.brick[0],
        snakemake.params.first_betas,
        snakemake.output.stimuli,
        **snakemake.params.settings,
    )
