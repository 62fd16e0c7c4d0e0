"""Train one seed."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.training import train_checkpoint
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    train_checkpoint(snakemake.input.images, snakemake.output.checkpoint, snakemake.params.settings)
