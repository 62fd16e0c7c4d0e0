"""Generate the demo's labelled images."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.pictures import write_training_images
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_training_images(snakemake.output.images, **snakemake.params.settings)
