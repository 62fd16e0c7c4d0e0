"""Record what made a dataset's tables."""

from typing import TYPE_CHECKING

from integrated_reliability.pipeline.jobs import logged
from integrated_reliability.report.provenance import write_provenance

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_provenance(
        snakemake.output.record, dict(snakemake.input.items()), snakemake.params.settings
    )
