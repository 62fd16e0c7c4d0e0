"""Which of a dataset's images stay in one fold as twins, and what the check says about them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from integrated_reliability.common import layout
from integrated_reliability.common.fingerprint import fingerprint, remembered
from integrated_reliability.common.schemas import Config
from integrated_reliability.datasets.base import Dataset, InputFile, Needs
from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.image_names import match_stimuli

if TYPE_CHECKING:
    from integrated_reliability.stats.design.folds import Split
    from integrated_reliability.storage.responses import Responses

FeatureFile = tuple[str, Sequence[str] | None]


@dataclass(frozen=True)
class TwinPlan:
    """Twins are found before any job, so that all populations get the same folds.

    Attributes:
        key: the dataset's `twins`, if it has one.
    """

    dataset: Dataset
    needs: Needs
    key: str | None

    @cached_property
    def _sources(self) -> dict[str, InputFile]:
        """The image files of each set of stimuli that has any."""
        sources = {}
        for subject in self.dataset.subjects:
            for name in self.dataset.stimulus_sets(subject):
                with suppress(InputError):
                    sources[name] = self.dataset.image_source(name)
        return sources

    @property
    def _feature_files(self) -> list[FeatureFile]:
        """Each population's first seed, if there are no image files to look at."""
        files = (population.feature_file for population in self.needs.populations)
        return [] if self._sources else [file for file in files if file]

    @cached_property
    def sets(self) -> list[list[str]]:
        """The twins in the user's files. Those that cannot be read are left to the check."""
        if self.key == "apart":
            return []
        from integrated_reliability.analysis.pictures import twins_in_pixels

        sets = []
        for name, (path, made) in self._sources.items():
            with suppress(InputError):
                found = (
                    [] if made else remembered([fingerprint(path)], partial(twins_in_pixels, path))
                )
                sets += [[self.dataset.image_prefix(name) + one for one in own] for own in found]
        with suppress(InputError):
            for path, layers in self._feature_files[:1] if self.key == "together" else ():
                sets = remembered(
                    [fingerprint(path), layers], partial(_twins_in_file, path, layers)
                )
        return sorted(map(sorted, sets))

    @cached_property
    def params(self) -> Config:
        """The arguments of `Subject.stored`. Images that come with the responses go by path."""
        downloads = () if self.key == "apart" else self.dataset.downloads(False)
        late = [path for path, _ in self._sources.values() if path in downloads]
        return {"twins": self.sets, "twins_in": late, "together": self.key == "together"}

    def _labels(self, subject: str) -> "Responses | None":
        from integrated_reliability.storage.responses import read_responses

        stored = layout.RESPONSES.format(dataset=self.dataset.name, subject=subject)
        labels = self.dataset.trial_labels(subject)
        if labels is None and os.path.exists(stored):
            return read_responses(stored, with_values=False)
        return labels

    def _sets_to_count(self, subject: str) -> list[list[str]]:
        """Add the twins of a fixed test set whose images a job has stored, as NSD's are."""
        from integrated_reliability.analysis.pictures import twins_in_pixels

        names = self.dataset.stimulus_sets(subject)
        paths = [file.path for name, file in self._sources.items() if name in names and file.made]
        # Reading gigabytes of images is worth it for one subject.
        if subject != self.dataset.subjects[0] or not (paths and all(map(os.path.exists, paths))):
            return self.sets
        sizes = [[path, os.path.getsize(path)] for path in paths]
        return list(remembered(sizes, partial(twins_in_pixels, *paths)))

    def findings(self) -> list[str]:
        """Split as the jobs will, and raise what they would."""
        from integrated_reliability.analysis.pictures import refuse_divided_twins
        from integrated_reliability.datasets.split import divided_twins, split_images

        if self.key == "apart":
            return []
        notes, needs, together = [], self.needs, self.key == "together"
        if self.sets:
            notes.append(f"  Sets of twins: {len(self.sets):,}, such as {listing(self.sets[0])}.")
        for subject in self.dataset.subjects:
            if (labels := self._labels(subject)) is None:
                continue
            split = split_images(
                labels, needs.folds, needs.seed, None, self.sets, together=together
            )
            if self._feature_files:
                refuse_divided_twins((_divides(split, *f) for f in self._feature_files), self.key)
            if split.count == 1 and (count := divided_twins(split, self._sets_to_count(subject))):
                notes.append(
                    f"  {subject}: the fixed test set stays as given. Test images with a twin "
                    f"among the training images: {count:,} of {len(split.tested):,}."
                )
        return notes


def _twins_in_file(path: str, layers: Sequence[str] | None) -> list[list[str]]:
    from integrated_reliability.analysis.pictures import twins_in_features
    from integrated_reliability.networks.features import open_features

    with open_features(path, layers) as file:
        return twins_in_features(file.images, map(file.read, file.layers))


def _divides(split: "Split", path: str, layers: Sequence[str] | None) -> bool:
    from integrated_reliability.analysis.pictures import divides_twins
    from integrated_reliability.networks.features import open_features
    from integrated_reliability.storage.activations import by_stimulus

    def look() -> bool:
        with open_features(path, layers) as file:
            rows = match_stimuli(split.names, file.images, path).rows
            return divides_twins(split, (by_stimulus(file.read(own), rows) for own in file.layers))

    # The population's own check says what is wrong with a file.
    with suppress(InputError):
        key = [fingerprint(path), layers, split.names, split.clusters, split.folds.tolist()]
        return bool(remembered(key, look))
    return False
