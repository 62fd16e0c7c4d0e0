"""Store one seed's activations."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.extraction import extract_activations
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    extract_activations(
        snakemake.input.images,
        snakemake.input.weights or None,
        snakemake.output.activations,
        snakemake.params.settings,
    )
