"""Store one subject's responses, with the reader of the dataset's kind."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.base import ImportedDataset
from integrated_reliability.datasets.registry import KINDS
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    kind = KINDS[snakemake.params.kind]
    assert issubclass(kind, ImportedDataset)
    kind.reader()(snakemake.params.settings, snakemake.output.responses)
