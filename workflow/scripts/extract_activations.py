"""Store one seed's activations."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.extraction import extract_activations
from integrated_reliability.networks.sources.network import NetworkSource
from integrated_reliability.networks.sources.registry import SOURCES
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    source = SOURCES[snakemake.params.settings["weights"]["origin"]]
    assert issubclass(source, NetworkSource)
    extract_activations(
        source.load,
        snakemake.input.weights or "",
        snakemake.input.images,
        snakemake.output.activations,
        snakemake.params.settings,
    )
