"""Bring pictures to a network's input size, once for all of its seeds."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.stimuli import write_stimuli


def _central_square(picture: Image.Image, side: int, *, round_down: bool = False) -> Image.Image:
    left, top = ((int if round_down else round)((length - side) / 2) for length in picture.size)
    return picture.crop((left, top, left + side, top + side))


def resize_picture(picture: Image.Image, preprocess: Mapping[str, Any]) -> np.ndarray:
    """Crop and resize an RGB picture to uint8 (size, size, 3)."""
    size, crop = preprocess["size"], preprocess.get("crop")
    resample = Image.Resampling[preprocess["interpolation"].upper()]
    if crop == "own":
        # The libraries resize first and crop second. They split an odd margin differently.
        side, shorter = preprocess["resize"], min(picture.size)
        width, height = (
            side if preprocess["squash"] else side * length // shorter for length in picture.size
        )
        picture = picture.resize((width, height), resample)
        return np.asarray(_central_square(picture, size, round_down="round_down" in preprocess))
    if crop is not None:
        picture = _central_square(picture, max(round(crop * min(picture.size)), 1))
    if preprocess["fit"] == "pad":
        colour = tuple(preprocess["background"])
        return np.asarray(ImageOps.pad(picture, (size, size), resample, colour))
    return np.asarray(picture.resize((size, size), resample))


def resize_images(
    source: FilePath,
    output: FilePath,
    preprocess: Mapping[str, Any],
    source_sha256: str | None,
    prefix: str = "",
) -> None:
    """Store every readable image of a folder, zip or stimuli file at the input size.

    An unreadable image is logged and left out: it matters only if a trial uses it. The `prefix`
    goes before each stored name.
    """
    shape = (preprocess["size"], preprocess["size"], 3)
    kept: list[str] = []
    left_out: dict[str, str] = {}
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    # The stored file starts with the names, which are known only once all images are decoded.
    with open_images(source) as images, tempfile.TemporaryFile(dir=Path(output).parent) as spool:
        for name in progress(images.names, "Resizing"):
            try:
                picture = images.picture(name, preprocess["background"])
            except InputError as error:
                logging.warning("Left out. %s", error)
                left_out[prefix + name] = str(error)
                continue
            spool.write(resize_picture(picture, preprocess).tobytes())
            kept.append(prefix + name)
        if not kept:
            raise InputError(f"No image is readable. {next(iter(left_out.values()))}")
        spool.seek(0)
        pictures = (
            np.frombuffer(spool.read(int(np.prod(shape))), np.uint8).reshape(shape) for _ in kept
        )
        metadata = {
            "preprocess": dict(preprocess),
            "images_sha256": source_sha256,
            "left_out": list(left_out),
        }
        write_stimuli(output, kept, pictures, metadata)
