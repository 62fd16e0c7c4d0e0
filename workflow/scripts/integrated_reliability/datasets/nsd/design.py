"""Which image each trial showed. NSD's design counts from 1, and an nsdId from 0."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.voxels import reading
from integrated_reliability.errors import InputError


@dataclass(frozen=True)
class Design:
    """One subject's planned experiment.

    Attributes:
        planned: (trials,) the nsdId of every trial, including those that were never run.
        shared: the nsdIds that all subjects were to see.
    """

    planned: np.ndarray
    shared: np.ndarray

    def shown(self, trials: int) -> np.ndarray:
        """Give the nsdIds of the first `trials` trials."""
        if trials > len(self.planned):
            raise InputError(
                f"The betas hold {trials:,} trials, but {release.DESIGN} lists only "
                f"{len(self.planned):,}. They must come from the same copy of NSD."
            )
        return self.planned[:trials]


def read_design(folder: str, subject: str) -> Design:
    """Read the design of a subject, such as `subj01`, from a folder with NSD's layout."""
    path = Path(folder, release.DESIGN)
    with reading(path):
        fields = loadmat(str(path))
        slots, images, shared = (
            fields[name].astype(np.int64) - 1
            for name in ("masterordering", "subjectim", "sharedix")
        )
    row = release.subject_index(subject)
    if row >= len(images):
        raise InputError(f"{path} lists {len(images)} subjects. Remove {subject} from `subjects`.")
    if min(slots.min(), images.min()) < 0 or slots.max() >= images.shape[1]:
        raise InputError(
            f"{path} does not count its slots and images from 1, as NSD's does. Fetch it again."
        )
    return Design(planned=images[row, slots.ravel()], shared=shared.ravel())
