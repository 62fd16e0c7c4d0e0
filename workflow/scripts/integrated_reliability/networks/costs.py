"""The memory (MB) and time (minutes) of each job, from measurements on one core, with headroom."""

import functools
import os
import zipfile
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from integrated_reliability.networks import plan
from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.catalogue import SMALL_RESNET, SMALL_RESNET_WIDTHS, ZOOS
from integrated_reliability.networks.job_settings import Source
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import visible_files
from integrated_reliability.pipeline.kinds import plan_of

_START_MINUTES = 5
_TORCH_MB = 1500
# Multiply-adds in a second: under half of what the zoo's ResNet-18 reaches.
_RATE = 2e10
_CIFAR10_IMAGES = 60_000


class Cost(NamedTuple):
    """A job's resources."""

    mem_mb: float
    runtime: float


def _size(population: Settings) -> int:
    return int(settings_of.preprocess(population).get("size", 224))


def _operations(population: Settings) -> float:
    """Estimate the multiply-adds for one image. An unknown network counts as a ViT-B."""
    chosen, pixels = settings_of.architecture(population), _size(population) ** 2
    if chosen["name"] in ZOOS:
        return 5.5e5 * pixels
    if chosen["name"] != SMALL_RESNET:
        return 3.5e5 * pixels
    widths = chosen["arguments"].get("widths", SMALL_RESNET_WIDTHS)
    blocks = chosen["arguments"].get("blocks", 1)
    stages = (
        9 * width * (before + (2 * blocks - 1) * width) / 4**number
        for number, (before, width) in enumerate(pairwise(widths), start=1)
    )
    return pixels * (27 * widths[0] + sum(stages))


@functools.cache
def _count_files(source: Source) -> int | None:
    if not source.made and os.path.isdir(source.path):
        return sum(1 for _ in visible_files(source.path))
    if not source.made and source.path.lower().endswith(".zip") and zipfile.is_zipfile(source.path):
        with zipfile.ZipFile(source.path) as archive:
            return len(archive.namelist())
    return None


def images_in_set(dataset: Settings, stimulus_set: str, downloads: str) -> int:
    """Count a user's images, or take the most that a subject who saw this set can have seen."""
    kind = plan_of(dataset)
    source = Source(*kind.image_source(dataset, stimulus_set, downloads))
    return _count_files(source) or max(
        kind.size(dataset, subject).images
        for subject in kind.subjects(dataset)
        if stimulus_set in kind.stimulus_sets(dataset, subject)
    )


def _labelled_images(source: Source) -> int:
    return _count_files(source) or _CIFAR10_IMAGES


def resizing(images: int) -> Cost:
    """Allow for importing timm, and for photographs of many megapixels."""
    return Cost(_TORCH_MB + 500, _START_MINUTES + images * 0.2 / 60)


def training_images(source: Source) -> Cost:
    """Allow for CIFAR-10 in memory, beside torchvision."""
    return Cost(_TORCH_MB + 500, _START_MINUTES + _labelled_images(source) * 0.02 / 60)


def training(population: Settings, source: Source) -> Cost:
    """Allow for all images in memory, and for the maps and gradients of one batch."""
    images, pixels, recipe = _labelled_images(source), _size(population) ** 2, population["train"]
    maps = sum(width / 4**number for number, width in enumerate(recipe["widths"]))
    batch_bytes = 64 * recipe["batch_size"] * recipe["blocks"] * maps * pixels
    seconds = 6 * recipe["epochs"] * images * _operations(population) / _RATE
    return Cost(
        _TORCH_MB + (3 * images * pixels + batch_bytes) / 1e6, _START_MINUTES + seconds / 60
    )


def extraction(population: Settings, images: int, weights: Source | None) -> Cost:
    """Allow for the weights, their folded copy and its Winograd kernels, whatever the images."""
    name = settings_of.architecture(population)["name"]
    if name in ZOOS or name == SMALL_RESNET:
        weights_mb = 50.0
    elif weights and not weights.made:
        weights_mb = Path(weights.path).stat().st_size / 1e6
    else:
        weights_mb = 600.0
    seconds = images * _operations(population) / _RATE
    return Cost(_TORCH_MB + 6 * weights_mb, _START_MINUTES + seconds / 60)


def feature_import(population: Settings, seed: str) -> Cost:
    """Allow for all layers in memory, and for copies of them."""
    file = plan.seed_files(population)[seed]
    megabytes = 0.0
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            megabytes = sum(member.file_size for member in archive.infolist()) / 1e6
    return Cost(300 + 4 * megabytes, _START_MINUTES + megabytes / 1000)
