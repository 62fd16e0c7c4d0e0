"""A lab's recordings of one subject, from any format into the stored one."""

import logging
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from integrated_reliability.datasets.files import fixed_split, formats, rdms, sessions, timed
from integrated_reliability.datasets.files.channels import ChosenChannels, choose_channels
from integrated_reliability.datasets.files.matrix import Matrix, count_mismatch, open_array
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.text import open_text
from integrated_reliability.datasets.files.trials import BLANK, TrialLabels, read_trials
from integrated_reliability.datasets.normalise import as_float32, with_reliability
from integrated_reliability.errors import InputError
from integrated_reliability.guards.codes import mask_codes
from integrated_reliability.guards.recordings import refuse_copied_trials
from integrated_reliability.images.sources import list_images
from integrated_reliability.storage.image_names import match_stimuli
from integrated_reliability.storage.rdms import pack_rdms
from integrated_reliability.storage.responses import Responses, write_responses

# A file may stack several matrices, and is not opened only to size a job.
_USUAL_RDMS = 4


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


def read_labels(settings: SubjectFiles) -> TrialLabels:
    """Check a subject's keys, and read what each trial or each row of its `rdms` showed."""
    settings.check_keys()
    return rdms.rdm_images(settings) if settings.rdms else read_trials(settings)


def _open_matrix(settings: SubjectFiles, trials: TrialLabels) -> Matrix:
    ending = formats.ending_of(settings.responses)
    if ending in formats.MAPS:
        from integrated_reliability.datasets.files.maps import open_maps

        return open_maps(settings, len(trials))
    if ending in formats.TEXT:
        return open_text(settings, trials)
    if ending in formats.ARRAYS:
        return open_array(settings, len(trials))
    matrix = (timed.open_nwb if ending in formats.NWB else timed.open_epochs)(settings)
    if matrix.rows != len(trials):
        raise count_mismatch(settings, len(trials), matrix.rows)
    return matrix


def _open_recording(settings: SubjectFiles, trials: TrialLabels) -> OpenedFiles:
    """Check responses against `trials`. They may have a row for every blank trial, or for none."""
    try:
        matrix = _open_matrix(settings, trials)
    except InputError:
        if BLANK in trials.images:
            with suppress(InputError):
                return _open_recording(settings, trials.shown())
        raise
    samples = matrix.bins.length if matrix.bins else 1
    formats.check_size(settings.responses, len(trials) * matrix.repeats, matrix.channels, samples)
    channels, rows = choose_channels(settings, matrix), list(range(len(trials))) * matrix.repeats
    return OpenedFiles(matrix, trials.take(rows), channels, [*matrix.notes, *channels.notes])


def _stored_names(settings: SubjectFiles, images: list[str]) -> list[str]:
    """Name images in full where subjects have their own, since a name may then be two pictures."""
    if not settings.image_prefix:
        return images
    found = match_stimuli(images, list_images(settings.images), settings.images)
    return [settings.image_prefix + name for name in found.names]


def outline(settings: SubjectFiles) -> Responses:
    """Foresee what will be stored, from tables and headers. Its values are NaN, and take no memory.

    Its metadata has `notes` for the check, about how many values are `read` before any are averaged
    over time, and whether that `is_quick`. A long text file has no regions yet.
    """
    trials, regions, bins, notes, is_quick = read_labels(settings), {}, None, [], True
    if settings.rdms:
        channels, bins = trials.images, rdms.rdm_bins(settings, len(trials))
        trials = trials.take(max(len(settings.rdms), _USUAL_RDMS) * list(range(len(trials))))
    elif formats.is_long_text(settings.responses):
        # Spike counts, the densest text, take about two bytes a value.
        channels = [""] * (os.path.getsize(settings.responses) // (2 * len(trials)))
        is_quick = False
    else:
        opened, blanks = _open_recording(settings, trials), trials.images.count(BLANK)
        matrix, trials, bins = opened.matrix, opened.trials, opened.matrix.bins
        channels, regions = opened.channels.names, opened.channels.regions
        if labels := set(trials.shown().sessions or []):
            notes.append(f"z-scored within each of {len(labels)} sessions")
        notes += opened.notes + trials.notes + [f"blank trials left out: {blanks:,}"] * bool(blanks)
        places = math.prod(matrix.metadata.get("shape", [matrix.channels]))
        is_quick = len(trials) * places * (bins.recorded if bins else 1) <= formats.QUICK_VALUES
        if not is_quick:
            sessions.in_short_sessions(trials.shown())
    trials = trials.shown()
    read = len(trials) * len(channels) * (bins.recorded if bins else 1)
    return Responses(
        np.broadcast_to(np.nan, (len(trials), len(channels) * (len(bins.times) if bins else 1))),
        _stored_names(settings, trials.images),
        channels,
        regions,
        trials.groups,
        metadata={"notes": notes, "read": read, "is_quick": is_quick},
        times=bins.times if bins else None,
    )


def read_recording(settings: SubjectFiles, recording: OpenedFiles) -> Responses:
    """Read the values, leave out what is blank or missing, bin them, and z-score the sessions."""
    path, listed, channels = settings.responses, recording.trials, recording.channels
    matrix, bins = recording.matrix, recording.matrix.bins
    is_blank = np.asarray(listed.images) == BLANK
    with np.errstate(over="ignore"):
        values = matrix.read(np.flatnonzero(channels.chosen)).reshape(len(listed), -1)
        if is_blank.any():
            values[is_blank] = np.nan
        masked = mask_codes(
            values,
            listed.images,
            channels.names,
            path,
            missing_values=settings.missing_values,
            real_values=settings.real_values,
            sessions=listed.sessions,
            repeats=matrix.repeats,
        )
    # Only now, or a code would be averaged with real samples.
    values, bin_count = (bins.average(values), len(bins.times)) if bins else (values, 1)
    if not np.any(np.fmax.reduce(values) > np.fmin.reduce(values)):
        raise InputError(
            f"Every channel of {path} is constant or NaN. Check that it is the right array, and "
            "that any mask covers it."
        )
    present = np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=1)))
    kept = present[~sessions.in_short_sessions(listed.take(present.tolist()))]
    trials = listed.take(kept.tolist())
    values = values[kept] if len(kept) < len(values) else values
    if not settings.allow_copies:
        refuse_copied_trials(values, trials.images, path, may_lack_noise=settings.synthetic)
    sessions.refuse_drifting_runs(values, trials, bin_count)
    if trials.sessions and settings.zscore is None:
        sessions.refuse_confounded_sessions(values, trials, bin_count)
    values, centred = as_float32(values, trials.sessions)
    metadata = {
        "synthetic": settings.synthetic,
        "sha256": settings.sha256,
        "trials_missing": int(np.count_nonzero(~is_blank)) - len(present),
        "trial_order": bool(settings.trials),
        "values_masked": masked,
        "channels_centred": centred,
        "trials_in_short_sessions": len(present) - len(kept),
        **sessions.remove_session_effects(values, trials, bin_count),
        **matrix.metadata,
    }
    responses = Responses(
        values,
        _stored_names(settings, trials.images),
        channels.names,
        channels.regions,
        trials.groups,
        coordinates=None if matrix.coordinates is None else matrix.coordinates[channels.chosen],
        metadata=metadata,
        times=bins.times if bins else None,
    )
    if channels.reliability is not None:
        where = f"The column {settings.columns['reliability']!r} of {settings.channels}"
        responses = with_reliability(channels.reliability, responses, where)
    return fixed_split.with_test_set(settings, responses)


def load_responses(settings: SubjectFiles, *, check_images: bool = True) -> Responses:
    """Read one subject, after checking that its keys and its images fit."""
    trials = read_labels(settings)
    if settings.images and check_images:
        match_stimuli(trials.shown().images, list_images(settings.images), settings.images)
    if not settings.rdms:
        return read_recording(settings, _open_recording(settings, trials))
    matrices, times = rdms.read_rdms(settings, trials.images)
    names = _stored_names(settings, trials.images)
    about = {"synthetic": settings.synthetic, "sha256": settings.sha256}
    return pack_rdms(matrices, names, settings.region or "all", trials.groups, about, times)


def import_responses(params: Mapping[str, Any], output: str) -> None:
    """Read one subject and store it."""
    responses = load_responses(SubjectFiles(**params["subject"]))
    logging.info("Trials x columns: %s; %s", responses.values.shape, responses.metadata)
    write_responses(output, responses)
