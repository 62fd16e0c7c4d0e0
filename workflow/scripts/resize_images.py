"""Resize a set of images for a population."""

from typing import TYPE_CHECKING

from integrated_reliability.images.resizing import resize_images
from integrated_reliability.networks.published import complete_preprocess
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    preprocess = complete_preprocess(settings["preprocess"], settings["published"])
    resize_images(
        snakemake.input.images,
        snakemake.output.images,
        preprocess,
        settings["images"],
        settings["prefix"],
    )
