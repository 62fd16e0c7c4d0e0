"""What the workflow asks of each kind of dataset before any job has run."""

from importlib import import_module
from typing import NamedTuple, Protocol, cast

from integrated_reliability.pipeline.config import Settings


class RecordingSize(NamedTuple):
    """About how large one subject's recording is, for sizing jobs."""

    trials: int
    images: int
    channels: int


class DatasetPlan(Protocol):
    """The functions of `datasets/<kind>/plan.py`. They are quick and use no network."""

    # Whether the experiment fixes its own test images, so that `analysis.folds` does not apply.
    HAS_TEST_SET: bool

    def subjects(self, dataset: Settings) -> list[str]:
        """Name the subjects, as they appear in paths and tables."""

    def stimulus_sets(self, dataset: Settings, subject: str) -> list[str]:
        """Name the disjoint sets of images that cover a subject's trials, whoever else is there."""

    def image_source(
        self, dataset: Settings, stimulus_set: str, downloads: str
    ) -> tuple[str, bool]:
        """Give the folder, zip or stored stimuli of a set, and whether a rule makes that path."""

    def size(self, dataset: Settings, subject: str) -> RecordingSize:
        """Estimate a subject's size."""

    def downloads(self, dataset: Settings, downloads: str, needs_images: bool) -> list[str]:
        """List the outputs whose jobs need the network."""

    def extra_targets(self, dataset: Settings, config: Settings) -> list[str]:
        """List the outputs that only this kind has, such as quality pages."""


def plan_of(dataset: Settings) -> DatasetPlan:
    """Find the plan module of a dataset's kind."""
    return cast(
        DatasetPlan, import_module(f"integrated_reliability.datasets.{dataset['kind']}.plan")
    )
