"""Whether each subject's reliability can be measured: between its trials, or against others."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from integrated_reliability.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.image_names import bare_name


class Coverage(NamedTuple):
    """The image of each of a subject's trials, and its regions if they are known yet."""

    images: list[str]
    regions: set[str] | None


def _may_share_a_region(one: Coverage, other: Coverage) -> bool:
    return one.regions is None or other.regions is None or bool(one.regions & other.regions)


def without_replicates(subjects: Mapping[str, Coverage], bases: Sequence[str]) -> Iterator[str]:
    """Say what is missing for each subject that has neither repeats nor another to compare with."""
    seen = {name: set(map(bare_name, subject.images)) for name, subject in subjects.items()}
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
                "Give single trials with repeats, or add a subject who saw the same images; "
                "the first subject listed must have seen them."
            )
        elif not any(_may_share_a_region(subject, partner) for partner in partners):
            missing = (
                "Other subjects saw its images, but have none of its regions. Name them alike."
            )
        elif "model_pc" not in bases:
            missing = "Subjects are compared in the `model_pc` basis. Add that to `bases`."
        else:
            continue
        yield (
            f"The subject {name!r} has one response to each image, as if averaged over repeats, "
            f"and reliability needs two measurements of an image. {missing}"
        )
