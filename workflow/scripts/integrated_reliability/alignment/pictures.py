"""Find a dataset's twins before any job, so that all its populations get the same folds."""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.networks import plan as networks
from integrated_reliability.networks.features import open_features
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import fingerprint
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.pipeline.kinds import plan_of
from integrated_reliability.storage.atomic import atomic_path

# Raise it when the same files would give another answer.
_METHOD = 1
_BACKGROUND = (128, 128, 128)
# Of 255 levels, in the mean colour of a ninth of the picture. JPEG moves that by one or two.
_SAME_COLOUR = 4
# JPEG of ordinary quality changes brightness by less than this share of the picture's contrast.
_SAME_BRIGHTNESS = 0.2
_COMPARED_PIXELS = 64
# Its errors also cancel locally, as those of another object on the same background do not.
_PATCHES = 16
_LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".jp2")


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """Keep a plain answer about files in .snakemake/, under a `key` that has their hashes."""
    name = hashlib.sha256(json.dumps([_METHOD, key], sort_keys=True).encode()).hexdigest()
    path = Path(".snakemake", "copies", f"{name[:32]}.json")
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    answer = compute()
    if path.parents[1].is_dir():
        with suppress(OSError), atomic_path(path, exclusive=False) as partial:
            partial.write_text(json.dumps(answer))
    return answer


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


def _twins_in_file(path: str, layers: Sequence[str] | None) -> list[list[str]]:
    from integrated_reliability.alignment.twins import twins_in_features

    with open_features(path, layers) as file:
        return twins_in_features(file.images, map(file.read, file.layers))


def dataset_twins(dataset: Settings, config: Settings) -> list[list[str]]:
    """Name the sets of images that are one picture: by pixels, or else by precomputed features."""
    plan, sources = plan_of(dataset), set()
    # The check reports images and features that are missing or cannot be read.
    with suppress(InputError):
        for subject in plan.subjects(dataset):
            for name in plan.stimulus_sets(dataset, subject):
                path, made = plan.image_source(dataset, name, config["downloads"])
                if not made and os.path.exists(path):
                    sources.add(path)
    twins = []
    for path in sorted(sources):
        with suppress(InputError):
            twins += remembered(fingerprint(path), functools.partial(twins_in_pixels, path))
    for population in () if sources else config["populations"]:
        with suppress(InputError):
            if "features" in population:
                path = next(iter(networks.seed_files(population).values()))
                find = functools.partial(_twins_in_file, path, population.get("layers"))
                twins += remembered([fingerprint(path), population.get("layers")], find)
    return [list(names) for names in sorted({tuple(sorted(names)) for names in twins})]
