"""What the workflow asks of every dataset. All answers are quick, and none needs a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from integrated_reliability.common.costs import RecordingSize
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.networks.sources.base import InputFile, ModelSource, Params

if TYPE_CHECKING:
    from integrated_reliability.storage.responses import Responses

# Stores one subject's responses, given the params of its `ImportJob` and the output's path.
Reader = Callable[[Params, str], None]

# A new kind of dataset takes all that it needs from here.
__all__ = [
    "Dataset",
    "Download",
    "ImportJob",
    "ImportedDataset",
    "InputFile",
    "Needs",
    "Params",
    "Reader",
    "RecordingSize",
    "is_url",
]


def is_url(source: str) -> bool:
    """Tell a server from a local copy."""
    return source.lower().startswith(("http://", "https://"))


class Download(NamedTuple):
    """A published file's address and checksum."""

    url: str
    sha256: str


class ImportJob(NamedTuple):
    """The job that stores one subject's responses.

    Attributes:
        inputs: the files that it reads.
        params: all that decides its result, including the hashes of the user's files.
    """

    inputs: Sequence[InputFile]
    params: Params


@dataclass(frozen=True)
class Needs:
    """What the rest of the study wants from a dataset.

    Attributes:
        populations: the models.
        bases: the configured `bases`.
        folds: `analysis.folds`.
        seed: `analysis.seed`.
    """

    populations: Sequence[ModelSource]
    bases: Sequence[str]
    folds: int
    seed: int

    @property
    def images(self) -> bool:
        """Whether some network has to be shown the stimuli."""
        return any(population.needs_images for population in self.populations)


@dataclass(frozen=True)
class Dataset(ABC):
    """One entry of the config's `datasets`."""

    name: str
    synthetic: bool

    @classmethod
    @abstractmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "Dataset":
        """Build it from an entry that fits its schema, and the folder for downloads."""

    @property
    @abstractmethod
    def subjects(self) -> list[str]:
        """The subjects, as they are named in paths and tables."""

    @property
    def has_test_set(self) -> bool:
        """Whether the experiment fixes its test images, so that `analysis.folds` does not apply."""
        return False

    @abstractmethod
    def size(self, subject: str) -> RecordingSize:
        """Estimate a subject's size."""

    def design(self, subject: str) -> str:
        """Give a label that subjects share only if they saw the same images in the same groups."""
        return subject

    def trial_labels(self, subject: str) -> "Responses | None":
        """Give the trials' images, groups and test set, with no channel; None if not known yet."""
        return None

    def stimulus_sets(self, subject: str) -> list[str]:
        """Name the disjoint sets of images that cover a subject's trials, whoever else is there."""
        return ["images"]

    @abstractmethod
    def image_source(self, stimulus_set: str) -> InputFile:
        """Give the folder, zip, array or stored stimuli of a set."""

    def image_prefix(self, stimulus_set: str) -> str:
        """Give what goes before the names in a set, to tell them from those in the other sets."""
        return ""

    def require_files(self, needs_images: bool) -> None:  # noqa: B027
        """Refuse a dataset whose jobs cannot be listed, where no other answer here would."""

    def downloads(self, needs_images: bool) -> list[str]:
        """List the outputs whose jobs need the network."""
        return []

    def extra_targets(self, needs: Needs) -> list[str]:
        """List the outputs that only this kind of dataset has, such as quality pages."""
        return []

    def map_targets(self, subject: str, needs: Needs, *, is_volume: bool) -> list[str]:
        """List each population's maps of channel results, and for a volume its slice figure."""
        folder, mapped = (
            f"results/{self.name}",
            needs.populations if "channel" in needs.bases else [],
        )
        maps = [f"{folder}/maps/{subject}/{model.name}" for model in mapped]
        slices = [f"{folder}/figures/slices/{subject}/{model.name}.png" for model in mapped]
        return maps + slices if is_volume else maps

    @abstractmethod
    def inspect(self, needs: Needs) -> Inspection:
        """Look at the data for a few seconds, and report counts and problems."""


@dataclass(frozen=True)
class ImportedDataset(Dataset):
    """A dataset that needs no rules of its own, since one job reads each subject."""

    kind: ClassVar[str]

    @staticmethod
    @abstractmethod
    def reader() -> Reader:
        """Give the function that the job calls. A change to its module runs the job again."""

    @abstractmethod
    def import_job(self, subject: str) -> ImportJob:
        """Describe the job that reads a subject."""

    def import_memory_mb(self, subject: str) -> float:
        """Estimate that job's peak: the libraries, and five float32 copies of the responses."""
        trials, _, channels = self.size(subject)
        return 600 + 20 * trials * channels / 1e6

    def import_minutes(self, subject: str) -> float:
        """Estimate its time, at the pace of text, the slowest format."""
        trials, _, channels = self.size(subject)
        return 10 + trials * channels / 2e7

    def published_files(self) -> dict[str, Download]:
        """Give the files to download, by their paths inside the folder for downloads."""
        return {}
