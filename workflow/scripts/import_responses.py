"""Store subjects' responses, with the reader of the dataset's kind."""

import logging
from typing import TYPE_CHECKING

from integrated_reliability.datasets.base import ImportedDataset
from integrated_reliability.datasets.registry import KINDS
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    for job, path in zip(snakemake.params.settings, snakemake.output.responses, strict=True):
        logging.info("Making %s", path)
        kind = KINDS[job["kind"]]
        assert issubclass(kind, ImportedDataset)
        kind.reader()(job["params"], path)
