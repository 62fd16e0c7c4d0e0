"""Decode a population's training images."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.training_images import store_training_images
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    store_training_images(
        snakemake.input.images, snakemake.output.images, snakemake.params.settings["preprocess"]
    )
