"""A lab's recordings of one subject, from any format into the stored one."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.arrays import open_array
from integrated_reliability.datasets.files.channels import choose_channels, label_channels
from integrated_reliability.datasets.files.fixed_split import mark_test_trials, read_test_images
from integrated_reliability.datasets.files.formats import check_size
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.rdms import rdm_images, read_rdms
from integrated_reliability.datasets.files.sessions import (
    in_short_sessions,
    refuse_confounded_sessions,
    refuse_drifting_runs,
    remove_session_effects,
)
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import ignored_columns
from integrated_reliability.datasets.files.text_matrix import open_text_matrix
from integrated_reliability.datasets.files.trials import BLANK, Trials, read_trials
from integrated_reliability.datasets.normalise import as_float32
from integrated_reliability.errors import InputError
from integrated_reliability.guards.codes import mask_codes
from integrated_reliability.guards.recordings import refuse_copied_trials
from integrated_reliability.images.sources import list_images
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_names
from integrated_reliability.storage.rdms import pack_rdms
from integrated_reliability.storage.responses import Responses, write_responses


@dataclass(frozen=True)
class Recording:
    """A subject's files, checked against each other. Large arrays have not been read.

    Attributes:
        matrix: the response file.
        trials: a row for each row of the matrix, repeats and blanks included.
        chosen: (channels in the file,) those of the configured regions.
        channels: the chosen channels' names.
        regions: for each region, its indices among the chosen channels.
        notes: what was passed over, for the check.
    """

    matrix: Matrix
    trials: Trials
    chosen: np.ndarray
    channels: list[str]
    regions: dict[str, np.ndarray]
    notes: list[str]


def _open_matrix(settings: SubjectFiles, trials: Trials) -> Matrix:
    ending = formats.ending_of(settings.responses)
    if ending in formats.VOLUMES:
        from integrated_reliability.datasets.files.volumes import open_volumes

        return open_volumes(settings, trials)
    if ending in formats.SURFACES:
        from integrated_reliability.datasets.files.surfaces import open_surfaces

        return open_surfaces(settings, trials)
    if ending in formats.TEXT:
        return open_text_matrix(settings, trials)
    return open_array(settings, ending, trials)


def _open_with_or_without_blanks(settings: SubjectFiles, trials: Trials) -> tuple[Matrix, Trials]:
    """Open responses that have a row for every blank trial, or for none."""
    try:
        return _open_matrix(settings, trials), trials
    except InputError:
        if BLANK in trials.images:
            with suppress(InputError):
                return _open_matrix(settings, trials.shown()), trials.shown()
        raise


def open_recording(settings: SubjectFiles, trials: Trials) -> Recording:
    """Check a subject's responses against `trials`, and name their channels."""
    blanks = trials.images.count(BLANK)
    matrix, trials = _open_with_or_without_blanks(settings, trials)
    check_size(settings.responses, len(trials) * matrix.repeats, matrix.channels)
    names, regions, notes = label_channels(settings, matrix)
    # Of a file that is both, the matrix says which columns are no channels.
    if trials.source != settings.responses:
        notes += ignored_columns(trials.source, trials.ignored)
    if blanks:
        notes.append(f"blank trials left out: {blanks:,}")
    chosen = choose_channels(settings, regions)
    region_names, region_of = np.unique(np.asarray(regions)[chosen], return_inverse=True)
    return Recording(
        matrix,
        trials.take(list(range(len(trials))) * matrix.repeats),
        chosen,
        [name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen],
        {name: np.flatnonzero(region_of == at) for at, name in enumerate(region_names.tolist())},
        [*matrix.notes, *notes],
    )


def _present_trials(path: str, values: np.ndarray) -> np.ndarray:
    """Find the trials that some channel has."""
    if not np.any(np.fmax.reduce(values) > np.fmin.reduce(values)):
        raise InputError(
            f"Every channel of {path} is constant or NaN. Check that it is the right array, and "
            "that any mask covers it."
        )
    return np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=1)))


def stored_names(settings: SubjectFiles, images: list[str]) -> list[str]:
    """Name images in full where subjects have their own, since a name may then be two pictures."""
    if not settings.image_prefix:
        return images
    available = list_images(settings.images)
    rows = match_names(images, available, settings.images)
    return [settings.image_prefix + available[row] for row in rows]


def trial_labels(settings: SubjectFiles) -> Responses:
    """Give the trials' images, groups and test set as they will be stored, with no channel."""
    trials = (rdm_images(settings) if settings.rdms else read_trials(settings)).shown()
    names, is_test = stored_names(settings, trials.images), None
    if not settings.rdms:
        is_test = _test_trials(settings, names)
    return Responses(np.empty((len(names), 0)), names, [], {}, trials.groups, is_test)


def _test_trials(settings: SubjectFiles, images: list[str]) -> np.ndarray | None:
    if not settings.test_images:
        return None
    tested = read_test_images(settings.test_list, settings.columns) if settings.test_list else None
    where = f"For {settings.name!r}, `test_images: {settings.test_images}`"
    return mark_test_trials(images, tested, where)


def read_recording(settings: SubjectFiles, recording: Recording) -> Responses:
    """Read the values, leave out what is blank or missing, and z-score the sessions."""
    path, listed = settings.responses, recording.trials
    is_blank = np.asarray(listed.images) == BLANK
    with np.errstate(over="ignore"):
        values = recording.matrix.read(recording.chosen)
        values[is_blank] = np.nan
        masked = mask_codes(
            values,
            listed.images,
            recording.channels,
            path,
            missing_values=settings.missing_values,
            real_values=settings.real_values,
            sessions=listed.sessions,
            repeats=recording.matrix.repeats,
        )
    present = _present_trials(path, values)
    kept = present[~in_short_sessions(listed.take(present.tolist()))]
    trials = listed.take(kept.tolist())
    values = values[kept] if len(kept) < len(values) else values
    if not settings.allow_copies:
        refuse_copied_trials(values, trials.images, path, may_lack_noise=settings.synthetic)
    refuse_drifting_runs(values, trials)
    if settings.zscore is None:
        refuse_confounded_sessions(values, trials)
    values, centred = as_float32(values, trials.sessions)
    images = stored_names(settings, trials.images)
    coordinates = recording.matrix.coordinates
    metadata = {
        "synthetic": settings.synthetic,
        "sha256": settings.sha256,
        "trials_missing": int(np.count_nonzero(~is_blank)) - len(present),
        "trial_order": bool(settings.trials),
        "values_masked": masked,
        "channels_centred": centred,
        "trials_in_short_sessions": len(present) - len(kept),
        **remove_session_effects(values, trials),
        **recording.matrix.metadata,
    }
    return Responses(
        values=values,
        images=images,
        is_test=_test_trials(settings, images),
        channels=recording.channels,
        regions=recording.regions,
        groups=trials.groups,
        coordinates=None if coordinates is None else coordinates[recording.chosen],
        metadata=metadata,
    )


def load_rdms(settings: SubjectFiles, images: Trials) -> Responses:
    """Read a subject's dissimilarity matrices, which are of these images."""
    about = {"synthetic": settings.synthetic, "sha256": settings.sha256}
    matrices, names = read_rdms(settings, images.images), stored_names(settings, images.images)
    return pack_rdms(matrices, names, settings.region or "all", images.groups, about)


def load_responses(settings: SubjectFiles) -> Responses:
    """Read one subject, after checking that its keys and its images fit."""
    settings.check_keys()
    trials = rdm_images(settings) if settings.rdms else read_trials(settings)
    if settings.images:
        match_names(trials.shown().images, list_images(settings.images), settings.images)
    if settings.rdms:
        return load_rdms(settings, trials)
    return read_recording(settings, open_recording(settings, trials))


def import_responses(params: Mapping[str, Any], output: FilePath) -> None:
    """Read one subject and store it."""
    responses = load_responses(SubjectFiles(**params["subject"]))
    logging.getLogger(__name__).info(
        "%d trials of %d images on %d channels; %s",
        len(responses.images),
        len(set(responses.images)),
        len(responses.channels),
        responses.metadata,
    )
    write_responses(output, responses)
