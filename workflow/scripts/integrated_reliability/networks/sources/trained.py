"""Small ResNets that the workflow trains, one for each seed."""

# The base classes document the methods.
# ruff: noqa: D102

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.networks.catalogue import SMALL_RESNET
from integrated_reliability.networks.sources.base import (
    START_MINUTES,
    Entry,
    InputFile,
    Job,
    Params,
    content_hash,
    count_files,
)
from integrated_reliability.networks.sources.network import (
    DEFAULT_SEEDS,
    MULTIPLY_ADDS_PER_MINUTE,
    NORMALISATION,
    RECORDING_KEYS,
    TORCH_MB,
    NetworkSource,
    without,
)

TRAINING_IMAGES = "results/networks/{population}/training-images.h5"
CHECKPOINT = "results/networks/{population}/checkpoints/{seed}.safetensors"
ACCURACY = "results/networks/{population}/accuracy.tsv"

# Inside the folder for downloads.
CIFAR10 = "networks/cifar-10-python.tar.gz"
CIFAR10_URL = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
CIFAR10_MD5 = "c58f30108f718f92721af3b95e74349a"
_CIFAR10_IMAGES = 60_000
# The check decodes this many: about a second's work, and enough to meet an unreadable format.
_IMAGES_TRIED = 200


class Trained(NetworkSource):
    """A population with `train`."""

    kind = "train"
    description = "has `train`"
    keys = ("train", "seeds", *RECORDING_KEYS)
    default_seeds = DEFAULT_SEEDS
    # What download_file.py needs beside the output.
    download_arguments = (
        *("--by-hand", "give a copy of cifar-10-python.tar.gz from anywhere as `train.images`"),
        *("--md5", CIFAR10_MD5, CIFAR10_URL),
    )

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "train" in entry

    @property
    def architecture(self) -> Params:
        arguments = {key: self.entry["train"][key] for key in ("widths", "blocks")}
        arguments["in_channels"] = 1 if self._section("preprocess")["greyscale"] else 3
        return {"name": SMALL_RESNET, "arguments": arguments}

    @property
    def images(self) -> str:
        """Its `train.images`."""
        return self.entry["train"]["images"]

    @property
    def recipe(self) -> Params:
        """The other keys of `train`."""
        return without(self.entry["train"], "images")

    @property
    def downloads(self) -> list[str]:
        return [f"{self.download_folder}/{CIFAR10}"] if self.images == "cifar10" else []

    @property
    def extra_targets(self) -> list[str]:
        return [ACCURACY.format(population=self.name)]

    @property
    def checkpoints(self) -> list[str]:
        """The trained weights of every seed."""
        return [self.weights_file(seed).path for seed in self.seeds]

    def stored_stages(self, dataset: str, stimulus_sets: Sequence[str]) -> dict[str, list[str]]:
        return {"checkpoints": self.checkpoints, **super().stored_stages(dataset, stimulus_sets)}

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(CHECKPOINT.format(population=self.name, seed=seed), made=True)

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.checkpoints import load_trained

        return load_trained(architecture, path)

    @property
    def _labelled_images(self) -> InputFile:
        """Whatever lies under results/ is a rule's output."""
        if self.downloads:
            return InputFile(self.downloads[0], made=True)
        path = os.path.normpath(os.path.expanduser(self.images))
        return InputFile(path, made=Path(path).parts[:1] == ("results",))

    @property
    def _image_count(self) -> int:
        return count_files(self._labelled_images) or _CIFAR10_IMAGES

    def require_inputs(self) -> None:
        super().require_inputs()
        self.training_images_job()

    def training_images_job(self) -> Job:
        """Describe the job that stores the labelled images. A crop applies only to stimuli."""
        params = {
            "preprocess": without(self.preprocess, "crop", *NORMALISATION),
            "images": content_hash(self._labelled_images),
        }
        # It holds CIFAR-10 in memory, and takes up to 20 ms for an image.
        minutes = self._image_count * 0.02 / 60
        return Job(self._labelled_images, params, TORCH_MB + 500, START_MINUTES + minutes)

    def training_job(self, seed: str) -> Job:
        """Describe the job that trains a seed."""
        recipe, images = self.recipe, self._image_count
        params = {
            "seed": self.weights(seed)["seed"],
            "recipe": recipe,
            "preprocess": {key: self.preprocess[key] for key in NORMALISATION},
            "device": self.device,
        }
        # It holds all images, and 16 float32 maps and gradients for each block of one batch.
        maps = sum(width / 4**number for number, width in enumerate(recipe["widths"]))
        held = self.pixels * (3 * images + 64 * recipe["batch_size"] * recipe["blocks"] * maps)
        # A step is the work of three forward passes, and narrow layers run at half speed.
        minutes = 6 * recipe["epochs"] * images * self.multiply_adds / MULTIPLY_ADDS_PER_MINUTE
        return Job(None, params, TORCH_MB + held / 1e6, START_MINUTES + minutes)

    def accuracy_params(self) -> Params:
        """Give the labels of the table of accuracies."""
        return {"population": self.name, "seeds": self.seeds, "synthetic": self.synthetic}

    def _inspect(self, found: Inspection) -> None:
        with found.collecting():
            self._inspect_labelled_images(found)
        super()._inspect(found)

    def _inspect_labelled_images(self, found: Inspection) -> None:
        from integrated_reliability.images.inspection import unreadable
        from integrated_reliability.images.sources import list_images
        from integrated_reliability.networks import training_images

        path, made = self._labelled_images
        if made or training_images.is_cifar10(path):
            # Refuses an archive that is missing.
            content_hash(self._labelled_images)
            return
        names = list_images(path)
        places = [place.split("/") for place in training_images.labelled(names, path)]
        train = [label for split, label, _ in places if split == "train"]
        found.findings.append(
            f"Training on {len(train):,} images of {len(set(train)):,} classes; "
            f"{len(places) - len(train):,} for testing."
        )
        found.problems += unreadable(path, names[:: max(len(names) // _IMAGES_TRIED, 1)])[:5]
