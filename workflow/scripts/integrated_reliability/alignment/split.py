"""Which images train and which test."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.reliability.standardise import FEWEST_STIMULI, Stimuli
from integrated_reliability.storage.image_names import bare_name
from integrated_reliability.storage.responses import Responses

NEVER_TESTED = -1


@dataclass(frozen=True)
class Split:
    """One subject's images, in folds.

    Attributes:
        images: (images,) distinct names.
        keys: (images,) the names as subjects are matched on, without endings where that is safe.
        folds: (images,) the fold that tests each one, or NEVER_TESTED.
        clusters: (images,) labels of the units that were sampled: a group, or else the image.
    """

    images: list[str]
    keys: list[str]
    folds: np.ndarray
    clusters: list[str]

    @property
    def count(self) -> int:
        """The number of folds; 1 for a fixed test set."""
        return int(self.folds.max()) + 1

    def training(self, fold: int) -> np.ndarray:
        """Index the images that a fold is fitted on."""
        return np.flatnonzero(self.folds != fold)

    def testing(self, fold: int) -> np.ndarray:
        """Index the images that a fold is scored on."""
        return np.flatnonzero(self.folds == fold)

    @cached_property
    def tested(self) -> np.ndarray:
        """Index all test images, fold after fold: the order of every aligned array."""
        return np.concatenate([self.testing(fold) for fold in range(self.count)])

    @cached_property
    def stimuli(self) -> Stimuli:
        """Describe the test images to the estimator."""
        return Stimuli(
            fold_sizes=tuple(len(self.testing(fold)) for fold in range(self.count)),
            clusters=tuple(self.clusters[image] for image in self.tested),
        )

    def agrees_with(self, other: "Split") -> bool:
        """Whether every image that both have is in the same fold."""
        theirs = dict(zip(other.keys, other.folds, strict=True))
        pairs = zip(self.keys, self.folds, strict=True)
        return self.count == other.count and all(theirs.get(i, fold) == fold for i, fold in pairs)


def _deal(
    images: list[str], clusters: list[str], count: int, seed: int, given: dict[str, int]
) -> np.ndarray | None:
    """Deal whole clusters into folds, keeping the `given` folds; None if those split a cluster."""
    members = defaultdict(list)
    for position, cluster in enumerate(clusters):
        members[cluster].append(position)
    folds = np.full(len(images), NEVER_TESTED)
    free = []
    for positions in members.values():
        fixed = {given[images[position]] for position in positions if images[position] in given}
        if len(fixed) > 1:
            return None
        if fixed:
            folds[positions] = fixed.pop()
        else:
            free.append(positions)

    # By a hash of the name, so that neither the order of trials nor file endings matter.
    def lot(positions: list[int]) -> tuple[int, bytes]:
        name = f"{seed} {images[positions[0]]}"
        return -len(positions), hashlib.sha256(name.encode()).digest()

    sizes = np.bincount(folds[folds != NEVER_TESTED], minlength=count)
    for positions in sorted(free, key=lot):
        folds[positions] = smallest = sizes.argmin()
        sizes[smallest] += len(positions)
    return folds


def split_images(responses: Responses, count: int, seed: int, anchor: Split | None = None) -> Split:
    """Use the experiment's own test set if it has one, and otherwise `count` folds.

    Images that `anchor`, the first subject's split, also has keep its folds where groups allow.
    """
    images = sorted(set(responses.images), key=lambda name: (bare_name(name), name))
    groups = {
        image: f"group {group}"
        for image, group in zip(responses.images, responses.groups or [], strict=False)
        if group
    }
    uses = Counter(map(bare_name, images))
    keys = [bare if uses[bare := bare_name(image)] == 1 else image for image in images]
    clusters = [groups.get(image, f"image {key}") for image, key in zip(images, keys, strict=True)]
    folds: np.ndarray | None = None
    if responses.is_test is not None:
        tested = set(np.asarray(responses.images)[responses.is_test].tolist())
        folds, count = np.array([0 if image in tested else NEVER_TESTED for image in images]), 1
    elif anchor is not None:
        given = dict(zip(anchor.keys, anchor.folds.tolist(), strict=True))
        folds = _deal(keys, clusters, count, seed, given)
    if folds is None or (count > 1 and _smallest(folds, count) < FEWEST_STIMULI):
        folds = _deal(keys, clusters, count, seed, {})
    assert folds is not None
    if _smallest(folds, count) < FEWEST_STIMULI:
        raise InputError(
            f"{len(images)} images in {len(set(clusters))} independent groups are too few for "
            f"{count} fold(s) of at least {FEWEST_STIMULI} test and training images. "
            "Use more images or smaller groups, or lower analysis.folds."
        )
    return Split(images, keys, folds, clusters)


def _smallest(folds: np.ndarray, count: int) -> int:
    """Count the images in the smallest test or training set."""
    sizes = np.bincount(folds[folds != NEVER_TESTED], minlength=count)
    return int(min(sizes.min(), len(folds) - sizes.max()))
