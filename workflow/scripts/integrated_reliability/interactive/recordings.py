"""Responses and RDMs as a notebook gives them. The readers of files check their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from integrated_reliability.common.inspection import refuse
from integrated_reliability.datasets.files.channels import ChosenChannels
from integrated_reliability.datasets.files.fixed_split import mark_test_trials
from integrated_reliability.datasets.files.inspection import refuse_other_times
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.rdm_values import checked_rdms
from integrated_reliability.datasets.files.responses import OpenedFiles, read_recording
from integrated_reliability.datasets.files.subject import REPEATED, SubjectFiles
from integrated_reliability.datasets.files.trials import BLANK, TrialLabels, image_groups
from integrated_reliability.datasets.normalise import with_reliability
from integrated_reliability.datasets.time_bins import TimeBins
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.recordings import copied_subjects
from integrated_reliability.storage.rdms import pack_rdms
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.estimate import as_floats

Labels = Sequence[object]
# A list of names, REPEATED, or None for folds.
TestSet = list[str] | str | None
# Labels that may be dicts themselves, without being one for each subject.
_DICTS = ("regions", "times")


def _labels(values: Labels, name: str, count: int, of: str) -> list[str]:
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries for {count} {of}. Give one for each.")
    return [str(value) for value in values]


def _groups(given: Labels, images: list[str]) -> list[str] | None:
    known = ["" if pd.isna(label) else label for label in given]
    places = (f"at position {position}" for position in range(len(images)))
    return image_groups(images, _labels(known, "groups", len(images), "trials"), "groups", places)


def _regions(given: Labels | Mapping[str, ArrayLike] | None, count: int) -> dict[str, np.ndarray]:
    if not isinstance(given, Mapping):
        labels = ["all"] * count if given is None else _labels(given, "regions", count, "channels")
        return {name: np.flatnonzero(np.equal(labels, name)) for name in sorted(set(labels))}
    regions = {}
    for name, members in given.items():
        chosen = np.asarray(members)
        # As positions, these would name one of two channels several times.
        if chosen.shape == (count,) and count > 2 and np.isin(chosen, (0, 1)).all():
            chosen = chosen.astype(bool)
        try:
            regions[str(name)] = np.unique(np.arange(count)[chosen])
        except IndexError as error:
            raise InputError(
                f"The region {name!r} does not fit {count} channels ({error}). "
                "Give its channels' positions from 0, or a mask."
            ) from error
    if not regions or not all(map(len, regions.values())):
        raise InputError("regions is empty, or has an empty region. Leave that out.")
    return regions


def _has_time(labels: Mapping[str, Any], keys: SubjectFiles) -> bool:
    if labels["times"] is None and (keys.window or keys.bin_width is not None):
        raise InputError("window and bin_width need a time axis. Pass its `times`, in ms.")
    return labels["times"] is not None or "time" in keys.axes


def _by_trial(
    responses: ArrayLike, labels: Mapping[str, Any], keys: SubjectFiles
) -> tuple[np.ndarray, TimeBins | None]:
    """Give (trials, samples, channels), with the samples that lie in a bin."""
    usual = ["trials", "channels", "time"][: 2 + _has_time(labels, keys)]
    axes = list(keys.axes or usual)
    if sorted(axes) != sorted(usual):
        raise InputError(f"axes is {axes}. Pass {usual}, in the order of the array.")
    values = as_floats(responses, "responses", None)
    if values.ndim != len(axes) or not values.size:
        hint = ", or `times` in ms if the third axis is time" if values.ndim == 3 else ""
        raise InputError(f"responses has shape {values.shape}. Pass ({', '.join(axes)}){hint}.")
    values = values.transpose([axes.index(name) for name in usual])
    if "time" not in axes:
        return values[:, None], None
    bins = keys.bins(values.shape[2], labels["times"])
    return values[:, :, bins.samples].transpose(0, 2, 1), bins


def read_responses(
    responses: ArrayLike, labels: Mapping[str, Any], tested: TestSet, keys: SubjectFiles
) -> Responses:
    """Check one subject's array, as if a file held it.

    `labels` has its `images`, `channels`, `groups`, `regions`, `times` and `reliability`.
    """
    values, bins = _by_trial(responses, labels, keys)
    trials, _, count = values.shape
    images = _labels(labels["images"], "images", trials, "trials")
    channels, groups = labels["channels"], labels["groups"]
    names = _labels(range(count) if channels is None else channels, "channels", count, "channels")
    values = values.reshape(trials, -1)
    # Codes and blanks are masked in place, and the array may be the caller's.
    if len(keys.missing_values) or BLANK in images:
        values = values.copy()
    opened = OpenedFiles(
        Matrix(trials, count, lambda _: values, bins=bins),
        TrialLabels("images", images, groups=None if groups is None else _groups(groups, images)),
        ChosenChannels(np.ones(count, bool), names, _regions(labels["regions"], count), None, []),
        [],
    )
    found = read_recording(keys, opened)
    if tested is not None:
        chosen = None if tested == REPEATED else tested
        found = replace(found, is_test=mark_test_trials(found.images, chosen, "test_images"))
    if labels["reliability"] is None:
        return found
    given = as_floats(labels["reliability"], "reliability", None)
    return with_reliability(given.astype(float), found, "reliability")


def read_rdms(
    rdms: ArrayLike, labels: Mapping[str, Any], tested: TestSet, keys: SubjectFiles
) -> Responses:
    """Check one subject's dissimilarity matrices, with the arguments of `read_responses`."""
    images, groups = [str(name) for name in labels["images"]], labels["groups"]
    for name in ("channels", "regions", "reliability", "test_images"):
        if labels.get(name, tested) is not None:
            raise InputError(f"{name} does not apply to rdms. Leave it out.")
    if not images or len(set(images)) < len(images):
        raise InputError("With rdms, images names the matrices' rows. Give each its own name.")
    values, bins = as_floats(rdms, "rdms", None), None
    values = np.where(np.isin(values, keys.missing_values), np.nan, values)
    if _has_time(labels, keys) or keys.axes:
        if len(keys.axes) != values.ndim or list(keys.axes).count("time") != 1:
            raise InputError(
                f"rdms has shape {values.shape}. With a time axis, name each of its `axes`, as in "
                "['repeats', 'time', 'images', 'images'] or ['time', 'pairs']."
            )
        values = np.moveaxis(values, keys.axes.index("time"), 0)
        bins = keys.bins(len(values), labels["times"])
    may_agree = keys.synthetic or keys.allow_copies
    return pack_rdms(
        checked_rdms(
            {"rdms": values},
            len(images),
            synthetic=may_agree,
            rdm_values=keys.rdm_values,
            bins=bins,
        ),
        images,
        "all",
        None if groups is None else _labels(groups, "groups", len(images), "images"),
        {"synthetic": keys.synthetic},
        bins.times if bins else None,
    )


def read_subjects(
    read: Callable[..., Responses],
    responses: Mapping[str, ArrayLike],
    labels: Mapping[str, Any],
    tested: TestSet,
    keys: SubjectFiles,
) -> dict[str, Responses]:
    """Check several subjects. A dict of `labels` whose keys name subjects is one by subject."""
    if not responses:
        raise InputError("responses is empty. Give a (trials, channels) array for each subject.")
    by_subject = set()
    for key, given in labels.items():
        if isinstance(given, Mapping) and (key not in _DICTS or given.keys() & responses.keys()):
            if given.keys() != responses.keys():
                raise InputError(
                    f"{key} has the subjects {listing(given)}, but responses has "
                    f"{listing(responses)}. Give both the same."
                )
            by_subject.add(key)
    subjects = {}
    for name, values in responses.items():
        own = {key: given[name] if key in by_subject else given for key, given in labels.items()}
        try:
            subjects[str(name)] = read(values, own, tested, keys)
        except InputError as error:
            raise InputError(f"Subject {name!r}: {error}") from error
    refuse_other_times(
        {name: None if own.times is None else own.times.tolist() for name, own in subjects.items()}
    )
    if len(subjects) > 1 and not keys.allow_copies:
        refuse(list(copied_subjects((name, r.values, r.images) for name, r in subjects.items())))
    return subjects
