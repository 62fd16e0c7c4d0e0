"""What the workflow asks of every population. All answers are quick, and none needs a network."""

import functools
import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from integrated_reliability.common import layout
from integrated_reliability.common.costs import Cost
from integrated_reliability.common.fingerprint import fingerprint, members_sha256, visible_files
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import InputError, listing

# A population in the config, after it has passed its schema.
Entry = Mapping[str, Any]
# Plain data, since Snakemake does not notice a change to an object among a rule's params.
Params = dict[str, Any]
# Starting Python and importing its libraries can take minutes on a cluster's shared disk.
START_MINUTES = 5


class InputFile(NamedTuple):
    """A file or folder that a job reads, and whether a rule makes it rather than the user."""

    path: str
    made: bool


class Job(NamedTuple):
    """One job of a population.

    Attributes:
        file: the weights, features or images that it reads, if any.
        params: all that decides its result, including the hashes of the user's files.
        mem_mb: the memory that it asks for, from measurements, with room to spare.
        minutes: the time that it asks for, on one core.
    """

    file: InputFile | None
    params: Params
    mem_mb: float
    minutes: float

    @property
    def cost(self) -> Cost:
        """What it asks the scheduler for."""
        return Cost(self.mem_mb, self.minutes)


@functools.cache
def _images_hash(folder: str) -> str:
    """Leave out the other files, such as a trial table or a Thumbs.db, which no network sees."""
    from integrated_reliability.images.sources import list_images

    # A broken link has no content, and matters only if a trial uses it.
    names = [name for name in list_images(folder) if os.path.exists(os.path.join(folder, name))]
    return members_sha256(folder, names)


def content_hash(file: InputFile) -> str | None:
    """Hash a user's file, or the images in a folder. Snakemake itself follows what rules make."""
    if file.made:
        return None
    if os.path.isdir(file.path):
        return _images_hash(os.path.abspath(file.path))
    return fingerprint(file.path)


@functools.cache
def count_files(images: InputFile) -> int | None:
    """Count the files in a user's folder or zip. Give None for anything else."""
    if images.made:
        return None
    if os.path.isdir(images.path):
        return sum(1 for _ in visible_files(images.path))
    if images.path.lower().endswith(".zip") and zipfile.is_zipfile(images.path):
        with zipfile.ZipFile(images.path) as archive:
            return len(archive.namelist())
    return None


@dataclass(frozen=True)
class ModelSource(ABC):
    """One entry of the config's `populations`. A new kind extends one of the two subclasses.

    Parsing reads no file. What rests on files is worked out when it is first asked for, and may
    raise an InputError then.
    """

    # Its name in the registry and in stored activations.
    kind: ClassVar[str]
    # Completes "The population 'x' ..." in the message about a key that is not among `keys`.
    description: ClassVar[str]
    keys: ClassVar[tuple[str, ...]]
    needs_images: ClassVar[bool]
    # Whether it is a yardstick for the other models, and no network.
    is_baseline: ClassVar[bool] = False

    entry: Entry
    download_folder: str
    device: str
    name: str
    synthetic: bool
    allow_copies: bool
    joint: bool

    def __post_init__(self) -> None:  # noqa: B027
        """Refuse keys that do not go together."""

    @classmethod
    @abstractmethod
    def claims(cls, entry: Entry) -> bool:
        """Tell whether an entry is of this kind. The first kind in the registry to say so wins."""

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        """Build it from an entry that it claims, the folder for downloads, and the device."""
        flags = (entry.get(key, False) for key in ("synthetic", "allow_copies", "joint"))
        return cls(entry, downloads, device, entry["name"], *flags)

    def refusal(self, sentence: str) -> InputError:
        """Make an error about it."""
        return InputError(f"The population {self.name!r} {sentence}")

    @property
    @abstractmethod
    def seeds(self) -> list[str]:
        """The seeds' names, in natural order. Adding a seed renames no other."""

    @property
    @abstractmethod
    def layer_count(self) -> int:
        """How many layers each seed has, for sizing jobs."""

    @property
    def downloads(self) -> list[str]:
        """The outputs whose jobs need the network."""
        return []

    @property
    def extra_targets(self) -> list[str]:
        """The outputs that only this kind of source has."""
        return []

    @property
    def feature_file(self) -> tuple[str, Sequence[str] | None] | None:
        """An .npz of features that exists before any job, with the layers chosen from it."""
        return None

    def activation_files(
        self, dataset: str, stimulus_sets: Sequence[str], seeds: Sequence[str] | None = None
    ) -> list[str]:
        """List, seed by seed, the files that hold the activations for these sets of images."""
        return [
            layout.ACTIVATIONS.format(
                dataset=dataset, population=self.name, stimulus_set=name, seed=seed
            )
            for seed in (self.seeds if seeds is None else seeds)
            for name in (stimulus_sets if self.needs_images else [ImportedSource.ALL_IMAGES])
        ]

    def stored_stages(self, dataset: str, stimulus_sets: Sequence[str]) -> dict[str, list[str]]:
        """List the stored files behind a dataset's scores, by their stage."""
        return {"activations": self.activation_files(dataset, stimulus_sets)}

    def require_inputs(self) -> None:
        """Raise now what would otherwise be raised while Snakemake lists the jobs."""
        _ = self.seeds, self.layer_count

    def inspect(self, images: Mapping[str, int]) -> Inspection:
        """Count the seeds and units, and find all that would stop a job.

        `images` gives, for each dataset, the largest number of images that a subject saw.
        """
        found = Inspection()
        with found.collecting():
            seeds = self.seeds
            alone = (
                "A baseline has no seeds" if self.is_baseline else "One network: r_xx is unknown"
            )
            found.findings.append(
                f"{len(seeds):,} seeds: {listing(seeds)}."
                if len(seeds) > 1
                else f"{alone}, so only the brain's ceiling applies."
            )
            self._inspect(found)
        for dataset, count in images.items() if found.units else ():
            size = f"{4e-6 * len(self.seeds) * count * found.units:,.1f} MB"
            found.findings.append(f"Activations for a subject of {dataset!r}: about {size}.")
        found.problems = list(dict.fromkeys(found.problems))
        return found

    def _inspect(self, found: Inspection) -> None:  # noqa: B027
        """Add what is particular to this kind of source."""

    def _note_copies(
        self, seeds: Sequence[str], originals: Mapping[str, list[int]], found: Inspection
    ) -> None:
        """Report seeds that copy another, given each layer's `guards.copies.find_originals`."""
        from integrated_reliability.guards.copies import copied_seeds

        if self.allow_copies:
            return
        copies = list(copied_seeds(seeds, originals))
        found.problems += copies
        shared = [layer for layer, each in originals.items() if len(set(each)) < len(seeds)]
        if shared and not copies:
            found.findings.append(
                f"Some seeds share {listing(shared)} and count once there; with one left, r_xx is "
                "unknown."
            )

    def _labels(self, seed: str) -> Params:
        """Give what the stored activations of every source must say about themselves."""
        return {
            "population": self.name,
            "seed": seed,
            "synthetic": self.synthetic,
            "is_baseline": self.is_baseline,
        }


class ImportedSource(ModelSource):
    """Seeds whose activations exist already. The rule `import_features` stores each."""

    needs_images = False
    # In place of a stimulus set's name, since one file holds all of a seed's images.
    ALL_IMAGES: ClassVar[str] = "all"

    @abstractmethod
    def import_job(self, seed: str) -> Job:
        """Describe the job that stores a seed."""

    @staticmethod
    @abstractmethod
    def store(path: str, output: str, params: Params) -> None:
        """Do that job. `path` is its file, or empty if it has none."""
