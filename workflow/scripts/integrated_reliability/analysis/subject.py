"""One subject, ready for alignment."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from integrated_reliability.analysis.pictures import twins_in_pixels
from integrated_reliability.common.fingerprint import fingerprint, remembered
from integrated_reliability.datasets.split import Twins, split_images
from integrated_reliability.errors import InputError
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.design.trials import Trials, repeat_rows
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.rdms import holds_rdms, needs_responses
from integrated_reliability.storage.responses import Responses, map_responses, read_responses


def positions(wanted: Iterable[Hashable], names: Iterable[Hashable]) -> list[int]:
    """Give the position among `names` of each wanted one, or -1."""
    position = {name: at for at, name in enumerate(names)}
    return [position.get(name, -1) for name in wanted]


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
        in_time = self.responses.metadata.get("trial_order", True)
        if self.remove_drift and not in_time:
            raise InputError(
                "`drift: remove` needs the trials in the order shown, and an array by image and "
                "repeat has no such order. Give a table of `trials`, or remove the key."
            )
        values, shown = self.responses.values, positions(self.responses.images, self.split.names)
        rows = repeat_rows(values, np.array(shown))
        return Trials(values, rows, self.split, in_time, self.remove_drift)
