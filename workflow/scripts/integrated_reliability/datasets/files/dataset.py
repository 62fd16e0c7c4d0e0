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
from typing import TYPE_CHECKING, Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets import base
from integrated_reliability.datasets.base import InputFile, Needs, RecordingSize
from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError

if TYPE_CHECKING:
    from integrated_reliability.storage.responses import Responses


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _source(recording: SubjectFiles) -> str:
    return recording.images and os.path.normpath(recording.images)


@dataclass(frozen=True)
class FilesDataset(base.ImportedDataset):
    """The whole of each `images` is a stimulus set, so adding a subject leaves the others alone."""

    kind = "files"
    recordings: tuple[SubjectFiles, ...] = field(hash=False)
    # Sizing reads a subject's tables, and the rules ask many times.
    _outlines: dict[str, "Responses"] = field(default_factory=dict, init=False, compare=False)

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

    def outline(self, subject: str) -> "Responses":
        """Foresee a subject's responses from its tables and headers."""
        from integrated_reliability.datasets.files.responses import outline

        if subject not in self._outlines:
            self._outlines[subject] = outline(self.recording(subject))
        return self._outlines[subject]

    def size(self, subject: str) -> RecordingSize:
        """Estimate a subject's size, with a channel for each channel and bin."""
        own = self.outline(subject)
        return RecordingSize(len(own.images), len(set(own.images)), own.values.shape[1])

    def design(self, subject: str) -> str:
        """Hash the names and groups of the images in a subject's tables."""
        own = self.outline(subject)
        return _hash(sorted(set(zip_longest(own.images, own.groups or [], fillvalue=""))))

    def times(self, subject: str) -> list[float] | None:
        """Give the times of a subject's bins, if it has a time axis."""
        return None if (times := self.outline(subject).times) is None else times.tolist()

    def trial_labels(self, subject: str) -> "Responses":
        """Read a subject's tables, and none of its values."""
        from integrated_reliability.datasets.files.fixed_split import with_test_set

        return with_test_set(self.recording(subject), self.outline(subject))

    @staticmethod
    def reader() -> base.Reader:
        """Give the reader of a lab's files."""
        from integrated_reliability.datasets.files.responses import import_responses

        return import_responses

    def import_job(self, subject: str) -> base.ImportJob:
        """Describe a subject's job, with the hashes that decide whether it is read again."""
        recording = self.recording(subject)
        params: dict[str, Any] = {"subject": asdict(recording.hashed())}
        # Otherwise the images only vouch for the table's names, and shape nothing that is stored.
        if (recording.image_order or recording.image_prefix) and recording.images:
            from integrated_reliability.images.sources import list_images

            params["image_names"] = _hash(list_images(recording.images))
        return base.ImportJob([InputFile(path, made=False) for path in recording.paths], params)

    def import_memory_mb(self, subject: str) -> float:
        """Estimate a job's peak. Text is held as strings, and some formats are read whole."""
        ending = formats.ending_of(self.recording(subject).paths[0])
        is_whole = ending in (".npz", ".mat", ".gii", *formats.EPOCHS)
        bytes_each = 90 if ending in formats.TEXT else 28 if is_whole else 20
        return 600 + bytes_each * int(self.outline(subject).metadata["read"]) / 1e6

    def extra_targets(self, needs: Needs) -> list[str]:
        """List the maps of the subjects whose responses are volumes or surfaces."""
        targets = []
        for one in self.recordings:
            if one.responses.lower().endswith(formats.MAPS):
                is_volume = formats.ending_of(one.responses) in formats.VOLUMES
                targets += self.map_targets(one.name, needs, is_volume=is_volume)
        return targets

    def inspect(self, needs: Needs) -> Inspection:
        """Check every subject's files against each other and against the images."""
        from integrated_reliability.datasets.files import inspection

        found = Inspection()
        with found.collecting():
            _ = self.subjects
        tables = inspection.inspect_subjects(self.recordings, self.outline, needs, found)
        for name in dict.fromkeys(self.stimulus_sets(one.name)[0] for one in self.recordings):
            if self._shown(name).images or needs.images:
                own = [trials for one, trials in tables.items() if name in self.stimulus_sets(one)]
                with found.collecting():
                    inspection.inspect_images(self.image_source(name).path, own, found)
        if not found.problems:
            inspection.inspect_together(self.recordings, self.outline, needs, found)
        return found
