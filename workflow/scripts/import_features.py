"""Store one seed's precomputed features as activations."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.features import import_features
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    import_features(
        snakemake.input.features, snakemake.output.activations, snakemake.params.settings
    )
