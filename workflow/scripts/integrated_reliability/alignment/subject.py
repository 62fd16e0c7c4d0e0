"""One subject, ready for alignment."""

from dataclasses import dataclass
from functools import cached_property

from integrated_reliability.alignment.split import Split, Twins, split_images
from integrated_reliability.alignment.trials import Trials
from integrated_reliability.storage.responses import Responses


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
        seed: int,
        twins: Twins = (),
    ) -> "Subject":
        """Split a subject's images. Of the `first` subject, only the trial table is used."""
        anchor = split_images(first, folds, seed, twins=twins)
        split = split_images(responses, folds, seed, anchor, twins)
        comparable = split.agrees_with(anchor)
        return cls(name, responses, split, anchor if comparable else split, comparable)

    @cached_property
    def trials(self) -> Trials:
        """The trials by image."""
        return Trials.arrange(self.responses, self.split)
