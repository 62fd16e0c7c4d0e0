"""Do one step of reading NSD's layout. The name of the rule's output picks it."""

from typing import TYPE_CHECKING

from integrated_reliability.datasets.nsd.quality import check_subject
from integrated_reliability.datasets.nsd.responses import assemble_responses
from integrated_reliability.datasets.nsd.sessions import extract_session
from integrated_reliability.datasets.nsd.stimuli import link_stimuli
from integrated_reliability.pipeline.jobs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

STEPS = {
    "session": extract_session,
    "stimuli": link_stimuli,
    "check": check_subject,
    "responses": assemble_responses,
}

with logged(snakemake.log[0]):
    ((name, output),) = snakemake.output.items()
    untracked = {"first_betas": snakemake.params.get("first_betas")}
    STEPS[name](output, snakemake.params.settings | untracked)
