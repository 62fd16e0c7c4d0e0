"""Write a subject's channel results as brain maps."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.brain_maps import write_maps
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_maps(
        snakemake.input.table,
        snakemake.input.responses,
        snakemake.output.maps,
        *snakemake.input.template,
    )
