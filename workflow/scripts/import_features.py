"""Store seeds' precomputed features as activations."""

from typing import TYPE_CHECKING

from integrated_reliability.networks.sources.base import ImportedSource
from integrated_reliability.networks.sources.registry import SOURCES
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    for job, path in zip(snakemake.params.settings, snakemake.output.activations, strict=True):
        source = SOURCES[job["kind"]]
        assert issubclass(source, ImportedSource)
        source.store(job["path"], path, job["params"])
