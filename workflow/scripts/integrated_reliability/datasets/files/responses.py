"""A lab's recordings of one subject, from any format into the stored one."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.arrays import open_array
from integrated_reliability.datasets.files.channels import ChosenChannels, choose_channels
from integrated_reliability.datasets.files.epochs import open_epochs
from integrated_reliability.datasets.files.fixed_split import mark_test_trials, read_test_images
from integrated_reliability.datasets.files.formats import check_size
from integrated_reliability.datasets.files.matrix import Matrix, count_mismatch, over_time
from integrated_reliability.datasets.files.nwb import open_nwb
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
from integrated_reliability.datasets.files.trials import BLANK, TrialLabels, read_trials
from integrated_reliability.datasets.normalise import as_float32, with_reliability
from integrated_reliability.errors import InputError
from integrated_reliability.guards.codes import mask_codes
from integrated_reliability.guards.recordings import refuse_copied_trials
from integrated_reliability.images.sources import list_images
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_stimuli
from integrated_reliability.storage.rdms import pack_rdms
from integrated_reliability.storage.responses import Responses, write_responses


@dataclass(frozen=True)
class OpenedFiles:
    """A subject's files, checked against each other. Large arrays have not been read.

    Attributes:
        matrix: the response file.
        trials: a row for each row of the matrix, repeats and blanks included.
        channels: those of the configured regions.
        notes: what was passed over, for the check.
    """

    matrix: Matrix
    trials: TrialLabels
    channels: ChosenChannels
    notes: list[str]


def _open_matrix(settings: SubjectFiles, trials: TrialLabels) -> Matrix:
    ending = formats.ending_of(settings.responses)
    if ending in formats.VOLUMES:
        from integrated_reliability.datasets.files.volumes import open_volumes

        matrix = over_time(settings, open_volumes(settings), len(trials))
    elif ending in formats.SURFACES:
        from integrated_reliability.datasets.files.surfaces import open_surfaces

        matrix = over_time(settings, open_surfaces(settings), len(trials))
    elif ending in formats.TEXT:
        matrix = open_text_matrix(settings, trials)
    elif ending in formats.ARRAYS:
        matrix = open_array(settings, len(trials))
    else:
        matrix = (open_nwb if ending in formats.NWB else open_epochs)(settings)
    if matrix.rows != len(trials):
        raise count_mismatch(settings, len(trials), matrix.rows)
    return matrix


def read_labels(settings: SubjectFiles) -> TrialLabels:
    """Check a subject's keys, and read what each trial or each row of its `rdms` showed."""
    settings.check_keys()
    return rdm_images(settings) if settings.rdms else read_trials(settings)


def _open_with_or_without_blanks(
    settings: SubjectFiles, trials: TrialLabels
) -> tuple[Matrix, TrialLabels]:
    """Open responses that have a row for every blank trial, or for none."""
    try:
        return _open_matrix(settings, trials), trials
    except InputError:
        if BLANK in trials.images:
            with suppress(InputError):
                return _open_matrix(settings, trials.shown()), trials.shown()
        raise


def open_recording(settings: SubjectFiles, trials: TrialLabels) -> OpenedFiles:
    """Check a subject's responses against `trials`, and name their channels."""
    blanks = trials.images.count(BLANK)
    matrix, trials = _open_with_or_without_blanks(settings, trials)
    check_size(settings.responses, len(trials) * matrix.repeats, matrix.channels, matrix.samples)
    channels = choose_channels(settings, matrix)
    notes = [*matrix.notes, *channels.notes]
    # Of a file that is both, the matrix says which columns are no channels.
    if trials.source != settings.responses:
        notes += ignored_columns(trials.source, trials.ignored)
    if blanks:
        notes.append(f"blank trials left out: {blanks:,}")
    return OpenedFiles(
        matrix, trials.take(list(range(len(trials))) * matrix.repeats), channels, notes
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
    found = match_stimuli(images, list_images(settings.images), settings.images)
    return [settings.image_prefix + name for name in found.names]


def trial_labels(settings: SubjectFiles) -> Responses:
    """Give the trials' images, groups and test set as they will be stored, with no channel."""
    trials = read_labels(settings).shown()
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


def read_recording(settings: SubjectFiles, recording: OpenedFiles) -> Responses:
    """Read the values, leave out what is blank or missing, bin them, and z-score the sessions."""
    path, listed, channels = settings.responses, recording.trials, recording.channels
    matrix, bins = recording.matrix, recording.matrix.bins
    is_blank = np.asarray(listed.images) == BLANK
    with np.errstate(over="ignore"):
        values = matrix.read(channels.chosen)
        if is_blank.any():
            values[is_blank] = np.nan
        masked = mask_codes(
            values,
            listed.images,
            channels.names * matrix.samples,
            path,
            missing_values=settings.missing_values,
            real_values=settings.real_values,
            sessions=listed.sessions,
            repeats=matrix.repeats,
        )
    # Only now, or a code would be averaged with real samples.
    values, bin_count = (bins.average(values), len(bins.times)) if bins else (values, 1)
    present = _present_trials(path, values)
    kept = present[~in_short_sessions(listed.take(present.tolist()))]
    trials = listed.take(kept.tolist())
    values = values[kept] if len(kept) < len(values) else values
    if not settings.allow_copies:
        refuse_copied_trials(values, trials.images, path, may_lack_noise=settings.synthetic)
    refuse_drifting_runs(values, trials, bin_count)
    if settings.zscore is None:
        refuse_confounded_sessions(values, trials, bin_count)
    values, centred = as_float32(values, trials.sessions)
    images = stored_names(settings, trials.images)
    metadata = {
        "synthetic": settings.synthetic,
        "sha256": settings.sha256,
        "trials_missing": int(np.count_nonzero(~is_blank)) - len(present),
        "trial_order": bool(settings.trials),
        "values_masked": masked,
        "channels_centred": centred,
        "trials_in_short_sessions": len(present) - len(kept),
        **remove_session_effects(values, trials, bin_count),
        **matrix.metadata,
    }
    responses = Responses(
        values=values,
        images=images,
        is_test=_test_trials(settings, images),
        channels=channels.names,
        regions=channels.regions,
        groups=trials.groups,
        coordinates=None if matrix.coordinates is None else matrix.coordinates[channels.chosen],
        metadata=metadata,
        times=bins.times if bins else None,
    )
    if channels.reliability is None:
        return responses
    where = f"The column {settings.columns['reliability']!r} of {settings.channels}"
    return with_reliability(channels.reliability, responses, where)


def load_rdms(settings: SubjectFiles, images: TrialLabels) -> Responses:
    """Read a subject's dissimilarity matrices, which are of these images."""
    about = {"synthetic": settings.synthetic, "sha256": settings.sha256}
    matrices, times = read_rdms(settings, images.images)
    names = stored_names(settings, images.images)
    return pack_rdms(matrices, names, settings.region or "all", images.groups, about, times)


def load_responses(settings: SubjectFiles) -> Responses:
    """Read one subject, after checking that its keys and its images fit."""
    trials = read_labels(settings)
    if settings.images:
        match_stimuli(trials.shown().images, list_images(settings.images), settings.images)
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
