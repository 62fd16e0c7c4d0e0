"""Take one subject through NSD's stages by library calls, without starting Snakemake."""

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.datasets.nsd.dataset import RemoteNsd
from integrated_reliability.datasets.nsd.download import download_session, download_stimuli
from integrated_reliability.datasets.nsd.quality import check_subject
from integrated_reliability.datasets.nsd.responses import assemble_responses
from integrated_reliability.datasets.nsd.sessions import extract_session
from integrated_reliability.datasets.nsd.stimuli import link_stimuli
from integrated_reliability.download.files import download_file
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study
from integrated_reliability.report.quality_page import write_quality_page
from integrated_reliability.storage.responses import read_responses
from integrated_reliability.storage.stimuli import open_stimuli

UNTRAINED = {"name": "nets", "architecture": "small-resnet", "pretrained": False, "seeds": [1, 2]}


def study_of(entry):
    fingerprint.cache_clear()
    return Study.of(resolve({"datasets": [entry], "populations": [UNTRAINED]}), "resources")


def dataset_of(entry):
    return study_of(entry).datasets[entry["name"]]


def fetch(dataset, paths):
    """Run the downloads among these paths, each after those that it needs."""
    jobs = dataset.download_jobs(needs_images=True) if isinstance(dataset, RemoteNsd) else {}
    for path in filter(jobs.get, paths):
        fetch(dataset, [file.path for file in jobs[path].inputs])
        request = {key: value for key, value in jobs[path].request.items() if key != "accept_terms"}
        if request.keys() == {"url"}:
            download_file(request["url"], path)
        else:
            (download_session if "where" in request else download_stimuli)(path, **request)


def responses_of(entry, subject="subj01", page=False):
    """Write check.h5, perhaps check.html, and responses.h5 in the working directory."""
    dataset = dataset_of(entry)
    fetch(dataset, [file.path for file in dataset.check_job(subject).inputs])
    if not isinstance(dataset, RemoteNsd):
        for number, path in enumerate(dataset.session_files(subject), start=1):
            extract_session(path, dataset.session_job(subject, number).params)
    check_subject("check.h5", dataset.check_job(subject).params)
    if page:
        write_quality_page("check.h5", "check.html", dataset.page_params(subject))
    settings = dataset.responses_job(subject).params | {"check": "check.h5"}
    assemble_responses("responses.h5", settings)
    return read_responses("responses.h5")


def stimuli_of(entry, name):
    """Map a set's names to its pictures."""
    dataset = dataset_of(entry)
    path = dataset.image_source(name).path
    fetch(dataset, [path])
    if not isinstance(dataset, RemoteNsd):
        first_betas = dataset.path(dataset.first_betas_key(name))
        link_stimuli(path, dataset.stimuli_job(name).params | {"first_betas": first_betas})
    with open_stimuli(path) as (names, pixels):
        return dict(zip(names, pixels[()], strict=True))
