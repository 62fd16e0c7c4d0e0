"""Models that need no weights: an image's pixels, and its Gabor energies."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from integrated_reliability.common.schemas import schema, schema_problems, with_defaults
from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.images.resizing import resize_picture
from integrated_reliability.images.sources import open_images
from integrated_reliability.networks.catalogue import BASELINE_KEYS, BASELINES, INPUTS, LUMINANCE
from integrated_reliability.storage.atomic import FilePath

# In cycles across the image.
FREQUENCIES = (4, 8, 16, 32)
ORIENTATIONS = 8
GRID = 16
# The envelope's standard deviation in wavelengths, for a bandwidth of one octave.
_ENVELOPE = 0.5622


def pixel_values(picture: np.ndarray) -> np.ndarray:
    """Turn uint8 (height, width, 3) into (3, height, width), from 0 to 1."""
    return picture.transpose(2, 0, 1) / np.float32(255)


@functools.cache
def _gabor_spectra(side: int, padded: int) -> np.ndarray:
    """Give (filters, padded, padded): a complex Gabor's spectrum is a Gaussian at its frequency."""
    down, right = np.meshgrid(*[fft.fftfreq(padded)] * 2, indexing="ij")
    peaks = [
        frequency / side * np.exp(1j * np.pi * turn / ORIENTATIONS)
        for frequency in FREQUENCIES
        for turn in range(ORIENTATIONS)
    ]
    distances = np.array([np.abs((right + 1j * down) / peak - 1) for peak in peaks])
    spectra = np.exp(-2 * (np.pi * _ENVELOPE * distances) ** 2)
    # Arithmetic on subnormal numbers is slow.
    return np.where(spectra > 1e-12, spectra, 0).astype(np.float32)


def gabor_energies(picture: np.ndarray) -> np.ndarray:
    """Turn uint8 (side, side, 3) into (frequencies x orientations, GRID, GRID).

    Each is a cell's mean of sqrt(even^2 + odd^2), for a pair of filters on the luminance. The
    first orientation prefers vertical stripes.
    """
    side, grey = len(picture), picture @ np.array(LUMINANCE, np.float32) / 255
    # Mirrored to twice its side, the picture repeats without an edge, as the transform assumes.
    margin = side // 2
    padded = np.pad(grey - grey.mean(), margin, "symmetric")
    filtered = fft.ifft2(fft.fft2(padded) * _gabor_spectra(side, len(padded)), overwrite_x=True)
    energies = np.abs(filtered[:, margin:-margin, margin:-margin])
    return energies.reshape(-1, GRID, side // GRID, GRID, side // GRID).mean(2).mean(3)


class BaselineModel(NamedTuple):
    """A baseline's one `layer`, its `units`, and what `computes` them from a picture."""

    layer: str
    units: int
    content: str
    computes: Callable[[np.ndarray], np.ndarray]

    @property
    def description(self) -> str:
        """Say in a few words what the units are."""
        return f"{self.content}, {self.units:,} units"

    def __call__(self, pictures: Any) -> dict[str, np.ndarray]:
        """Give the layer (images, units), from uint8 pictures at the baseline's input size."""
        return {self.layer: np.stack([self.computes(each).ravel() for each in pictures])}


_SIDE = BASELINES["baseline/pixels"]
MODELS = {
    "baseline/pixels": BaselineModel(
        "pixels", 3 * _SIDE**2, f"3 colours at {_SIDE} x {_SIDE} pixels", pixel_values
    ),
    "baseline/gabor": BaselineModel(
        "gabor",
        len(FREQUENCIES) * ORIENTATIONS * GRID**2,
        f"Gabor energies at {len(FREQUENCIES)} scales and {ORIENTATIONS} orientations on a "
        f"{GRID} x {GRID} grid of means",
        gabor_energies,
    ),
}


def baseline_features(
    architecture: str, images: FilePath | np.ndarray, **preprocess: Any
) -> dict[str, np.ndarray]:
    """Compute a baseline's features, in the form of one seed for `analyse_all`.

    Args:
        architecture: `baseline/pixels` or `baseline/gabor`.
        images: a folder, a zip or a file with one array; or that array, (images, height, width,
            colours), whose images are named by their rows from 0.
        **preprocess: `crop`, `fit` or `background`, as under a population's `preprocess`.

    Returns:
        `image`, the names, and the one layer, `pixels` or `gabor`, as float32 (images, units).
    """
    if architecture not in MODELS:
        raise InputError(
            f"There is no baseline {architecture!r}. {suggestion(architecture, MODELS)}"
        )
    problems = schema_problems({"name": "baseline", "preprocess": preprocess}, "population")
    if problems or set(preprocess) - set(BASELINE_KEYS) or preprocess.get("crop") == "own":
        raise InputError(
            f"{architecture} takes only {listing(BASELINE_KEYS)}, with a number for the crop. "
            + " ".join(problems)
        )
    settings = with_defaults(preprocess, schema("population")["properties"]["preprocess"])
    settings |= INPUTS[architecture]
    with open_images(images) as source:
        pictures = (source.picture(name, settings["background"]) for name in source.names)
        resized = (resize_picture(picture, settings) for picture in pictures)
        return {"image": np.array(source.names), **MODELS[architecture](resized)}
