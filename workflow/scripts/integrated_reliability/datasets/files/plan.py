"""What the workflow needs to know about a lab's own files before any job has run."""

import os

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import fingerprint
from integrated_reliability.pipeline.kinds import RecordingSize

STIMULUS_SET = "images"
_FILE_KEYS = ("responses", "trials", "image_table", "channels", "mask", "atlas", "atlas_labels")


def subjects(dataset: Settings) -> list[str]:
    """Name the subjects."""
    return [subject["name"] for subject in dataset["subjects"]]


def stimulus_sets(dataset: Settings, subject: str) -> list[str]:
    """The whole folder or zip is one set, so adding a subject leaves the others alone."""
    return [STIMULUS_SET]


def image_source(dataset: Settings, stimulus_set: str, downloads: str) -> tuple[str, bool]:
    """Give the user's folder or zip."""
    if "images" not in dataset:
        raise InputError(
            f"The dataset {dataset['name']!r} has no `images`, and a population needs them. "
            "Set it to the folder or zip of stimuli."
        )
    return os.path.normpath(dataset["images"]), False


def size(dataset: Settings, subject: str) -> RecordingSize:
    """Estimate a subject's size."""
    import numpy as np

    trials, channels = np.load(recording(dataset, subject)["responses"], mmap_mode="r").shape
    return RecordingSize(trials, trials, channels)


def downloads(dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
    """Nothing is downloaded."""
    return []


def extra_targets(dataset: Settings, config: Settings) -> list[str]:
    """This kind has no outputs of its own."""
    return []


def recording(dataset: Settings, subject: str) -> Settings:
    """Gather the keys that shape one subject's responses."""
    entry = next(entry for entry in dataset["subjects"] if entry["name"] == subject)
    shared = {key: dataset[key] for key in ("regions", "zscore", "synthetic") if key in dataset}
    return {**entry, **shared}


def input_files(dataset: Settings, subject: str) -> list[str]:
    """List the files that a subject's responses are read from."""
    settings = recording(dataset, subject)
    return [settings[key] for key in _FILE_KEYS if key in settings]


def job_settings(dataset: Settings, subject: str) -> Settings:
    """Add the content hashes that decide whether a subject is read again."""
    hashes = {path: fingerprint(path) for path in input_files(dataset, subject)}
    return {**recording(dataset, subject), "sha256": hashes}
