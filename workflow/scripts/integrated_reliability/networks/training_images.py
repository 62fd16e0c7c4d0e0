"""Labelled images for training, decoded once for all seeds.

They are stored as stimuli named SPLIT/CLASS/NUMBER, where SPLIT is `train` or `test`.
"""

import hashlib
import logging
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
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


def is_cifar10(source: str) -> bool:
    """Whether a source is the official archive, and not a folder or zip of images."""
    return source.endswith(".tar.gz")


def _below_common_folder(names: Sequence[str]) -> dict[str, list[str]]:
    """Split each name into its parts, without the folders around all of them, as in a zip."""
    parts = {name: name.replace("\\", "/").split("/") for name in names}
    levels = zip(*(path[:-1] for path in parts.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return {name: path[shared:] for name, path in parts.items()}


def _by_class(parts: Mapping[str, list[str]], source: str) -> dict[str, list[str]]:
    classes = defaultdict(list)
    for name, path in parts.items():
        if len(path) < 2:
            raise InputError(
                f"{name!r} in {source} has no class to tell from others. "
                "Training needs a subfolder of images for each of at least two classes."
            )
        classes[path[0]].append(name)
    return dict(sorted(classes.items()))


def _hold_out(classes: Mapping[str, list[str]]) -> dict[str, dict[str, list[str]]]:
    splits: dict[str, dict[str, list[str]]] = {"train": {}, "test": {}}
    for label, names in classes.items():
        shuffled = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
        count = min(-(-len(names) // _HELD_OUT_ONE_IN), len(names) - 1)
        splits["test"][label], splits["train"][label] = shuffled[:count], shuffled[count:]
    return splits


def split_by_class(names: Sequence[str], source: str) -> dict[str, dict[str, list[str]]]:
    """Sort images into `train` and `test`, then by class. Without a test set, hold out a tenth."""
    parts = _below_common_folder(names)
    folders: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, path in parts.items():
        folders[path[0].lower()][name] = path[1:]
    tests = [folders[folder] for folder in _TEST_FOLDERS if folder in folders]
    # Without classes or a test set beside it, train/ is a class, as it is in COCO.
    if "train" not in folders or not (tests or min(map(len, folders["train"].values())) > 1):
        splits = _hold_out(_by_class(parts, source))
    elif tests:
        splits = {"train": _by_class(folders["train"], source), "test": _by_class(tests[0], source)}
    else:
        splits = _hold_out(_by_class(folders["train"], source))
    if unknown := sorted(set(splits["test"]) - set(splits["train"])):
        raise InputError(
            f"The test images of {source} have classes that train/ lacks: {listing(unknown)}. "
            "Give both the same subfolders."
        )
    if len(splits["train"]) < 2 or not any(splits["test"].values()):
        raise InputError(f"{source} needs at least two classes, each with at least two images.")
    return splits


def refuse_broken_links(source: str) -> None:
    """Every image is trained on, so none may be missing."""
    if broken := broken_links(source):
        raise InputError(
            f"{source} has broken links: {listing(broken)}. Restore their files, or remove them."
        )


def _read_cifar10(archive: str, scratch: Path) -> dict[str, np.ndarray]:
    from torchvision.datasets import CIFAR10

    pictures = {}
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter="data")
            # torchvision checks each file's checksum before it unpickles it.
            splits = {split: CIFAR10(folder, train=split == "train") for split in ("train", "test")}
        except (tarfile.TarError, EOFError, RuntimeError) as error:
            raise InputError(
                f"{archive} is not the official cifar-10-python.tar.gz. Download that again, or "
                "unpack images of your own and name their folder."
            ) from error
    for split, data in splits.items():
        for row, (picture, label) in enumerate(zip(data.data, data.targets, strict=True)):
            pictures[f"{split}/{data.classes[label]}/{row}"] = picture
    return pictures


def store_training_images(source: str, output: str, preprocess: Mapping[str, Any]) -> None:
    """Store CIFAR-10, or a folder or zip of labelled images, at the input size."""
    metadata = {"source": source, "preprocess": dict(preprocess)}
    if is_cifar10(source):
        Path(output).parent.mkdir(parents=True, exist_ok=True)
        cifar = _read_cifar10(source, Path(output).parent)
        resized = (resize_picture(Image.fromarray(each), preprocess) for each in cifar.values())
        write_stimuli(output, list(cifar), resized, metadata)
        return
    refuse_broken_links(source)
    with open_images(source) as images:
        files = {
            f"{split}/{label}/{number}": name
            for split, classes in split_by_class(images.names, source).items()
            for label, names in classes.items()
            for number, name in enumerate(names)
        }
        resized = (
            resize_picture(images.picture(name, preprocess["background"]), preprocess)
            for name in progress(files.values(), "Resizing")
        )
        write_stimuli(output, list(files), resized, metadata)
    logging.info("Stored %d labelled images.", len(files))
