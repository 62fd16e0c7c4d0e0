"""A quick look at a lab's own files: what they hold, and all that is wrong with them."""

import os
from collections import Counter
from typing import Any

import numpy as np

from integrated_reliability.alignment.split import split_images
from integrated_reliability.datasets.files import formats, plan
from integrated_reliability.datasets.files.limits import check_text_size
from integrated_reliability.datasets.files.replicates import Coverage, without_replicates
from integrated_reliability.datasets.files.responses import open_recording, read_recording
from integrated_reliability.datasets.files.sessions import (
    FEWEST_TRIALS,
    in_short_sessions,
)
from integrated_reliability.datasets.files.trials import Trials, read_trials
from integrated_reliability.errors import InputError, listing
from integrated_reliability.images.sources import list_images, unreadable
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection
from integrated_reliability.storage.image_names import match_names
from integrated_reliability.storage.responses import Responses

# About a second of reading. Of a larger array only the header is read.
_QUICK_VALUES = 20_000_000
_MOST_UNREADABLE_NAMED = 10


def _describe_trials(images: list[str]) -> str:
    repeats = Counter(images).values()
    low, high = min(repeats), max(repeats)
    return (
        f"{len(images):,} trials of {len(repeats):,} images "
        f"({low if low == high else f'{low} to {high}'} of each)"
    )


def _describe_sessions(trials: Trials) -> list[str]:
    if trials.sessions is None:
        return []
    return [f"z-scored within each of {len(set(trials.sessions))} sessions"]


def _describe_values(responses: Responses) -> list[str]:
    values, record = responses.values, responses.metadata
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    counts: dict[str, Any] = {
        "channels that are constant or NaN throughout": np.count_nonzero(~varies),
        "channels masked in a session in which they are constant": record.get(
            "channels_constant_in_a_session"
        ),
        f"trials left out, in sessions of fewer than {FEWEST_TRIALS}": record[
            "trials_in_short_sessions"
        ],
        "trials that no channel has": record["trials_missing"],
        "values masked as `missing_values`": record["values_masked"],
        "channels stored without their large offset": record["channels_centred"],
    }
    notes = [f"{what}: {count:,}" for what, count in counts.items() if count]
    if "zscore_reference" in record:
        notes.append(f"means and deviations from {record['zscore_reference']}")
    return notes


def _inspect_responses(settings: Settings, trials: Trials) -> tuple[list[str], Coverage]:
    """Describe a subject, and give the trials that it really has."""
    if formats.is_long_text(settings["responses"]):
        check_text_size(settings["responses"])
        images = trials.shown().images
        return [_describe_trials(images), "its job checks the long text file"], Coverage(
            images, None
        )
    recording = open_recording(settings, trials)
    regions = [f"{name} ({len(members):,})" for name, members in recording.regions.items()]
    notes = [
        f"{len(recording.channels):,} channels ({listing(recording.channels, 3)})",
        f"regions {listing(regions, 12)}",
        *_describe_sessions(trials.shown()),
        *recording.notes,
    ]
    geometry = recording.matrix.metadata.get("shape", recording.matrix.channels)
    if len(recording.trials) * int(np.prod(geometry)) > _QUICK_VALUES:
        in_short_sessions(recording.trials.shown())
        images = recording.trials.shown().images
        notes.append("its job checks the values, and counts any missing trials")
    else:
        responses = read_recording(settings, recording)
        images = responses.images
        notes += _describe_values(responses)
    return [_describe_trials(images), *notes], Coverage(images, set(recording.regions))


def _check_folds(trials: Trials, analysis: Settings) -> None:
    """Deal the images into folds as the analysis will, which needs no values."""
    labels = Responses(np.empty((len(trials), 0)), trials.images, [], {}, trials.groups)
    try:
        split_images(labels, analysis["folds"], analysis["seed"])
    except InputError as error:
        hint = (
            " If `group` means something else, set `columns: {group: null}`."
            if trials.groups
            else ""
        )
        raise InputError(f"In {trials.source}: {error}{hint}") from error


def _inspect_images(source: str, tables: list[Trials], found: Inspection) -> None:
    available = list_images(source)
    used: set[int] = set()
    for trials in tables:
        try:
            used.update(match_names(trials.images, available, source))
        except InputError as error:
            found.problems.append(f"In {trials.source}: {error}")
    found.findings.append(f"{source}: {len(available):,} images, {len(used):,} of them shown")
    damaged = unreadable(source, [available[position] for position in sorted(used)])
    found.problems += damaged[:_MOST_UNREADABLE_NAMED]
    if rest := damaged[_MOST_UNREADABLE_NAMED:]:
        found.problems.append(f"{len(rest):,} more images in {source} cannot be read.")


def _shared_responses(dataset: Settings) -> list[str]:
    """Name the subjects that are one recording, and would agree perfectly."""
    first: dict[tuple[str, str | None], str] = {}
    return [
        f"The subjects {other!r} and {entry['name']!r} both read {entry['responses']}. "
        "Give each its own responses."
        for entry in dataset["subjects"]
        if (other := first.setdefault(_identity(entry), entry["name"])) != entry["name"]
    ]


def _identity(entry: Settings) -> tuple[str, str | None]:
    return os.path.realpath(entry["responses"]), entry.get("variable")


def inspect(dataset: Settings, config: Settings) -> Inspection:
    """Check every subject's files against each other and against the images."""
    found = Inspection(problems=_shared_responses(dataset))
    with found.collecting():
        plan.subjects(dataset)
    tables, shown = [], {}
    for subject in (entry["name"] for entry in dataset["subjects"]):
        settings = plan.recording(dataset, subject)
        with found.collecting():
            formats.check_keys(settings)
            trials = read_trials(settings)
            tables.append(trials.shown())
            with found.collecting():
                _check_folds(tables[-1], config["analysis"])
            found.images[subject] = list(dict.fromkeys(tables[-1].images))
            notes, shown[subject] = _inspect_responses(settings, trials)
            found.images[subject] = list(dict.fromkeys(shown[subject].images))
            found.findings.append(f"{subject}: {'; '.join(notes)}")
    if len(shown) == len(dataset["subjects"]):
        found.problems += without_replicates(shown, config["bases"])
    with found.collecting():
        if "images" in dataset or any("features" not in entry for entry in config["populations"]):
            _inspect_images(plan.image_source(dataset, plan.STIMULUS_SET, "")[0], tables, found)
    return found
