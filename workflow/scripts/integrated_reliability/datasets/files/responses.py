"""A lab's recordings of one subject, from any format into the stored one."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.arrays import open_array
from integrated_reliability.datasets.files.channels import choose_channels, label_channels
from integrated_reliability.datasets.files.limits import check_size
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.sessions import in_short_sessions, remove_session_effects
from integrated_reliability.datasets.files.text_matrix import open_text_matrix
from integrated_reliability.datasets.files.trials import Trials, read_trials
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import list_images
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_names
from integrated_reliability.storage.responses import Responses, write_responses

# NumPy fills masked floats with 1e20 and netCDF with 1e37; float32 cannot square either.
_LARGEST_RESPONSE = 1e18


@dataclass(frozen=True)
class Recording:
    """A subject's files, checked against each other. Large arrays have not been read.

    Attributes:
        matrix: the response file.
        trials: a row for each row of the matrix, repeats included.
        chosen: (channels in the file,) those of the configured regions.
        channels: the chosen channels' names.
        regions: for each region, its indices among the chosen channels.
    """

    matrix: Matrix
    trials: Trials
    chosen: np.ndarray
    channels: list[str]
    regions: dict[str, np.ndarray]


def _open_matrix(settings: dict[str, Any], trials: Trials) -> Matrix:
    ending = formats.ending_of(settings["responses"])
    if ending in formats.VOLUMES:
        from integrated_reliability.datasets.files.volumes import open_volumes

        return open_volumes(settings, trials)
    if ending in formats.TEXT:
        return open_text_matrix(settings, trials)
    return open_array(settings, ending, trials)


def open_recording(settings: dict[str, Any], trials: Trials) -> Recording:
    """Check a subject's responses against `trials`, and name their channels."""
    matrix = _open_matrix(settings, trials)
    check_size(settings["responses"], len(trials) * matrix.repeats, matrix.channels)
    names, regions = label_channels(settings, matrix)
    chosen = choose_channels(settings, regions)
    region_names, region_of = np.unique(np.asarray(regions)[chosen], return_inverse=True)
    return Recording(
        matrix,
        trials.take(list(range(len(trials))) * matrix.repeats),
        chosen,
        [name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen],
        {name: np.flatnonzero(region_of == at) for at, name in enumerate(region_names.tolist())},
    )


def _present_trials(path: str, values: np.ndarray, recording: Recording) -> np.ndarray:
    """Find the trials that some channel has, refusing values that cannot be responses."""
    largest = np.fmax(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    if np.any(largest > _LARGEST_RESPONSE):
        trial = int(np.argmax(largest > _LARGEST_RESPONSE))
        channel = int(np.nanargmax(np.abs(values[trial])))
        raise InputError(
            f"{path} holds infinite or huge values, first {values[trial, channel]:g} in the "
            f"channel {recording.channels[channel]!r} on a trial of "
            f"{recording.trials.images[trial]!r}. Write NaN where a value is missing or masked."
        )
    if not np.any(np.fmax.reduce(values) > np.fmin.reduce(values)):
        raise InputError(
            f"Every channel of {path} is constant or NaN. Check that it is the right array, and "
            "that any mask covers it."
        )
    return np.flatnonzero(~np.isnan(largest))


def _refuse_copies(path: str, values: np.ndarray, images: list[str]) -> None:
    """Refuse repeats that are all copies of one response, which would give a reliability of 1."""
    first: dict[str, int] = {}
    pairs = [(first.setdefault(image, trial), trial) for trial, image in enumerate(images)]
    if len(first) < len(images) and all(
        np.array_equal(values[one], values[other], equal_nan=True) for one, other in pairs
    ):
        raise InputError(
            f"In {path}, all repeats of an image are identical, so they say nothing about noise. "
            "Give the single trials, or each image's average only once."
        )


def read_recording(settings: dict[str, Any], recording: Recording) -> Responses:
    """Read the values, leave out the trials that no channel has, and z-score the sessions."""
    with np.errstate(over="ignore"):
        values = recording.matrix.read(recording.chosen)
    present = _present_trials(settings["responses"], values, recording)
    kept = present[~in_short_sessions(recording.trials.take(present.tolist()))]
    trials = recording.trials.take(kept.tolist())
    values = values[kept] if len(kept) < len(values) else values
    if not settings["synthetic"]:
        _refuse_copies(settings["responses"], values, trials.images)
    coordinates = recording.matrix.coordinates
    metadata = {
        "synthetic": settings["synthetic"],
        "sha256": settings.get("sha256", {}),
        "trials_missing": len(recording.trials) - len(present),
        "trials_in_short_sessions": len(present) - len(kept),
        **remove_session_effects(values, trials),
        **recording.matrix.metadata,
    }
    return Responses(
        values=values,
        images=trials.images,
        channels=recording.channels,
        regions=recording.regions,
        groups=trials.groups,
        coordinates=None if coordinates is None else coordinates[recording.chosen],
        metadata=metadata,
    )


def load_responses(settings: dict[str, Any]) -> Responses:
    """Read one subject, as `plan.recording` describes it."""
    formats.check_keys(settings)
    trials = read_trials(settings)
    if "images" in settings:
        match_names(trials.images, list_images(settings["images"]), settings["images"])
    return read_recording(settings, open_recording(settings, trials))


def import_responses(settings: dict[str, Any], output: FilePath) -> None:
    """Read one subject and store it."""
    responses = load_responses(settings)
    logging.info(
        "%d trials of %d images on %d channels; %s",
        len(responses.images),
        len(set(responses.images)),
        len(responses.channels),
        responses.metadata,
    )
    write_responses(output, responses)
