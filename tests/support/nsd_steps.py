"""Take one subject through NSD's stages by library calls, without starting Snakemake."""

import json

from integrated_reliability.datasets.nsd import copies, keys, wiring
from integrated_reliability.datasets.nsd.quality import check_subject
from integrated_reliability.datasets.nsd.quality_page import write_quality_page
from integrated_reliability.datasets.nsd.remote_sessions import download_session
from integrated_reliability.datasets.nsd.remote_stimuli import download_stimuli
from integrated_reliability.datasets.nsd.responses import assemble_responses
from integrated_reliability.datasets.nsd.sessions import extract_session
from integrated_reliability.datasets.nsd.stimuli import link_stimuli
from integrated_reliability.download.files import download_file
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.fingerprint import fingerprint
from integrated_reliability.storage.responses import read_responses
from integrated_reliability.storage.stimuli import open_stimuli

UNTRAINED = {"name": "nets", "architecture": "small-resnet", "pretrained": False, "seeds": [1, 2]}


def config_of(entry):
    return resolve({"datasets": [entry], "populations": [UNTRAINED]})


def copy_of(entry):
    fingerprint.cache_clear()
    return copies.Copy(config_of(entry)["datasets"][0], "resources")


def fetch(copy, wanted):
    for key in wanted if copy.is_remote else []:
        download_file(copy.url(key), copy.path(key))


def store_sessions(copy, subject):
    fetch(copy, [keys.DESIGN, *copy.region_keys(subject), *copy.ncsnr_keys(subject)])
    for session, path in zip(copy.sessions(subject), copy.session_files(subject), strict=True):
        if copy.is_remote:
            request = wiring.download_request(copy, {"subject": subject, "session": session})
            download_session(path, json.loads(request))
        else:
            betas = [copy.path(key) for key in copy.betas_keys(subject, session)]
            extract_session(betas, path, wiring.session_settings(copy, subject, session))
    return copy.session_files(subject)


def responses_of(entry, subject="subj01", page=False):
    """Write check.h5, perhaps check.html, and responses.h5 in the working directory."""
    copy = copy_of(entry)
    sessions = store_sessions(copy, subject)
    shipped = [copy.path(key) for key in copy.ncsnr_keys(subject)]
    check_subject(sessions, shipped, "check.h5", wiring.check_settings(copy, subject))
    if page:
        write_quality_page("check.h5", "check.html", wiring.page_settings(copy, subject))
    settings = wiring.responses_settings(copy, subject)
    assemble_responses(sessions, "check.h5", "responses.h5", settings)
    return read_responses("responses.h5")


def stimuli_of(entry, name):
    """Map a set's names to its pictures."""
    copy = copy_of(entry)
    path = copy.stimuli_file(name)
    if copy.is_remote:
        fetch(copy, [keys.DESIGN])
        download_stimuli(path, json.loads(wiring.download_request(copy, {"stimulus_set": name})))
    else:
        sources = map(copy.path, (keys.STIMULI, wiring.first_betas(copy, name)))
        link_stimuli(*sources, path, wiring.stimuli_settings(copy, name))
    with open_stimuli(path) as (names, pixels):
        return dict(zip(names, pixels[()], strict=True))
