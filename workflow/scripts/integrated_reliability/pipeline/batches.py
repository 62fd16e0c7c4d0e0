"""Which pieces of a stage's work share a job.

Starting a job costs more than a small piece of work. So all pieces of a small dataset or population
share one job, under a rule of its own, while large ones keep a job for each piece.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from integrated_reliability.common import costs

_WILDCARD = re.compile(r"\{(\w+)\}")
# Between the stage and the dataset or population, in the name of a shared job's rule.
SHARED = "_of_"
Names = Mapping[str, str]


def one_of(names: Iterable[str]) -> str:
    """Write a wildcard constraint for exactly these names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def _filled(pattern: str, names: Names) -> str:
    return _WILDCARD.sub(lambda match: names.get(match[1], match[0]), pattern)


@dataclass(frozen=True)
class Batch:
    """One rule of a stage.

    Attributes:
        rule: its name.
        pieces: for each piece of a job's work, the names that are fixed, such as its subject.
        constraints: on the other names, which stay wildcards.
    """

    rule: str
    pieces: list[Names] = field(default_factory=lambda: [{}])
    constraints: Names = field(default_factory=dict)

    @property
    def stage(self) -> str:
        """The rule's name without that of its dataset or population."""
        return self.rule.partition(SHARED)[0]

    def paths(self, pattern: str) -> list[str]:
        """Give each piece's output."""
        return [_filled(pattern, piece) for piece in self.pieces]

    def log(self, pattern: str) -> str:
        """Give the job's log. `{stage}` is filled in, and `_all` where its pieces' names differ."""
        values = {key: {piece[key] for piece in self.pieces} for key in self.pieces[0]}
        names = {key: own.pop() if len(own) == 1 else "_all" for key, own in values.items()}
        return _filled(pattern, {**names, "stage": self.stage})

    def names(self, wildcards: Any) -> list[SimpleNamespace]:
        """Give each piece's names, as if they were all wildcards."""
        return [SimpleNamespace(**dict(wildcards.items()), **piece) for piece in self.pieces]

    def each(self, function: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
        """Turn a function of one piece's names into one of a job's wildcards."""
        return lambda wildcards: list(map(function, self.names(wildcards)))

    def joined(self, function: Callable[[Any], Iterable[str]]) -> Callable[[Any], list[str]]:
        """Like `each`, for a function that lists files."""
        return lambda wildcards: [path for own in self.each(function)(wildcards) for path in own]

    def cost(self, function: Callable[[Any], costs.Cost]) -> Callable[[Any], costs.Cost]:
        """Size a job that does its pieces in turn."""
        return lambda wildcards: costs.in_turn(self.each(function)(wildcards))


def shared_jobs(stage: str, small: Mapping[str, list[Names]]) -> Iterator[Batch]:
    """Give a rule to each small dataset or population, whose pieces are listed by its name."""
    return (Batch(f"{stage}{SHARED}{name}", pieces) for name, pieces in small.items())


def batches(stage: str, wildcard: str, pieces: Mapping[str, list[Names] | None]) -> list[Batch]:
    """List a stage's rules. `pieces` has None for each large value of the `wildcard`."""
    small = {name: own for name, own in pieces.items() if own}
    large = Batch(
        stage, constraints={wildcard: one_of(name for name in pieces if name not in small)}
    )
    return [large, *shared_jobs(stage, small)]
