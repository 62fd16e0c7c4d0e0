"""Check a subject's betas against NSD's ncsnr."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.nsd.quality import check_subject
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    check_subject(
        snakemake.input.sessions,
        snakemake.input.ncsnr,
        snakemake.output.check,
        snakemake.params.where,
    )
