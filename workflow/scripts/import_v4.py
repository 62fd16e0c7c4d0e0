"""Store the V4 recordings."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.v4.responses import import_v4
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_v4(snakemake.params.settings, snakemake.output.responses)
