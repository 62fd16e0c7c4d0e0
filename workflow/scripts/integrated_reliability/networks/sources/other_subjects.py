"""The other subjects of a dataset, as a baseline. It stores nothing: scoring reads their trials."""

# The base class documents the methods.
# ruff: noqa: D102

from collections.abc import Mapping, Sequence

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.networks.catalogue import OTHER_SUBJECTS
from integrated_reliability.networks.sources.base import Entry, ModelSource


def dataset_problems(subjects: Sequence[str]) -> list[str]:
    """Say why a dataset with these subjects cannot have this baseline, if it cannot."""
    if len(subjects) > 1:
        return []
    return [
        f"{OTHER_SUBJECTS} predicts each subject from the others, but {subjects[0]!r} is its "
        "dataset's only one. Add a subject, or remove that population."
    ]


class OtherSubjects(ModelSource):
    """`baseline/other-subjects`."""

    kind = "other_subjects"
    description = "is the other subjects"
    keys = ("architecture", "allow_shared_noise")
    needs_images = False
    is_baseline = True
    layer_count = 1

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") == OTHER_SUBJECTS

    @property
    def allow_shared_noise(self) -> bool:
        return bool(self.entry.get("allow_shared_noise"))

    @property
    def seeds(self) -> list[str]:
        return []

    def inspect(self, images: Mapping[str, int]) -> Inspection:
        return Inspection(["Each subject is predicted from the same region of the others."])
