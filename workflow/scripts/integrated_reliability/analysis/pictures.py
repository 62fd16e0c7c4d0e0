"""Name the twins among a user's images or features, and say when to ask about them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.stats.blocks import LazyMatrix, unit_blocks
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.design.twins import have_many_twins, linked, twin_pairs

_BACKGROUND = (128, 128, 128)
# A thumbnail's side in pixels. Its colour is this many times coarser than its brightness.
_SIDE, _COARSER = 32, 4
# Of a layer, so many units are read, from so many blocks at most.
_UNITS, _BLOCKS = 512, 16


def _named(names: Sequence[str], pairs: np.ndarray) -> list[list[str]]:
    sets = defaultdict(list)
    for name, label in zip(names, linked(pairs, len(names)), strict=True):
        sets[label].append(name)
    return [members for members in sets.values() if len(members) > 1]


def _thumbnail(picture: Image.Image) -> np.ndarray:
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BOX).convert("YCbCr")
    colour = np.asarray(small.reduce(_COARSER))[..., 1:]
    return np.append(np.asarray(small)[..., 0], colour)


def twins_in_pixels(*paths: str) -> list[list[str]]:
    """Name the sets of twins among the images of folders, zips or arrays."""
    thumbnails = {}
    for path in paths:
        with open_images(path) as source:
            for name in progress(source.names, "Looking for twins among the images"):
                # The check reports a damaged image if a trial shows it.
                with suppress(InputError):
                    thumbnails[name] = _thumbnail(source.picture(name, _BACKGROUND))
    if not thumbnails:
        return []
    return _named(list(thumbnails), twin_pairs(np.array(list(thumbnails.values()))))


def _samples(layers: Iterable[LazyMatrix]) -> Iterator[np.ndarray]:
    """Yield a random sample of each layer's units. What is not finite is refused elsewhere."""
    for layer in layers:
        rng, blocks = np.random.default_rng(0), unit_blocks(layer.shape[1])
        chosen = [blocks[at] for at in rng.permutation(len(blocks))[:_BLOCKS]]
        units = (rng.permutation(at.stop - at.start)[: _UNITS // len(chosen)] for at in chosen)
        values = np.hstack([layer[:, at][:, own] for at, own in zip(chosen, units, strict=True)])
        if np.isfinite(values).all():
            yield values


def twins_in_features(images: Sequence[str], layers: Iterable[LazyMatrix]) -> list[list[str]]:
    """Name the sets of twins in the one of a seed's (images, units) layers that has the most."""
    sets = (_named(images, twin_pairs(values)) for values in _samples(layers))
    return max(sets, key=lambda found: sum(map(len, found)), default=[])


def divides_twins(split: Split, layers: Iterable[LazyMatrix]) -> bool:
    """Whether, in some (split's images, units) layer, many test images may be fitted by a twin."""
    sides = split.folds if split.count == 1 else split.cluster_numbers
    return any(have_many_twins(values, split.tested, sides) for values in _samples(layers))


def refuse_divided_twins(divided: Iterable[bool], twins: str | None) -> None:
    """Stop if folds that were made without stimulus files would flatter the scores.

    `divided` has `divides_twins` for each population, and `twins` is the user's key. One
    population's twins may be its own, as a word model's are, and must not change others' folds.
    """
    if twins is None and all(divided):
        raise InputError(
            "In every population's features, many stimuli have a near twin, such as another frame "
            "of one clip. Twins flatter every score. Give the stimuli that "
            "belong together one label (`groups`, or the trial table's `group`), or give the "
            "image files. Or set `twins: together` to keep the first population's twins in one "
            "fold, or `twins: apart` if telling them apart is the task."
        )
    if twins == "together" and any(divided):
        raise InputError(
            "`twins: together` keeps the first population's twins in one fold, but another "
            "population has many other twins. Say which stimuli belong together (`groups`, or the "
            "trial table's `group`) or give the image files, and remove `twins`."
        )
