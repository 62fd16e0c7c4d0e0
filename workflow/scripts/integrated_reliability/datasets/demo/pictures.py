"""The demo's pictures and trial order, written as NSD writes its own.

A picture shows a shape, which is its class, before a background of independent parts.
"""

import colorsys
import io
import zipfile
from collections.abc import Callable, Mapping

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

from integrated_reliability.datasets.demo.design import REPEATS, SUBJECTS
from integrated_reliability.storage.atomic import atomic_path

# Pixels, as in CIFAR-10, for which the small ResNet is made.
SIDE = 32
_DOWN, _ACROSS = (np.indices((SIDE, SIDE)) + 0.5) * 2 / SIDE - 1


def _box(u: np.ndarray, v: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.maximum(np.abs(u) - width, np.abs(v) - height)


# Each gives the distance to a shape's edge, negative inside. A mirror image keeps its class.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "disc": lambda u, v: np.hypot(u, v) - 0.9,
    "ring": lambda u, v: np.abs(np.hypot(u, v) - 0.8) - 0.2,
    "square": lambda u, v: _box(u, v, 0.8, 0.8),
    "triangle": lambda u, v: np.maximum(0.87 * np.abs(u) - 0.5 * v, v) - 0.55,
    "plus": lambda u, v: np.minimum(_box(u, v, 1, 0.22), _box(u, v, 0.22, 1)),
    "rungs": lambda u, v: _box(u, np.abs(v) - 0.5, 0.95, 0.2),
    "posts": lambda u, v: _box(np.abs(u) - 0.5, v, 0.2, 0.95),
    "dots": lambda u, v: np.hypot(np.abs(u) - 0.6, np.abs(v) - 0.6) - 0.33,
}


def _colour(random: np.random.Generator, darkest: float, brightest: float) -> np.ndarray:
    value = random.uniform(darkest, brightest)
    return np.array(colorsys.hsv_to_rgb(random.random(), random.uniform(0.1, 0.9), value))


def _along(angle: float, x: np.ndarray = _ACROSS, y: np.ndarray = _DOWN) -> np.ndarray:
    return np.cos(angle) * x + np.sin(angle) * y


def _blend(picture: np.ndarray, colour: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return picture + np.clip(cover, 0, 1)[..., None] * (colour - picture)


def draw_picture(shape: str, random: np.random.Generator) -> np.ndarray:
    """Draw uint8 (SIDE, SIDE, 3), with random colours, stripes, blobs, place, size and tilt."""
    ramp = 0.5 + _along(random.uniform(0, 2 * np.pi)) / 2
    picture = _blend(_colour(random, 0.05, 0.55), _colour(random, 0.05, 0.55), ramp)
    phase = random.uniform(4, 25) * _along(random.uniform(0, np.pi)) + random.uniform(0, 2 * np.pi)
    picture = picture + random.uniform(0, 0.12) * np.sin(phase)[..., None]
    for _ in range(random.integers(4)):
        x, y = random.uniform(-1, 1, 2)
        blob = np.exp(-((np.hypot(_ACROSS - x, _DOWN - y) / random.uniform(0.1, 0.3)) ** 2))
        picture = _blend(picture, _colour(random, 0, 1), blob)
    size, tilt = random.uniform(0.4, 0.7), random.uniform(-0.4, 0.4)
    x, y = _ACROSS - random.uniform(-0.3, 0.3), _DOWN - random.uniform(-0.3, 0.3)
    edge = SHAPES[shape](_along(tilt, x, y) / size, _along(tilt + np.pi / 2, x, y) / size)
    picture = _blend(picture, _colour(random, 0.7, 1), 0.5 - edge * size * SIDE / 2)
    picture = picture + random.normal(0, random.uniform(0, 0.04), picture.shape)
    return np.rint(255 * np.clip(picture, 0, 1)).astype(np.uint8)


def write_training_images(files: Mapping[str, str], *, seed: int, training_images: int) -> None:
    """Write a zip of PNG files named SPLIT/SHAPE/NUMBER.png: so many to train, a tenth to test."""
    random, count = np.random.default_rng([seed, 1]), training_images
    with atomic_path(files["images"]) as partial, zipfile.ZipFile(partial, "w") as archive:
        for number in range(count + count // 10):
            shape = list(SHAPES)[number % len(SHAPES)]
            encoded = io.BytesIO()
            Image.fromarray(draw_picture(shape, random)).save(encoded, "PNG")
            name = f"{'train' if number < count else 'test'}/{shape}/{number}.png"
            archive.writestr(zipfile.ZipInfo(name), encoded.getvalue())


def write_experiment(
    files: Mapping[str, str], *, seed: int, shared_images: int, own_images: int
) -> None:
    """Write nsd_expdesign.mat, which counts from 1, and nsd_stimuli.hdf5."""
    random, shared, own = np.random.default_rng([seed, 2]), shared_images, own_images
    numbers = 1 + random.permutation(shared + SUBJECTS * own)
    sharedix = np.sort(numbers[:shared])
    own_numbers = numbers[shared:].reshape(SUBJECTS, own)
    fields = {
        "sharedix": sharedix,
        "subjectim": np.hstack([np.tile(sharedix, (SUBJECTS, 1)), own_numbers]),
        "masterordering": 1 + random.permutation(np.repeat(np.arange(shared + own), REPEATS)),
    }
    with atomic_path(files["design"]) as partial:
        savemat(partial, fields)
    with atomic_path(files["stimuli"]) as partial, h5py.File(partial, "w", locking=False) as file:
        shapes = random.choice(list(SHAPES), len(numbers))
        file["imgBrick"] = np.stack([draw_picture(shape, random) for shape in shapes])
