"""The inputs and settings of NSD's rules."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.copies import SHARED, Copy
from integrated_reliability.datasets.nsd.local_files import stamp
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import fingerprint


def stamps(copy: Copy, wanted: Iterable[str]) -> dict[str, str]:
    """Identify the content of a user's files. Those that rules make are tracked by Snakemake."""
    if copy.is_remote or copy.generated:
        return {}
    return {key: stamp(copy.path(key)) for key in wanted}


def _subject_settings(copy: Copy, subject: str, more_keys: Iterable[str]) -> Settings:
    """Give what every job on a subject's voxels depends on."""
    wanted = [*copy.region_keys(subject), *more_keys]
    return {"selection": copy.selection(subject), "inputs": stamps(copy, wanted)}


def session_settings(copy: Copy, subject: str, session: int) -> Settings:
    """Describe the extraction of a local session, which the order of the regions leaves alone."""
    settings = _subject_settings(copy, subject, copy.betas_keys(subject, session))
    settings["selection"]["regions"] = sorted(copy.dataset["regions"])
    return settings


def check_settings(copy: Copy, subject: str) -> Settings:
    """Describe a subject's quality check."""
    return _subject_settings(copy, subject, [keys.DESIGN, *copy.ncsnr_keys(subject)])


def responses_settings(copy: Copy, subject: str) -> Settings:
    """Describe the joining of a subject's sessions."""
    record = {key: copy.dataset[key] for key in ("source", "betas", "synthetic")}
    settings = _subject_settings(copy, subject, [keys.DESIGN])
    return {**settings, "zscore": copy.dataset["zscore"], "record": record}


def page_settings(copy: Copy, subject: str) -> Settings:
    """Give what a quality page says beyond the check itself."""
    return {
        **{key: copy.dataset[key] for key in ("space", "betas", "synthetic")},
        "dataset": copy.dataset["name"],
        "subject": subject,
        "template": fingerprint(str(Path(__file__).with_name("quality_page.html"))),
        "released_sessions": copy.released(subject),
    }


def stimuli_settings(copy: Copy, name: str) -> Settings:
    """Describe a local stimulus set."""
    return {**copy.stimulus_set(name), "inputs": stamps(copy, [keys.DESIGN, keys.STIMULI])}


def first_betas(copy: Copy, name: str) -> str:
    """Name the file whose header gives a stimulus set the length of a session."""
    return copy.betas_keys(copy.subjects[0] if name == SHARED else name, 1)[0]


def owner(copies: Iterable[Copy], wildcards: Mapping[str, str]) -> Copy:
    """Find a dataset that wants a download, whose path does not name one."""
    fitting = [copy for copy in copies if copy.is_remote and _wants(copy, wildcards)]
    return max(fitting, key=lambda copy: copy.dataset["accept_terms"])


def download_request(copy: Copy, wildcards: Mapping[str, str]) -> str:
    """Describe a download as JSON."""
    request: Settings = {"accept_terms": copy.dataset["accept_terms"]}
    if "key" in wildcards:
        request |= {"what": "file", "url": copy.url(wildcards["key"])}
    elif "session" in wildcards:
        subject = wildcards["subject"]
        urls = [copy.url(key) for key in copy.betas_keys(subject, int(wildcards["session"]))]
        request |= {"what": "session", "urls": urls, "selection": copy.selection(subject)}
    else:
        name = wildcards["stimulus_set"]
        request |= copy.stimulus_set(name) | {
            "what": "stimuli",
            "url": copy.url(keys.STIMULI),
            "whole_file": copy.path(keys.STIMULI),
            "first_betas": copy.url(first_betas(copy, name)),
        }
    return json.dumps(request)


def _wants(copy: Copy, wildcards: Mapping[str, str]) -> bool:
    own = {key: copy.dataset[key] for key in ("space", "betas")}
    own |= {"origin": copy.origin, "regions": copy.regions_key}
    if "stimulus_set" in wildcards:
        own["sessions"] = str(copy.stimulus_set(wildcards["stimulus_set"])["sessions"] or "all")
    return all(wildcards.get(key, value) == value for key, value in own.items())
