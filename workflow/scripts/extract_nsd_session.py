"""Store the regions' part of one session of a local NSD."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.nsd.sessions import extract_session
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    extract_session(snakemake.input.betas, snakemake.output.session, **snakemake.params.settings)
