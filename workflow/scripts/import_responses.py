"""Store one subject of a lab's own recordings."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.files.responses import import_responses
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_responses(snakemake.params.settings, snakemake.output.responses)
