"""Store the pictures of the 92-image dataset."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.human_it import import_pictures
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_pictures(snakemake.input.pictures, snakemake.output.stimuli)
