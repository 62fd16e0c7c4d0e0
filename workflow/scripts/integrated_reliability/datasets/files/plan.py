"""What the workflow needs to know about a lab's own files before any job has run."""

import functools
import hashlib
import json
import os
from collections import Counter

from integrated_reliability.datasets.files import formats
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import fingerprint
from integrated_reliability.pipeline.kinds import RecordingSize

STIMULUS_SET = "images"
_DATASET_KEYS = (
    "images",
    "regions",
    "columns",
    "missing_values",
    "real_values",
    "zscore",
    "synthetic",
)
_FILE_KEYS = ("responses", "trials", "image_table", "channels", "mask", "atlas", "atlas_labels")
HAS_TEST_SET = False


def subjects(dataset: Settings) -> list[str]:
    """Name the subjects."""
    names = [subject["name"] for subject in dataset["subjects"]]
    # Names become files, and some disks ignore case.
    name, count = Counter(map(str.lower, names)).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{count} subjects of {dataset['name']!r} are named {name!r}. Give each its own name."
        )
    return names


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
    """Estimate a subject's size from its tables and headers."""
    return _size(json.dumps(recording(dataset, subject)))


@functools.cache
def _size(settings_json: str) -> RecordingSize:
    from integrated_reliability.datasets.files.responses import open_recording
    from integrated_reliability.datasets.files.trials import read_trials

    settings = json.loads(settings_json)
    formats.check_keys(settings)
    trials = read_trials(settings)
    if formats.is_long_text(settings["responses"]):
        # Spike counts, the densest text, take about two bytes a value.
        channels = os.path.getsize(settings["responses"]) // (2 * len(trials))
    else:
        opened = open_recording(settings, trials)
        trials, channels = opened.trials, len(opened.channels)
    trials = trials.shown()
    return RecordingSize(len(trials), len(set(trials.images)), channels)


def import_memory_mb(dataset: Settings, subject: str) -> float:
    """Estimate the memory that reading a subject takes."""
    path = recording(dataset, subject)["responses"]
    trials, _, channels = size(dataset, subject)
    # Bytes for each value: text is held as strings, and some formats are read whole.
    ending = formats.ending_of(path)
    held = 90 if ending in formats.TEXT else 28 if ending in (".npz", ".mat", ".gii") else 20
    return 600 + held * trials * channels / 1e6


def downloads(dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
    """Nothing is downloaded."""
    return []


def extra_targets(dataset: Settings, config: Settings) -> list[str]:
    """This kind has no outputs of its own."""
    return []


def recording(dataset: Settings, subject: str) -> Settings:
    """Gather the keys that shape one subject's responses."""
    entry = next(entry for entry in dataset["subjects"] if entry["name"] == subject)
    return {**entry, **{key: dataset[key] for key in _DATASET_KEYS if key in dataset}}


def input_files(dataset: Settings, subject: str) -> list[str]:
    """List the files that a subject's responses are read from."""
    settings = recording(dataset, subject)
    return [settings[key] for key in _FILE_KEYS if key in settings]


def job_settings(dataset: Settings, subject: str) -> Settings:
    """Add the content hashes that decide whether a subject is read again."""
    settings = recording(dataset, subject)
    hashes = {path: fingerprint(path) for path in input_files(dataset, subject)}
    # Otherwise the images only vouch for the table's names, and shape nothing that is stored.
    if "image_order" in settings and "images" in settings:
        from integrated_reliability.images.sources import list_images

        names = json.dumps(list_images(settings["images"]))
        settings["image_names"] = hashlib.sha256(names.encode()).hexdigest()
    return {**settings, "sha256": hashes}
