"""One subject, ready for alignment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from integrated_reliability.alignment.split import Split, Twins, split_images
from integrated_reliability.alignment.trials import Trials
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.rdms import holds_rdms, needs_responses
from integrated_reliability.storage.responses import Responses, map_responses, read_responses


@dataclass(frozen=True)
class Subject:
    """Responses with their folds.

    Attributes:
        anchor: the split on which model PCs are fitted: the first subject's, unless this subject's
            groups force other folds.
        comparable: whether it is the first subject's, so that subjects decode the same PCs.
    """

    name: str
    responses: Responses
    split: Split
    anchor: Split
    comparable: bool

    @classmethod
    def prepare(
        cls,
        name: str,
        responses: Responses,
        first: Responses,
        folds: int,
        split_seed: int,
        twins: Twins = (),
    ) -> "Subject":
        """Split a subject's images. Of the `first` subject, only the trial table is used."""
        anchor = split_images(first, folds, split_seed, twins=twins)
        split = split_images(responses, folds, split_seed, anchor, twins)
        comparable = split.agrees_with(anchor)
        return cls(name, responses, split, anchor if comparable else split, comparable)

    @classmethod
    def stored(
        cls, path: FilePath, first: FilePath, *, with_values: bool = True, **split: Any
    ) -> "Subject":
        """Load a subject; `split` has the other arguments of `prepare`."""
        responses = map_responses(path) if with_values else read_responses(path, with_values=False)
        return cls.prepare(
            responses=responses, first=read_responses(first, with_values=False), **split
        )

    @cached_property
    def trials(self) -> Trials:
        """The trials by image."""
        if holds_rdms(self.responses):
            raise needs_responses(self.name)
        return Trials.arrange(self.responses, self.split)
