"""Draw slices through a subject's channel results."""

from typing import TYPE_CHECKING

from integrated_reliability.figures.slices import draw_slices
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    draw_slices(
        snakemake.input.table,
        snakemake.input.responses,
        dict(snakemake.output.items()),
        snakemake.params.settings,
    )
