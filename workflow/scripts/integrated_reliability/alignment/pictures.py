"""Find twins, which are one picture under several names, in a user's images or features.

The answers are kept between runs: after a change here, raise `fingerprint._ANSWERS_VERSION`.
"""

import functools
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import Image

from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.networks.features import open_features
from integrated_reliability.pipeline.jobs import progress

_BACKGROUND = (128, 128, 128)
# Of 255 levels, in the mean colour of a ninth of the picture. JPEG moves that by one or two.
_SAME_COLOUR = 4
# JPEG of ordinary quality changes brightness by less than this share of the picture's contrast.
_SAME_BRIGHTNESS = 0.2
_COMPARED_PIXELS = 64
# Its errors also cancel locally, as those of another object on the same background do not.
_PATCHES = 16
_LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".jp2")


def _look_alike(one: Image.Image, other: Image.Image, lossy: bool) -> bool:
    """Whether two pictures differ by no more than saving one again would explain."""
    if one.size == other.size and not lossy:
        return one.tobytes() == other.tobytes()
    size = (min(one.width, other.width, _COMPARED_PIXELS),) * 2
    first, second = (
        np.asarray(picture.convert("L").resize(size, Image.Resampling.BILINEAR), float)
        for picture in (one, other)
    )
    change = (first - second).astype(np.float32)
    patches = (min(_PATCHES, max(size[0] // 4, 1)),) * 2
    local = np.abs(np.asarray(Image.fromarray(change).resize(patches, Image.Resampling.BOX))).max()
    return bool(max(change.std(), local) <= _SAME_BRIGHTNESS * first.std())


def twins_in_pixels(path: str) -> list[list[str]]:
    """Name the sets of images in a folder or zip that have the same, or re-encoded, pixels."""
    from integrated_reliability.alignment.twins import matching_rows

    with open_images(path) as source:
        # Pictures that are alike in colour are compared many times over.
        picture = functools.lru_cache(256)(lambda name: source.picture(name, _BACKGROUND))
        names, colours = [], []
        for name in progress(source.names, "Looking for pictures with two names"):
            # The check reports a damaged image if a trial shows it.
            with suppress(InputError):
                small = source.picture(name, _BACKGROUND).resize((3, 3), Image.Resampling.BOX)
                colours.append(np.asarray(small).ravel())
                names.append(name)

        def same(one: int, other: int) -> bool:
            lossy = any(names[row].lower().endswith(_LOSSY) for row in (one, other))
            return _look_alike(picture(names[one]), picture(names[other]), lossy)

        sets = matching_rows(np.array(colours), _SAME_COLOUR + 0.5, same) if names else []
    return [[names[row] for row in rows] for rows in sets]


def twins_in_file(path: str, layers: Sequence[str] | None) -> list[list[str]]:
    """Name the sets of images that have the same precomputed features."""
    from integrated_reliability.alignment.twins import twins_in_features

    with open_features(path, layers) as file:
        return twins_in_features(file.images, map(file.read, file.layers))
