"""A quick look at a lab's own files: what they hold, and all that is wrong with them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations, pairwise, permutations
from typing import Any, NamedTuple

import numpy as np

from integrated_reliability.common.fingerprint import remembered
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import Needs
from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.fixed_split import read_test_images, require_shown
from integrated_reliability.datasets.files.formats import check_text_size
from integrated_reliability.datasets.files.responses import (
    load_rdms,
    load_responses,
    open_recording,
    read_labels,
    read_recording,
    stored_names,
)
from integrated_reliability.datasets.files.sessions import FEWEST_TRIALS, in_short_sessions
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.trials import TrialLabels
from integrated_reliability.datasets.split import split_images
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.recordings import copied_subjects
from integrated_reliability.images.inspection import unreadable
from integrated_reliability.images.sources import list_images
from integrated_reliability.networks.features import open_features
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.image_names import bare_name, match_stimuli, showing
from integrated_reliability.storage.rdms import needs_responses
from integrated_reliability.storage.responses import Responses

# About a second of reading. Of a larger array only the header is read.
_QUICK_VALUES = 20_000_000
# More would bury the other problems.
_MAX_UNREADABLE_NAMED = 10


class Coverage(NamedTuple):
    """The image of each of a subject's trials, its regions if known yet, and its `image_prefix`."""

    images: list[str]
    regions: set[str] | None
    prefix: str = ""


def _may_share_a_region(one: Coverage, other: Coverage) -> bool:
    return one.regions is None or other.regions is None or bool(one.regions & other.regions)


def _without_replicates(subjects: Mapping[str, Coverage], bases: Sequence[str]) -> Iterator[str]:
    """Say what is missing for each subject that has neither repeats nor another to compare with."""
    seen = {
        name: {(subject.prefix, bare_name(image)) for image in subject.images}
        for name, subject in subjects.items()
    }
    # Subjects are compared on the images of the first one.
    compared = next(iter(seen.values()))
    for name, subject in subjects.items():
        if len(set(subject.images)) < len(subject.images):
            continue
        partners = [
            subjects[other]
            for other in subjects
            if other != name and len(seen[name] & seen[other] & compared) >= FEWEST_STIMULI
        ]
        if not partners:
            missing = (
                "Give single trials with repeats, or each channel's reliability with `columns: "
                "{reliability: HEADER}`, or add a subject who saw the same images; the first "
                "subject listed must have seen them."
            )
        elif not any(_may_share_a_region(subject, partner) for partner in partners):
            missing = (
                "Other subjects saw its images, but have none of its regions. Name them alike."
            )
        elif {"model_pc", "cka", "rsa"}.isdisjoint(bases):
            missing = "Subjects are compared in `model_pc`, `cka` and `rsa`. Add one to `bases`."
        else:
            continue
        yield (
            f"The subject {name!r} has one response to each image, as if averaged over repeats, "
            f"and reliability needs two measurements of an image. {missing}"
        )


def _describe_trials(images: list[str]) -> str:
    repeats = Counter(images).values()
    low, high = min(repeats), max(repeats)
    return (
        f"{len(images):,} trials of {len(repeats):,} images "
        f"({low if low == high else f'{low} to {high}'} of each)"
    )


def _describe_times(times: Sequence[float] | np.ndarray | None) -> str:
    if times is None:
        return "no time axis"
    if len(times) == 1:
        return f"one bin at {times[0]:g} ms"
    return f"{len(times):,} bins from {times[0]:g} to {times[-1]:g} ms"


def refuse_other_times(times: Mapping[str, list[float] | None]) -> None:
    """Refuse subjects whose bins differ, and so could be neither compared nor pooled."""
    for (first, one), (second, other) in pairwise(times.items()):
        if one != other:
            raise InputError(
                f"The subject {first!r} has {_describe_times(one)}, and {second!r} has "
                f"{_describe_times(other)}. Give the dataset a `window` and a `bin_width` that "
                "fit all subjects, or put them in separate datasets."
            )


def _describe_test_set(responses: Responses, is_test: np.ndarray) -> list[str]:
    images, groups = np.array(responses.images), np.array(responses.groups or [""] * len(is_test))
    notes = [f"test set: {_describe_trials(images[is_test].tolist())}"]
    if divided := set(groups[is_test]) & set(groups[~is_test]) - {""}:
        notes.append(f"groups with both test and training images: {len(divided):,}")
    return notes


def _describe_values(responses: Responses) -> list[str]:
    values, record = responses.values, responses.metadata
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    columns = "channels" if len(responses.bins) == 1 else "channels, counted in each bin,"
    counts: dict[str, Any] = {
        f"{columns} that are constant or NaN throughout": np.count_nonzero(~varies),
        f"{columns} masked in a session in which they are constant": record.get(
            "channels_constant_in_a_session"
        ),
        f"trials left out, in sessions of fewer than {FEWEST_TRIALS}": record[
            "trials_in_short_sessions"
        ],
        "trials that no channel has": record["trials_missing"],
        "values masked as `missing_values`": record["values_masked"],
        f"{columns} stored without their large offset": record["channels_centred"],
    }
    notes = [f"{what}: {count:,}" for what, count in counts.items() if count]
    if responses.is_test is not None:
        notes += _describe_test_set(responses, responses.is_test)
    if "zscore_reference" in record:
        notes.append(f"means and deviations from {record['zscore_reference']}")
    return notes


def _inspect_responses(settings: SubjectFiles, trials: TrialLabels) -> tuple[list[str], Coverage]:
    """Describe a subject, and give the trials that it really has."""
    if settings.rdms:
        stored = load_rdms(settings, trials)
        note = f"dissimilarity matrices of {len(trials):,} images: {stored.metadata['rdms']}"
        timed = [] if stored.times is None else [_describe_times(stored.times)]
        return [note, *timed], Coverage(stored.images, set(stored.regions))
    if formats.is_long_text(settings.responses):
        check_text_size(settings.responses, os.path.getsize(settings.responses))
        images = stored_names(settings, trials.shown().images)
        return [_describe_trials(images), "its job checks the long text file"], Coverage(
            images, None
        )
    recording = open_recording(settings, trials)
    matrix, channels, sessions = recording.matrix, recording.channels, trials.shown().sessions
    regions = [f"{name} ({len(members):,})" for name, members in channels.regions.items()]
    notes = [
        f"{len(channels.names):,} channels ({listing(channels.names, 3)})",
        *([_describe_times(matrix.bins.times)] if matrix.bins else []),
        f"regions {listing(regions, 12)}",
        *([f"z-scored within each of {len(set(sessions))} sessions"] if sessions else []),
        *recording.notes,
    ]
    geometry = matrix.metadata.get("shape", matrix.channels)
    samples = matrix.bins.recorded if matrix.bins else 1
    if len(recording.trials) * samples * int(np.prod(geometry)) > _QUICK_VALUES:
        in_short_sessions(recording.trials.shown())
        images = stored_names(settings, recording.trials.shown().images)
        notes.append("its job checks the values, and counts any missing trials")
    else:
        responses = read_recording(settings, recording)
        images = responses.images
        notes += _describe_values(responses)
    return [_describe_trials(images), *notes], Coverage(images, set(channels.regions))


def _check_folds(trials: TrialLabels, needs: Needs) -> None:
    """Deal the images into folds as the analysis will, which needs no values."""
    labels = Responses(np.empty((len(trials), 0)), trials.images, [], {}, trials.groups)
    try:
        split_images(labels, needs.folds, needs.seed)
    except InputError as error:
        hint = (
            " If `group` means something else, set `columns: {group: null}`."
            if trials.groups
            else ""
        )
        raise InputError(f"In {trials.source}: {error}{hint}") from error


def inspect_images(source: str, tables: list[TrialLabels], found: Inspection) -> None:
    """Check that the images which the trials name are there, and can be read."""
    available = list_images(source)
    used: set[int] = set()
    folders: dict[str, int] = {}
    for trials in tables:
        try:
            names, rows = match_stimuli(trials.images, available, source)
            used.update(*rows)
            folders |= {
                name: len(own) for name, own in zip(names, rows, strict=True) if name.endswith("/")
            }
        except InputError as error:
            found.problems.append(f"In {trials.source}: {error}")
    found.findings.append(f"{source}: {len(available):,} images, {len(used):,} of them shown")
    if folders:
        sizes = listing(f"{name} ({count:,})" for name, count in folders.items())
        found.findings.append(f"Folders whose images' features are averaged: {sizes}")
    damaged = unreadable(source, [available[position] for position in sorted(used)])
    found.problems += damaged[:_MAX_UNREADABLE_NAMED]
    if rest := damaged[_MAX_UNREADABLE_NAMED:]:
        found.problems.append(f"{len(rest):,} more images in {source} cannot be read.")


def inspect_test_set(settings: SubjectFiles, found: Inspection) -> None:
    """Check that some subject saw each image of a list of `test_images`."""
    if settings.test_list:
        tested = read_test_images(settings.test_list, settings.columns)
        require_shown(tested, found.images.values(), settings.test_list)


def refuse_shared_names(subjects: Sequence[SubjectFiles], needs: Needs, found: Inspection) -> None:
    """Refuse one name, or one row of precomputed features, for pictures from two `images`."""
    if not any(subject.image_prefix for subject in subjects):
        return
    for inner, outer in permutations({subject.image_prefix for subject in subjects} - {""}, 2):
        if inner.startswith(outer):
            raise InputError(
                f"The `images` {inner} lie inside the `images` {outer}. Move them apart, or give "
                "all subjects the outer folder."
            )
    for path, layers in filter(None, (one.feature_file for one in needs.populations)):
        with open_features(path, layers) as file:
            available = file.images
        owners: dict[int, SubjectFiles] = {}
        for subject in subjects:
            shown = showing(available, list(set(found.images[subject.name])))
            for row in (row for row, stimuli in enumerate(shown) if stimuli):
                if (other := owners.setdefault(row, subject)).image_prefix != subject.image_prefix:
                    raise InputError(
                        f"{other.name!r} and {subject.name!r} have different `images`, but "
                        f"{available[row]!r} in {path} fits an image of each. Name the features' "
                        "images with their folder. If they are the same pictures, give both "
                        "subjects the same `images`."
                    )


def inspect_copies(
    subjects: Sequence[SubjectFiles], sizes: Mapping[str, tuple[int, int]], found: Inspection
) -> None:
    """Compare subjects, once for each state of their files.

    `sizes` counts each one's values and channels. Large ones are read only if alike in channels.
    """
    compared = {
        one.name: one
        for pair in combinations((one for one in subjects if not one.allow_copies), 2)
        for own in [[sizes[one.name] for one in pair]]
        if max(values for values, _ in own) <= _QUICK_VALUES or own[0][1] == own[1][1]
        for one in pair
    }

    def compare() -> list[str]:
        read = ((name, load_responses(one)) for name, one in compared.items())
        return list(copied_subjects((name, own.values, own.images) for name, own in read))

    if compared:
        state = {name: asdict(one.hashed()) for name, one in compared.items()}
        found.problems += remembered(state, compare)


def shared_responses(subjects: Sequence[SubjectFiles]) -> list[str]:
    """Name the subjects that are one recording, and would agree perfectly."""
    first: dict[tuple[str, str | None], str] = {}
    problems = []
    for subject in (one for one in subjects if one.responses or one.rdms):
        array = os.path.realpath(subject.paths[0]), subject.variable
        if (other := first.setdefault(array, subject.name)) != subject.name:
            problems.append(
                f"The subjects {other!r} and {subject.name!r} both read {subject.paths[0]}. "
                "Give each its own responses."
            )
    return problems


def inspect_subjects(
    subjects: Sequence[SubjectFiles], needs: Needs, found: Inspection
) -> dict[str, TrialLabels]:
    """Check each subject's files against each other, and give the trials that could be read."""
    tables, shown = {}, {}
    for subject in subjects:
        with found.collecting():
            trials = read_labels(subject)
            if subject.rdms and set(needs.bases) != {"rsa"}:
                found.problems.append(str(needs_responses(subject.name)))
            tables[subject.name] = trials.shown()
            if not subject.test_images:
                with found.collecting():
                    _check_folds(trials.shown(), needs)
            found.images[subject.name] = list(dict.fromkeys(trials.shown().images))
            notes, coverage = _inspect_responses(subject, trials)
            shown[subject.name] = coverage._replace(prefix=subject.image_prefix)
            found.images[subject.name] = list(dict.fromkeys(coverage.images))
            found.findings.append(f"{subject.name}: {'; '.join(notes)}")
    if len(shown) == len(subjects) and not subjects[0].columns.get("reliability"):
        found.problems += _without_replicates(shown, needs.bases)
    return tables
