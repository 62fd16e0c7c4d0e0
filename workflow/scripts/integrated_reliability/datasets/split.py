"""Deal a subject's images into folds, by their names, groups and twins."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from integrated_reliability.errors import InputError
from integrated_reliability.stats.design.folds import NEVER_TESTED, Split
from integrated_reliability.stats.design.twins import linked
from integrated_reliability.stats.reliability.standardise import FEWEST_STIMULI
from integrated_reliability.storage.image_names import bare_name, fitting_names, showing
from integrated_reliability.storage.responses import Responses

# Twins that leave fewer groups than this, by their weight, are a continuum and no sets.
_FEWEST_GROUPS = 20
# Sets of names that stay in one fold.
Twins = Sequence[Sequence[str]]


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


def _keys(images: list[str], anchor: Split | None) -> list[str]:
    """Drop folders and endings where that is safe; an image of the anchor takes its key there."""
    uses = Counter(map(bare_name, images))
    keys = [bare if uses[bare := bare_name(image)] == 1 else image for image in images]
    if anchor is not None:
        fits = fitting_names(images, anchor.names)
        claims = Counter(own[0] for own in fits if len(own) == 1)
        for position, own in enumerate(fits):
            if len(own) == 1 and claims[own[0]] == 1:
                keys[position] = anchor.keys[own[0]]
    return keys


def _twin_positions(twins: Twins, images: list[str]) -> list[list[int]]:
    """Find each set's members among `images`, of which some may be folders."""
    fits = iter(showing([name for names in twins for name in names], images))
    return [[position for _ in names for position in next(fits)] for names in twins]


def divided_twins(split: Split, twins: Twins) -> int:
    """Count the images of a fixed test set that have a twin among the training images."""
    tested = (split.folds[positions] == 0 for positions in _twin_positions(twins, split.names))
    return sum(int(own.sum()) for own in tested if not own.all())


def _merged(clusters: list[str], sets: list[list[int]]) -> list[str]:
    """Give the clusters that each set of positions touches one label."""
    labels, numbers = np.unique(clusters, return_inverse=True)
    pairs = np.array([numbers[[own[0], at]] for own in sets for at in own], int).reshape(-1, 2)
    return labels[linked(pairs, len(labels))[numbers]].tolist()


def _weight_in_groups(clusters: list[str]) -> float:
    """Count the equal groups that would give a mean the same error."""
    return len(clusters) ** 2 / sum(size**2 for size in Counter(clusters).values())


def split_images(
    responses: Responses,
    count: int,
    seed: int,
    anchor: Split | None = None,
    twins: Twins = (),
    *,
    together: bool = False,
) -> Split:
    """Use the experiment's own test set if it has one, and otherwise `count` folds.

    Images that `anchor`, the first subject's split, also has keep its folds where groups allow.
    Twins share a fold. Only if the user asked for them `together` may they leave few groups, or
    join a fixed test set.
    """
    images = sorted(set(responses.images), key=lambda name: (bare_name(name), name))
    groups = {
        image: f"group {group}"
        for image, group in zip(responses.images, responses.groups or [], strict=False)
        if group
    }
    keys, sets = _keys(images, anchor), _twin_positions(twins, images)
    given_clusters = [groups.get(i, f"image {key}") for i, key in zip(images, keys, strict=True)]
    clusters = _merged(given_clusters, sets)
    fewest = min(_FEWEST_GROUPS, _weight_in_groups(given_clusters) / 2)
    if not together and _weight_in_groups(clusters) < fewest:
        raise InputError(
            f"The {len(images):,} images have so many near twins, as gratings, morphs and long "
            f"clips do, that they form only {len(set(clusters)):,} group(s), the largest of "
            f"{max(Counter(clusters).values()):,}. On the dataset, set `twins: apart` to test on "
            "images that lie between the training images, or `twins: together` to keep the groups."
        )
    folds: np.ndarray | None = None
    if responses.is_test is not None:
        chosen = set(np.asarray(responses.images)[responses.is_test].tolist())
        pictures = dict(zip(images, _merged(images, sets if together else []), strict=True))
        tested = {pictures[image] for image in chosen}
        folds = np.array([0 if pictures[image] in tested else NEVER_TESTED for image in images])
        count = 1
    elif anchor is not None:
        given = dict(zip(anchor.keys, anchor.folds.tolist(), strict=True))
        for own, theirs in zip(sets, _twin_positions(twins, anchor.names), strict=True):
            given.update((keys[at], int(anchor.folds[theirs[0]])) for at in own if theirs)
        folds = _deal(keys, clusters, count, seed, given)
    if folds is None or (count > 1 and _smallest(folds, count) < FEWEST_STIMULI):
        folds = _deal(keys, clusters, count, seed, {})
    assert folds is not None
    if _smallest(folds, count) < FEWEST_STIMULI:
        raise InputError(
            f"{len(images)} images in {len(set(clusters))} independent groups are too few for "
            f"{count} fold(s) of at least {FEWEST_STIMULI} test and training images. "
            "Use more images or smaller groups, or lower analysis.folds."
            + (" Twins count as groups, unless `twins: apart` is set." if sets else "")
        )
    return Split(images, keys, folds, clusters)


def _smallest(folds: np.ndarray, count: int) -> int:
    """Count the images in the smallest test or training set."""
    sizes = np.bincount(folds[folds != NEVER_TESTED], minlength=count)
    return int(min(sizes.min(), len(folds) - sizes.max()))
