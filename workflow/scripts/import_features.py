"""Store one seed's precomputed features as activations."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.sources.base import ImportedSource
from integrated_reliability.networks.sources.registry import SOURCES
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    source = SOURCES[snakemake.params.kind]
    assert issubclass(source, ImportedSource)
    source.store(
        snakemake.input.features or "", snakemake.output.activations, snakemake.params.settings
    )
