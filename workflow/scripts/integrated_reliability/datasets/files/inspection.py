"""A quick look at a lab's own files: what they hold, and all that is wrong with them."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import combinations, pairwise, permutations

import numpy as np

from integrated_reliability.common.fingerprint import remembered
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import Needs
from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.fixed_split import read_test_images, require_shown
from integrated_reliability.datasets.files.responses import load_responses, read_labels
from integrated_reliability.datasets.files.sessions import FEWEST_TRIALS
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

# Gives a subject's `responses.outline`, by its name.
Outlines = Callable[[str], Responses]
# More would bury the other problems.
_MAX_UNREADABLE_NAMED = 10
_COUNTED = {
    "channels_constant_in_a_session": "{} masked in a session in which they are constant",
    "trials_in_short_sessions": f"trials left out, in sessions of fewer than {FEWEST_TRIALS}",
    "trials_missing": "trials that no channel has",
    "values_masked": "values masked as `missing_values`",
    "channels_centred": "{} stored without their large offset",
}


def _describe_trials(images: list[str]) -> str:
    repeats = Counter(images).values()
    each = " to ".join(map(str, sorted({min(repeats), max(repeats)})))
    return f"{len(images):,} trials of {len(repeats):,} images ({each} of each)"


def _describe_times(times: list[float] | np.ndarray | None) -> str:
    if times is None:
        return "no time axis"
    if len(times) == 1:
        return f"one bin at {times[0]:g} ms"
    return f"{len(times):,} bins from {times[0]:g} to {times[-1]:g} ms"


def _describe(own: Responses, outline: Responses) -> Iterator[str]:
    """Yield what the check says of a subject. If it was not read, `own` is its outline."""
    if count := own.metadata.get("rdms"):
        yield f"dissimilarity matrices of {len(own.channels):,} images: {count}"
    else:
        yield _describe_trials(own.images)
    if outline.regions:
        yield f"{len(own.channels):,} channels ({listing(own.channels, 3)})"
    if own.times is not None:
        yield _describe_times(own.times)
    if regions := [f"{name} ({len(members):,})" for name, members in outline.regions.items()]:
        yield f"regions {listing(regions, 12)}"
    yield from outline.metadata["notes"]
    if own is outline:
        yield "its job checks the values, and counts any missing trials"
        return
    columns = "channels" if len(own.bins) == 1 else "channels, counted in each bin,"
    if flat := np.count_nonzero(~(np.fmax.reduce(own.values) > np.fmin.reduce(own.values))):
        yield f"{columns} that are constant or NaN throughout: {flat:,}"
    for key in filter(own.metadata.get, _COUNTED):
        yield f"{_COUNTED[key].format(columns)}: {own.metadata[key]:,}"
    if own.is_test is not None:
        yield f"test set: {_describe_trials(np.array(own.images)[own.is_test].tolist())}"
        groups = np.array(own.groups or [""] * len(own.images))
        if divided := set(groups[own.is_test]) & set(groups[~own.is_test]) - {""}:
            yield f"groups with both test and training images: {len(divided):,}"
    if reference := own.metadata.get("zscore_reference"):
        yield f"means and deviations from {reference}"


def _without_replicates(
    subjects: Sequence[SubjectFiles], read: Mapping[str, Responses], bases: Sequence[str]
) -> Iterator[str]:
    """Say what is missing for each subject that has neither repeats nor another to compare with."""
    seen = {
        one.name: {(one.image_prefix, bare_name(image)) for image in read[one.name].images}
        for one in subjects
    }
    for name, own in read.items():
        # Subjects are compared on the images of the first one.
        compared = seen[name] & seen[subjects[0].name]
        partners = [
            theirs.regions.keys()
            for other, theirs in read.items()
            if other != name and len(compared & seen[other]) >= FEWEST_STIMULI
        ]
        if not partners:
            remedy = (
                "Give single trials with repeats, or each channel's reliability with `columns: "
                "{reliability: HEADER}`, or add a subject who saw the same images; the first "
                "subject listed must have seen them."
            )
        elif own.regions and all(theirs and theirs.isdisjoint(own.regions) for theirs in partners):
            remedy = "Other subjects saw its images, but have none of its regions. Name them alike."
        elif {"model_pc", "cka", "rsa"}.isdisjoint(bases):
            remedy = "Subjects are compared in `model_pc`, `cka` and `rsa`. Add one to `bases`."
        else:
            continue
        if len(set(own.images)) == len(own.images):
            yield (
                f"The subject {name!r} has one response to each image, as if averaged over "
                f"repeats, and reliability needs two measurements of an image. {remedy}"
            )


def _check_folds(trials: TrialLabels, needs: Needs) -> Iterator[str]:
    """Deal the images into folds as the analysis will, which needs no values."""
    labels = Responses(np.empty((len(trials), 0)), trials.images, [], {}, trials.groups)
    try:
        split_images(labels, needs.folds, needs.seed)
    except InputError as error:
        hint = " If `group` means something else, set `columns: {group: null}`."
        yield f"In {trials.source}: {error}{hint if trials.groups else ''}"


def inspect_subjects(
    subjects: Sequence[SubjectFiles], outlines: Outlines, needs: Needs, found: Inspection
) -> dict[str, TrialLabels]:
    """Check each subject's files against each other, and give the trials that could be read."""
    tables, read = {}, {}
    readers: dict[tuple[str, str | None], str] = {}
    for subject in subjects:
        name = subject.name
        with found.collecting():
            tables[name] = trials = read_labels(subject).shown()
            found.images[name] = list(dict.fromkeys(trials.images))
            array = os.path.realpath(subject.paths[0]), subject.variable
            if readers.setdefault(array, name) != name:
                found.problems.append(
                    f"The subjects {readers[array]!r} and {name!r} both read {subject.paths[0]}. "
                    "Give each its own responses."
                )
            if subject.rdms and set(needs.bases) != {"rsa"}:
                found.problems.append(str(needs_responses(name)))
            if not subject.test_images:
                found.problems += _check_folds(trials, needs)
            own = outline = outlines(name)
            if outline.metadata["is_quick"]:
                own = load_responses(subject, check_images=False)
            found.findings.append(f"{name}: {'; '.join(_describe(own, outline))}")
            found.images[name] = list(dict.fromkeys(own.images))
            # All subjects' values together could fill the memory.
            read[name] = replace(own, values=np.broadcast_to(np.nan, own.values.shape))
    if len(read) == len(subjects) and not subjects[0].columns.get("reliability"):
        found.problems += _without_replicates(subjects, read, needs.bases)
    return tables


def inspect_images(source: str, tables: list[TrialLabels], found: Inspection) -> None:
    """Check that the images which the trials name are there, and can be read."""
    available = list_images(source)
    stimuli: dict[str, list[int]] = {}
    for trials in tables:
        try:
            stimuli.update(zip(*match_stimuli(trials.images, available, source), strict=True))
        except InputError as error:
            found.problems.append(f"In {trials.source}: {error}")
    used = sorted({row for rows in stimuli.values() for row in rows})
    found.findings.append(f"{source}: {len(available):,} images, {len(used):,} of them shown")
    if folders := [f"{name} ({len(rows):,})" for name, rows in stimuli.items() if name[-1:] == "/"]:
        found.findings.append(f"Folders whose images' features are averaged: {listing(folders)}")
    damaged = unreadable(source, [available[row] for row in used])
    found.problems += damaged[:_MAX_UNREADABLE_NAMED]
    if rest := damaged[_MAX_UNREADABLE_NAMED:]:
        found.problems.append(f"{len(rest):,} more images in {source} cannot be read.")


def refuse_other_times(times: Mapping[str, list[float] | None]) -> None:
    """Refuse subjects whose bins differ, and so could be neither compared nor pooled."""
    for (first, one), (second, other) in pairwise(times.items()):
        if one != other:
            raise InputError(
                f"The subject {first!r} has {_describe_times(one)}, and {second!r} has "
                f"{_describe_times(other)}. Give the dataset a `window` and a `bin_width` that "
                "fit all subjects, or put them in separate datasets."
            )


def _refuse_shared_names(subjects: Sequence[SubjectFiles], needs: Needs, found: Inspection) -> None:
    """Refuse one name, or one row of precomputed features, for pictures from two `images`."""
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
        for own in subjects:
            for row, stimuli in enumerate(showing(available, found.images[own.name])):
                if stimuli and owners.setdefault(row, own).image_prefix != own.image_prefix:
                    raise InputError(
                        f"{owners[row].name!r} and {own.name!r} have different `images`, but "
                        f"{available[row]!r} in {path} fits an image of each. Name the features' "
                        "images with their folder. If they are the same pictures, give both "
                        "subjects the same `images`."
                    )


def inspect_together(
    subjects: Sequence[SubjectFiles], outlines: Outlines, needs: Needs, found: Inspection
) -> None:
    """Check subjects that are each in order against each other, and against any test images."""
    first = subjects[0]
    with found.collecting():
        if path := first.test_list:
            require_shown(read_test_images(path, first.columns), found.images.values(), path)
    with found.collecting():
        if any(subject.image_prefix for subject in subjects):
            _refuse_shared_names(subjects, needs, found)
    # Large subjects are compared only if they are alike in their channels.
    compared = {
        subject.name: subject
        for pair in combinations(() if first.allow_copies else subjects, 2)
        for one, other in [[outlines(subject.name) for subject in pair]]
        if max(one.metadata["read"], other.metadata["read"]) <= formats.QUICK_VALUES
        or one.values.shape[1] == other.values.shape[1]
        for subject in pair
    }

    def copies() -> list[str]:
        read = ((name, load_responses(subject)) for name, subject in compared.items())
        return list(copied_subjects((name, own.values, own.images) for name, own in read))

    with found.collecting():
        times = {subject.name: outlines(subject.name).times for subject in subjects}
        refuse_other_times({name: t if t is None else t.tolist() for name, t in times.items()})
        state = {name: asdict(subject.hashed()) for name, subject in compared.items()}
        found.problems += remembered(state, copies) if compared else []
