"""Designed stimulus sets, made from photographs."""

from typing import NamedTuple

import numpy as np

_LEAST_CONTRAST = 0.12
_FRAMES = {"plain": 1, "contrast": 1, "twins": 2, "clips": 4, "long clips": 10}


class DesignedImages(NamedTuple):
    """Images, and what a brain can tell of them besides their features.

    Attributes:
        pixels: (images, height, width, 3) from 0 to 255.
        sources: (images,) the number of the photograph behind each.
        contrast: (images,) relative to that photograph.
    """

    pixels: np.ndarray
    sources: np.ndarray
    contrast: np.ndarray


def stimulus_set(kind: str, photographs: np.ndarray) -> DesignedImages:
    """Make as many images as there are (images, height, width, 3) photographs.

    Twins are a photograph, and the same at three times the contrast. A clip pans across one.
    """
    count, frames = len(photographs), _FRAMES[kind]
    sources, frame = np.divmod(np.arange(count), frames)
    pixels, contrast = photographs[sources].astype(float), np.ones(count)
    if kind == "contrast":
        contrast = _LEAST_CONTRAST ** np.random.default_rng(0).random(count)
    elif kind == "twins":
        contrast = np.where(frame, 1, 1 / 3)
    else:
        pixels = np.array([np.roll(*each, axis=1) for each in zip(pixels, frame, strict=True)])
    pixels = 127.5 + (pixels - 127.5) * contrast[:, None, None, None]
    return DesignedImages(pixels.astype(np.float32), sources, contrast)
