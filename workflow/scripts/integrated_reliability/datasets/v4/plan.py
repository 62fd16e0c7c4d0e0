"""What the workflow needs to know about the V4 recordings before any job has run."""

import os
from collections.abc import Iterable

from integrated_reliability.datasets.files import plan as files_plan
from integrated_reliability.datasets.v4.release import FILES, PublishedFile, verify
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.kinds import RecordingSize

SUBJECT = "monkey"
BY_NAME = {file.name: file for file in FILES.values()}
HAS_TEST_SET = False


def is_remote(dataset: Settings) -> bool:
    """Whether the files are downloaded."""
    return bool(dataset["source"].lower().startswith(("http://", "https://")))


def download_path(downloads: str, name: str) -> str:
    """Say where a downloaded file is kept."""
    return os.path.join(downloads, "v4", name)


def url(datasets: Iterable[Settings], name: str) -> str:
    """Give a file's address at the first remote source; the checksum makes them all alike."""
    sources = [entry["source"] for entry in datasets if entry["kind"] == "v4" and is_remote(entry)]
    return f"{sources[0].rstrip('/')}/{BY_NAME[name].folder}/{name}"


def downloaded_names(datasets: Iterable[Settings]) -> list[str]:
    """Name the files that this config may download."""
    wanted = any(entry["kind"] == "v4" and is_remote(entry) for entry in datasets)
    return list(BY_NAME) if wanted else []


def _path(dataset: Settings, file: PublishedFile, downloads: str) -> str:
    if is_remote(dataset):
        return download_path(downloads, file.name)
    nested = os.path.join(dataset["source"], file.folder, file.name)
    flat = os.path.join(dataset["source"], file.name)
    return os.path.normpath(nested if os.path.isfile(nested) else flat)


def paths(dataset: Settings, downloads: str) -> dict[str, str]:
    """Say where the `images` and the `responses` are, or will be."""
    return {key: _path(dataset, file, downloads) for key, file in FILES.items()}


def verified_paths(dataset: Settings, downloads: str) -> dict[str, str]:
    """Give `paths`, refusing local copies that differ from the published files."""
    found = paths(dataset, downloads)
    if not is_remote(dataset):
        for key, path in found.items():
            verify(key, path)
    return found


def as_files(dataset: Settings, downloads: str) -> Settings:
    """Describe the recordings as a dataset of kind `files`."""
    found = paths(dataset, downloads)
    subject = {
        "name": SUBJECT,
        "responses": found["responses"],
        "axes": ["channels", "images", "repeats"],
        "image_order": "sorted",
        "region": "V4",
    }
    shared = {"name": dataset["name"], "images": found["images"], "subjects": [subject]}
    return {**shared, "kind": "files", "zscore": False, "synthetic": False}


def job_settings(dataset: Settings, downloads: str) -> Settings:
    """Gather what the import job needs."""
    hashes = {file.name: file.sha256 for file in FILES.values()}
    return {**files_plan.recording(as_files(dataset, downloads), SUBJECT), "sha256": hashes}


def subjects(dataset: Settings) -> list[str]:
    """There is one."""
    return [SUBJECT]


def stimulus_sets(dataset: Settings, subject: str) -> list[str]:
    """The zip is one set."""
    return [files_plan.STIMULUS_SET]


def image_source(dataset: Settings, stimulus_set: str, downloads: str) -> tuple[str, bool]:
    """Give the zip, and whether it is downloaded."""
    return verified_paths(dataset, downloads)["images"], is_remote(dataset)


def size(dataset: Settings, subject: str) -> RecordingSize:
    """Give the size of the published files, which their checksums fix."""
    return RecordingSize(trials=4840, images=640, channels=50)


def downloads(dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
    """List both files: the zip is needed even without a network, since it names the images."""
    return list(paths(dataset, downloads).values()) if is_remote(dataset) else []


def extra_targets(dataset: Settings, config: Settings) -> list[str]:
    """This kind has no outputs of its own."""
    return []
