"""Datasets of kind `files`: a lab's own recordings.

The reader is imported only where it is used, since pandas would slow the start of every job.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import (
    ImportedDataset,
    ImportJob,
    InputFile,
    Needs,
    Reader,
    RecordingSize,
)
from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError

if TYPE_CHECKING:
    from integrated_reliability.storage.responses import Responses

# A file may stack several matrices, and is not opened only to size a job.
_USUAL_RDMS = 4


class Outline(NamedTuple):
    """What a subject's tables and headers say.

    Attributes:
        size: with a channel for each channel and bin.
        design: a hash of the images' names and groups.
        values_read: about how many, before any are averaged over time.
        times: those of the bins.
    """

    size: RecordingSize
    design: str
    values_read: int
    times: list[float] | None


def _source(recording: SubjectFiles) -> str:
    return recording.images and os.path.normpath(recording.images)


@dataclass(frozen=True)
class FilesDataset(ImportedDataset):
    """The whole of each `images` is a stimulus set, so adding a subject leaves the others alone."""

    kind = "files"
    recordings: tuple[SubjectFiles, ...] = field(hash=False)
    # Sizing reads a subject's tables, and the rules ask many times.
    _sizes: dict[str, Outline] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "FilesDataset":
        """Give each subject the dataset's keys as well as its own."""
        shared = {key: entry[key] for key in entry.keys() - {"name", "kind", "subjects"}}
        recordings = tuple(SubjectFiles(**shared | subject) for subject in entry["subjects"])
        if len(set(map(_source, recordings))) > 1:
            recordings = tuple(
                replace(one, image_prefix=one.images and f"{_source(one)}/") for one in recordings
            )
        return cls(entry["name"], entry["synthetic"], recordings)

    @property
    def subjects(self) -> list[str]:
        """The subjects' names, which must differ."""
        names = [recording.name for recording in self.recordings]
        # Names become files, and some disks ignore case.
        name, count = Counter(map(str.lower, names)).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{count} subjects of {self.name!r} are named {name!r}. Give each its own name."
            )
        return names

    def recording(self, subject: str) -> SubjectFiles:
        """Give the keys that shape one subject's responses."""
        return next(recording for recording in self.recordings if recording.name == subject)

    @property
    def has_test_set(self) -> bool:
        """Whether the config has `test_images`."""
        return bool(self.recordings[0].test_images)

    def stimulus_sets(self, subject: str) -> list[str]:
        """Name a subject's one set. Subjects with the same `images` share it."""
        prefix = self.recording(subject).image_prefix
        return [f"images-{hashlib.sha256(prefix.encode()).hexdigest()[:8]}" if prefix else "images"]

    def _shown(self, stimulus_set: str) -> SubjectFiles:
        """Give the first subject who was shown a set."""
        return next(one for one in self.recordings if stimulus_set in self.stimulus_sets(one.name))

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give the user's folder, zip or array."""
        recording = self._shown(stimulus_set)
        if not recording.images:
            raise InputError(
                f"The dataset {self.name!r} has no `images` for {recording.name!r}, and a "
                "population needs them. Set it to the folder or zip of stimuli."
            )
        return InputFile(_source(recording), made=False)

    def image_prefix(self, stimulus_set: str) -> str:
        """Give the path of a set's `images`, if the subjects have several."""
        return self._shown(stimulus_set).image_prefix

    def _outline(self, subject: str) -> Outline:
        if subject not in self._sizes:
            self._sizes[subject] = _outline(self.recording(subject))
        return self._sizes[subject]

    def size(self, subject: str) -> RecordingSize:
        """Estimate a subject's size from its tables and headers."""
        return self._outline(subject).size

    def design(self, subject: str) -> str:
        """Hash the names and groups of the images in a subject's tables."""
        return self._outline(subject).design

    def times(self, subject: str) -> list[float] | None:
        """Give the times of a subject's bins, if it has a time axis."""
        return self._outline(subject).times

    def trial_labels(self, subject: str) -> "Responses":
        """Read a subject's tables, and none of its values."""
        from integrated_reliability.datasets.files.responses import trial_labels

        return trial_labels(self.recording(subject))

    @staticmethod
    def reader() -> Reader:
        """Give the reader of a lab's files."""
        from integrated_reliability.datasets.files.responses import import_responses

        return import_responses

    def import_job(self, subject: str) -> ImportJob:
        """Describe a subject's job, with the hashes that decide whether it is read again."""
        recording = self.recording(subject)
        params: dict[str, Any] = {"subject": asdict(recording.hashed())}
        # Otherwise the images only vouch for the table's names, and shape nothing that is stored.
        if (recording.image_order or recording.image_prefix) and recording.images:
            from integrated_reliability.images.sources import list_images

            names = json.dumps(list_images(recording.images))
            params["image_names"] = hashlib.sha256(names.encode()).hexdigest()
        return ImportJob([InputFile(path, made=False) for path in recording.paths], params)

    def import_memory_mb(self, subject: str) -> float:
        """Estimate the memory that reading a subject takes."""
        # Bytes for each value: text is held as strings, and some formats are read whole.
        ending = formats.ending_of(self.recording(subject).paths[0])
        held = (
            90
            if ending in formats.TEXT
            else 28
            if ending in (".npz", ".mat", ".gii", *formats.EPOCHS)
            else 20
        )
        return 600 + held * self._outline(subject).values_read / 1e6

    def extra_targets(self, needs: Needs) -> list[str]:
        """List the maps of the subjects whose responses are volumes or surfaces."""
        targets = []
        for one in self.recordings:
            if one.responses.lower().endswith((*formats.VOLUMES, *formats.SURFACES)):
                is_volume = formats.ending_of(one.responses) in formats.VOLUMES
                targets += self.map_targets(one.name, needs, is_volume=is_volume)
        return targets

    def inspect(self, needs: Needs) -> Inspection:
        """Check every subject's files against each other and against the images."""
        from integrated_reliability.datasets.files import inspection

        found = Inspection(problems=inspection.shared_responses(self.recordings))
        with found.collecting():
            _ = self.subjects
        tables = inspection.inspect_subjects(self.recordings, needs, found)
        for name in dict.fromkeys(self.stimulus_sets(one.name)[0] for one in self.recordings):
            if self._shown(name).images or needs.images:
                own = [trials for one, trials in tables.items() if name in self.stimulus_sets(one)]
                with found.collecting():
                    inspection.inspect_images(self.image_source(name).path, own, found)
        if not found.problems:
            with found.collecting():
                inspection.inspect_test_set(self.recordings[0], found)
            with found.collecting():
                inspection.refuse_shared_names(self.recordings, needs, found)
            with found.collecting():
                outlines = {name: self._outline(name) for name in self.subjects}
                inspection.refuse_other_times({name: own.times for name, own in outlines.items()})
                sizes = {
                    name: (own.values_read, own.size.channels) for name, own in outlines.items()
                }
                inspection.inspect_copies(self.recordings, sizes, found)
        return found


def _outline(recording: SubjectFiles) -> Outline:
    from integrated_reliability.datasets.files.rdms import rdm_bins
    from integrated_reliability.datasets.files.responses import open_recording, read_labels

    trials, bins = read_labels(recording), None
    if recording.rdms:
        channels, bins = len(trials), rdm_bins(recording, len(trials))
        trials = trials.take(max(len(recording.rdms), _USUAL_RDMS) * list(range(channels)))
    elif formats.is_long_text(recording.responses):
        # Spike counts, the densest text, take about two bytes a value.
        channels = os.path.getsize(recording.responses) // (2 * len(trials))
    else:
        opened = open_recording(recording, trials)
        trials, channels, bins = opened.trials, len(opened.channels.names), opened.matrix.bins
    trials = trials.shown()
    shown = sorted(set(zip_longest(trials.images, trials.groups or [], fillvalue="")))
    return Outline(
        RecordingSize(
            len(trials), len(set(trials.images)), channels * len(bins.times if bins else [0])
        ),
        hashlib.sha256(json.dumps([recording.images, shown]).encode()).hexdigest(),
        len(trials) * channels * (bins.recorded if bins else 1),
        bins.times.tolist() if bins else None,
    )
