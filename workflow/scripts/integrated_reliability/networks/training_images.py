"""Labelled images for training, decoded once for all seeds.

They are stored as stimuli named SPLIT/CLASS/NUMBER, where SPLIT is `train` or `test`.
"""

import hashlib
import os
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError, listing
from integrated_reliability.images.resizing import resize_picture
from integrated_reliability.images.sources import broken_links, open_images
from integrated_reliability.storage.stimuli import write_stimuli

_TEST_FOLDERS = ("test", "val", "valid", "validation")
_HELD_OUT_ONE_IN = 10
_NEEDS = "Training needs at least two classes, each a subfolder with at least two images."


def is_cifar10(source: str) -> bool:
    """Whether a source is the official archive, and not a folder or zip of images."""
    return source.endswith(".tar.gz")


def _by_class(paths: Mapping[str, list[str]], source: str) -> dict[str, list[str]]:
    """Sort images, given with the parts of their paths, by their first folder."""
    classes = defaultdict(list)
    for name, (label, *below) in paths.items():
        if not below:
            raise InputError(f"{name!r} in {source} has no class. {_NEEDS}")
        classes[label].append(name)
    return dict(sorted(classes.items()))


def split_by_class(names: Sequence[str], source: str) -> dict[str, dict[str, list[str]]]:
    """Sort images into `train` and `test`, then by class. Without a test set, hold out a tenth."""
    parts = [name.replace("\\", "/").split("/") for name in names]
    # The folders around all images, as in a zip, say nothing.
    around = len(os.path.commonprefix([path[:-1] for path in parts]))  # noqa: RUF071
    paths = {name: path[around:] for name, path in zip(names, parts, strict=True)}
    inside: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, (folder, *below) in paths.items():
        inside[folder.lower()][name] = below
    tests = [inside[folder] for folder in _TEST_FOLDERS if folder in inside]
    # Without classes or a test set beside it, train/ is a class, as it is in COCO.
    is_split = "train" in inside and (tests or min(map(len, inside["train"].values())) > 1)
    train, test = _by_class(inside["train"] if is_split else paths, source), {}
    if is_split and tests:
        test = _by_class(tests[0], source)
    else:
        for label, members in train.items():
            shuffled = sorted(members, key=lambda name: hashlib.sha256(name.encode()).digest())
            count = min(-(-len(members) // _HELD_OUT_ONE_IN), len(members) - 1)
            test[label], train[label] = shuffled[:count], shuffled[count:]
    if unknown := sorted(set(test) - set(train)):
        raise InputError(
            f"The test images of {source} have classes that train/ lacks: {listing(unknown)}. "
            "Give both the same subfolders."
        )
    if len(train) < 2 or not any(test.values()):
        raise InputError(f"{source} has too few images. {_NEEDS}")
    return {"train": train, "test": test}


def labelled(names: Sequence[str], source: str) -> dict[str, str]:
    """Map each stored name to its image. Every image is trained on, so none may be missing."""
    if broken := broken_links(source):
        raise InputError(
            f"{source} has broken links: {listing(broken)}. Restore their files, or remove them."
        )
    return {
        f"{split}/{label}/{number}": name
        for split, classes in split_by_class(names, source).items()
        for label, members in classes.items()
        for number, name in enumerate(members)
    }


def _read_cifar10(archive: str, scratch: Path) -> dict[str, np.ndarray]:
    from torchvision.datasets import CIFAR10

    scratch.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as folder, tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
            # torchvision checks each file's checksum before it unpickles it.
            splits = {split: CIFAR10(folder, train=split == "train") for split in ("train", "test")}
    except (tarfile.TarError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{archive} is not the official cifar-10-python.tar.gz. Download that again, or "
            "unpack images of your own and name their folder."
        ) from error
    return {
        f"{split}/{data.classes[label]}/{row}": data.data[row]
        for split, data in splits.items()
        for row, label in enumerate(data.targets)
    }


def store_training_images(source: str, output: str, preprocess: Mapping[str, Any]) -> None:
    """Store CIFAR-10, or a folder or zip of labelled images, at the input size."""
    with ExitStack() as opened:
        if is_cifar10(source):
            stored: Mapping[str, Any] = _read_cifar10(source, Path(output).parent)
            pictures = map(Image.fromarray, stored.values())
        else:
            images = opened.enter_context(open_images(source))
            stored = labelled(images.names, source)
            pictures = map(images.picture, stored.values(), repeat(preprocess["background"]))
        resized = (
            resize_picture(one, preprocess) for one in progress(pictures, "Resizing", len(stored))
        )
        write_stimuli(output, list(stored), resized, {"source": source, "preprocess": preprocess})
