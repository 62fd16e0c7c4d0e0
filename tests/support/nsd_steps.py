"""Take one subject through NSD's stages by library calls, without starting Snakemake."""

import json

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.datasets.nsd import release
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


def fetch(dataset, keys):
    for key in keys if isinstance(dataset, RemoteNsd) else []:
        download_file(dataset.url(key), dataset.path(key))


def arguments_of(request):
    return {key: value for key, value in json.loads(request).items() if key != "accept_terms"}


def store_sessions(dataset, subject):
    fetch(dataset, [release.DESIGN, *dataset.region_keys(subject), *dataset.ncsnr_keys(subject)])
    paths = dataset.session_files(subject)
    for session, path in zip(dataset.sessions(subject), paths, strict=True):
        if isinstance(dataset, RemoteNsd):
            download_session(path, **arguments_of(dataset.session_request(subject, session)))
        else:
            betas = [file.path for file in dataset.betas_files(subject, session)]
            extract_session(betas, path, **dataset.session_params(subject, session))
    return paths


def responses_of(entry, subject="subj01", page=False):
    """Write check.h5, perhaps check.html, and responses.h5 in the working directory."""
    dataset = dataset_of(entry)
    sessions = store_sessions(dataset, subject)
    shipped = [file.path for file in dataset.ncsnr_files(subject)]
    check_subject(sessions, shipped, "check.h5", dataset.subject_regions(subject))
    if page:
        write_quality_page("check.h5", "check.html", dataset.page_params(subject))
    assemble_responses(sessions, "check.h5", "responses.h5", **dataset.responses_params(subject))
    return read_responses("responses.h5")


def stimuli_of(entry, name):
    """Map a set's names to its pictures."""
    dataset = dataset_of(entry)
    path = dataset.image_source(name).path
    if isinstance(dataset, RemoteNsd):
        fetch(dataset, [release.DESIGN])
        download_stimuli(path, **arguments_of(dataset.stimuli_request(name)))
    else:
        sources = map(dataset.path, (release.STIMULI, dataset.first_betas_key(name)))
        link_stimuli(*sources, path, **dataset.stimuli_params(name))
    with open_stimuli(path) as (names, pixels):
        return dict(zip(names, pixels[()], strict=True))
