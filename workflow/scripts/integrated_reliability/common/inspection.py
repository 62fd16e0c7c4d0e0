"""What a look at the input found, and the one error that lists its problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from integrated_reliability.errors import InputError


def refuse(problems: list[str]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    distinct = list(dict.fromkeys(problems))
    if len(distinct) == 1:
        raise InputError(distinct[0])
    if distinct:
        raise InputError("\n- ".join([f"There are {len(distinct)} problems:", *distinct]))


@dataclass
class Inspection:
    """Findings and problems, a sentence each.

    Attributes:
        findings: counts and sizes that the user can compare with what they expect.
        problems: what must change before the run can succeed.
        images: for a dataset, the images that each subject saw; for a population of precomputed
            features, the images that each file holds. Left out where not yet known.
        units: for a population, the units of all its layers together, or 0 if not known.
    """

    findings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    images: dict[str, list[str]] = field(default_factory=dict)
    units: int = 0

    def add(self, heading: str, part: "Inspection") -> None:
        """Take over a part's problems, and its findings under a heading."""
        self.findings += [heading, *(f"  {finding}" for finding in part.findings)]
        self.problems += part.problems

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note an error in the block as a problem, so that the inspection can go on."""
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))
