"""One subject, ready for alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from integrated_reliability.alignment.pictures import twins_in_pixels
from integrated_reliability.alignment.split import Split, Twins, split_images
from integrated_reliability.alignment.trials import Trials
from integrated_reliability.common.fingerprint import fingerprint, remembered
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
        remove_drift: whether the user set `drift: remove`.
    """

    name: str
    responses: Responses
    split: Split
    anchor: Split
    comparable: bool
    remove_drift: bool = False

    @classmethod
    def prepare(
        cls,
        name: str,
        responses: Responses,
        first: Responses,
        folds: int,
        split_seed: int,
        twins: Twins = (),
        *,
        together: bool = False,
        remove_drift: bool = False,
    ) -> "Subject":
        """Split a subject's images. Of the `first` subject, only the trial table is used."""
        anchor = split_images(first, folds, split_seed, None, twins, together=together)
        split = split_images(responses, folds, split_seed, anchor, twins, together=together)
        comparable = split.agrees_with(anchor)
        return cls(
            name, responses, split, anchor if comparable else split, comparable, remove_drift
        )

    @classmethod
    def stored(
        cls,
        path: FilePath,
        first: FilePath,
        *,
        with_values: bool = True,
        twins: Twins = (),
        twins_in: Sequence[str] = (),
        **split: Any,
    ) -> "Subject":
        """Load a subject; `split` has the other arguments of `prepare`.

        `twins_in` has image files that were downloaded only after the run was planned.
        """
        for images in twins_in:
            twins = [*twins, *remembered([fingerprint(images)], partial(twins_in_pixels, images))]
        responses = map_responses(path) if with_values else read_responses(path, with_values=False)
        anchor = read_responses(first, with_values=False)
        return cls.prepare(responses=responses, first=anchor, twins=twins, **split)

    @cached_property
    def trials(self) -> Trials:
        """The trials by image."""
        if holds_rdms(self.responses):
            raise needs_responses(self.name)
        return Trials.arrange(self.responses, self.split, remove_drift=self.remove_drift)
