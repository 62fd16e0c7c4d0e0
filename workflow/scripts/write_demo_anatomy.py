"""Write a synthetic subject's regions and ncsnr."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.demo.brain import write_anatomy
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_anatomy(dict(snakemake.output.items()), **snakemake.params.settings)
