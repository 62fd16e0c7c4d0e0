"""Turn an image processor of transformers into `preprocess`, by measuring what it does.

Its settings do not tell: each class reads them in its own way, and some swap or rescale colours.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from integrated_reliability.images.resizing import resize_picture

# Far below the step between two of 256 levels, which is 0.004.
_TOLERANCE = 1e-4


def _processed(processor: Any, picture: Image.Image) -> np.ndarray:
    """Give the processor's output as (height, width, 3)."""
    (values,) = np.asarray(processor(picture)["pixel_values"], np.float64)
    if values.ndim != 3 or len(values) != 3:
        raise ValueError(f"it gives the shape {values.shape}, not one picture in three colours")
    return values.transpose(1, 2, 0)


def _crops(processor: Any, size: int) -> Iterator[dict[str, Any]]:
    """Yield the ways in which processors resize before they crop."""
    stated = [side for side in dict(processor.size).values() if side]
    share = getattr(processor, "crop_pct", None) or 224 / 256
    for side in dict.fromkeys([size, *stated, math.floor(size / share)]):
        for squash in (True, False) if side >= size else ():
            yield {"resize": side, "squash": squash, "round_down": True}


def measure_processor(processor: Any) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Give the keys of `preprocess`, and those of `crop: own` if some give the same pixels."""
    colours = [(0, 0, 0), (255, 255, 255), (255, 0, 0), (40, 120, 200)]
    flat = [_processed(processor, Image.new("RGB", (64, 64), colour)) for colour in colours]
    size = len(flat[0])
    black, white, red, mixed = (values[size // 2, size // 2] for values in flat)
    std = 1 / (white - black)
    mean, order = -black * std, 1 if red[0] != black[0] else -1
    if np.abs((mixed * std + mean)[::order] - np.divide(colours[-1], 255)).max() > _TOLERANCE:
        raise ValueError("it does more to colours than shift and scale them")
    found = {
        "size": size,
        "mean": (mean[::order].round(6) + 0).tolist(),
        "std": std[::order].round(6).tolist(),
        "interpolation": Image.Resampling(int(processor.resample)).name.lower(),
        **({"blue_first": True} if order < 0 else {}),
    }
    noise = np.random.default_rng(0).integers(0, 256, (301, 301, 3), np.uint8)
    pictures = [Image.fromarray(part) for part in (noise[:187], noise[:, :190], noise[:97, :100])]
    wanted = [(_processed(processor, each) * std + mean)[..., ::order] for each in pictures]

    def fits(crop: dict[str, Any]) -> bool:
        ours = (resize_picture(each, found | crop | {"crop": "own"}) / 255 for each in pictures)
        return all(
            one.shape == other.shape and np.abs(one - other).max() < _TOLERANCE
            for one, other in zip(ours, wanted, strict=True)
        )

    return found, next(filter(fits, _crops(processor, size)), None)
