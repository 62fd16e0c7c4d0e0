"""Train one seed of the small ResNet, reproducibly."""

import json
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch.optim.lr_scheduler import OneCycleLR

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.networks.runtime import as_input, find_device, one_thread, seeded
from integrated_reliability.networks.small_resnet import SmallResNet
from integrated_reliability.networks.training_record import FORMAT_VERSION
from integrated_reliability.storage.atomic import FilePath, atomic_path
from integrated_reliability.storage.container import software_versions
from integrated_reliability.storage.stimuli import open_stimuli

# As large as the default training batch, so that testing needs no more memory.
_EVALUATION_BATCH = 128


def train_seed(
    pixels: np.ndarray,
    labels: np.ndarray,
    seed: int,
    recipe: Mapping[str, Any],
    preprocess: Mapping[str, Any],
    device: str = "cpu",
) -> SmallResNet:
    """Train by SGD with momentum and a one-cycle schedule, and return the network in eval mode.

    Args:
        pixels: uint8 (images, height, width, 3).
        labels: (images,) classes, from 0.
        seed: sets the initial weights, the order of the images and the flips.
        recipe: the keys of a population's `train`, but for `images`.
        preprocess: `mean` and `std`, and optionally `greyscale`.
        device: where to train.
    """
    target = find_device(device)
    channels = 1 if preprocess.get("greyscale") else 3
    with seeded(seed):
        network = SmallResNet(recipe["widths"], recipe["blocks"], int(labels.max()) + 1, channels)
    network.to(target, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Even batches: a last one of a few images would upset batch norm.
    steps = max(len(labels) // recipe["batch_size"], 1)
    optimiser = torch.optim.SGD(
        network.parameters(), momentum=0.9, nesterov=True, weight_decay=recipe["weight_decay"]
    )
    schedule = OneCycleLR(optimiser, recipe["learning_rate"], steps * recipe["epochs"])
    generator = np.random.default_rng(seed)
    with one_thread():
        for epoch in range(1, recipe["epochs"] + 1):
            total = 0.0
            batches = np.array_split(generator.permutation(len(labels)), steps)
            for rows in progress(batches, f"Seed {seed}, epoch {epoch}"):
                batch = pixels[rows]
                if recipe["flip"]:
                    flipped = generator.random(len(rows)) < 0.5
                    batch[flipped] = batch[flipped, :, ::-1]
                loss = torch.nn.functional.cross_entropy(
                    network(as_input(batch, preprocess, target)),
                    torch.tensor(labels[rows], dtype=torch.int64, device=target),
                )
                if not loss.isfinite():
                    raise InputError(f"Seed {seed} diverged. Lower `train.learning_rate`.")
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                total += loss.item()
            logging.info("Epoch %d: mean loss %.4f", epoch, total / steps)
    return network.eval()


def accuracy(
    network: SmallResNet, pixels: np.ndarray, labels: np.ndarray, preprocess: Mapping[str, Any]
) -> float:
    """Give the share of uint8 (images, height, width, 3) whose label the network ranks first."""
    parts = np.split(pixels, range(_EVALUATION_BATCH, len(pixels), _EVALUATION_BATCH))
    inputs = (as_input(part, preprocess, network.fc.weight.device) for part in parts)
    with one_thread(), torch.inference_mode():
        guesses = [network(batch).argmax(1).cpu() for batch in inputs]
    return float(np.mean(torch.cat(guesses).numpy() == labels))


def train_checkpoint(images: FilePath, output: FilePath, settings: Mapping[str, Any]) -> None:
    """Train on stored training images, and write the weights with a record of their accuracy.

    `settings` has the other arguments of `train_seed`.
    """
    with open_stimuli(images) as (names, stored):
        splits, classes, _ = np.array([name.split("/") for name in names]).T
        # The training images come first.
        count = int(np.sum(splits == "train"))
        pixels = stored[()]
    labels = np.unique(classes, return_inverse=True)[1]
    network = train_seed(pixels[:count], labels[:count], **settings)
    record = {
        **settings,
        "format_version": FORMAT_VERSION,
        "accuracy": accuracy(network, pixels[count:], labels[count:], settings["preprocess"]),
        "classes": network.fc.out_features,
        "training_images": count,
        "test_images": len(names) - count,
        "software": software_versions(),
    }
    logging.info("Accuracy on %d test images: %.4f", record["test_images"], record["accuracy"])
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    with atomic_path(output) as partial:
        # One entry, since safetensors writes several in a random order.
        partial.write_bytes(save(tensors, {"training": json.dumps(record, sort_keys=True)}))
