import functools

from integrated_reliability.datasets.nsd import copies as nsd_paths
from integrated_reliability.datasets.nsd import costs as nsd_costs
from integrated_reliability.datasets.nsd import keys as nsd_keys
from integrated_reliability.datasets.nsd import local_files as nsd_local_files
from integrated_reliability.datasets.nsd import wiring as nsd_wiring
from integrated_reliability.pipeline.config import refuse

# The demo is a local copy of NSD whose files are made by rules.
NSD = {
    name: plan_of(dataset).copy_of(dataset, DOWNLOADS)
    for name, dataset in DATASETS.items()
    if dataset["kind"] in ("nsd", "demo")
}
NSD_LOCAL = one_of(name for name, copy in NSD.items() if not copy.is_remote)
NSD_ORIGINS = one_of(copy.origin for copy in NSD.values() if copy.is_remote)


@functools.cache
def require_nsd_copy(name):
    """Name all that a local copy lacks, before Snakemake trips over the first file."""
    refuse(nsd_local_files.missing_files(NSD[name], NEEDS_IMAGES))


def nsd_files(keys_of):
    """An input function for some of NSD's files, given a function from copy and wildcards to keys."""

    def paths(wildcards):
        copy = NSD[wildcards.dataset]
        if copy.is_remote or copy.generated:
            return [copy.path(key) for key in keys_of(copy, wildcards)]
        require_nsd_copy(wildcards.dataset)
        return ancient([copy.path(key) for key in keys_of(copy, wildcards)])

    return paths


def nsd_sessions(wildcards):
    return NSD[wildcards.dataset].session_files(wildcards.subject)


def nsd_owner(wildcards):
    return nsd_wiring.owner(NSD.values(), dict(wildcards.items()))


def nsd_request(wildcards):
    return [nsd_wiring.download_request(nsd_owner(wildcards), dict(wildcards.items()))]


def nsd_first_betas(wildcards, output):
    """Untracked, as it takes `output`: any subject's file tells how long a session is."""
    copy = NSD[wildcards.dataset]
    return copy.path(nsd_wiring.first_betas(copy, wildcards.stimulus_set))


def nsd_memory(copy, subject):
    size = plan_of(DATASETS[copy.dataset["name"]]).size(DATASETS[copy.dataset["name"]], subject)
    return nsd_costs.reading_memory_mb(size, len(copy.sessions(subject)))


NSD_DESIGN = nsd_files(lambda copy, wildcards: [nsd_keys.DESIGN])
NSD_REGIONS = nsd_files(lambda copy, wildcards: copy.region_keys(wildcards.subject))
NSD_MEMORY = growing(lambda wildcards: nsd_memory(NSD[wildcards.dataset], wildcards.subject))
NSD_MINUTES = growing(
    lambda wildcards: 10 + size_of(wildcards).trials * size_of(wildcards).channels / 5e7
)
NSD_CHANNEL_TABLE = layout.SUBJECT_TABLE.replace("{basis}", "channel")
