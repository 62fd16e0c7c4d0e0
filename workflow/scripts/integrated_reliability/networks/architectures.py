"""Build a network from the name of its architecture, and give it a seed's weights."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import nn

from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks import published
from integrated_reliability.networks.catalogue import SMALL_RESNET, ZOOS, split_own
from integrated_reliability.networks.checkpoints import load_strictly
from integrated_reliability.networks.own_architecture import files_read, imported
from integrated_reliability.networks.runtime import seeded
from integrated_reliability.networks.small_resnet import SmallResNet


def _zoo_resnet18(num_classes: int) -> nn.Module:
    from torchvision.models import resnet18

    network = resnet18(num_classes=num_classes)
    network.conv1 = nn.Conv2d(3, 64, kernel_size=3, padding=1, bias=False)
    # A zoo's weights would load with the max-pool in place too, and give other features.
    network.maxpool = nn.Identity()
    # As the zoo began its training; torchvision draws from a normal distribution, by fan-out.
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.kaiming_uniform_(module.weight)
    nn.init.constant_(network.fc.bias, 0.01)
    return network


def _construct(architecture: Mapping[str, Any]) -> Any:
    name, arguments = architecture["name"], architecture["arguments"]
    if own := split_own(name):
        with imported(*own) as constructor:
            return constructor(**arguments)
    if name in ZOOS:
        return _zoo_resnet18(**{"num_classes": ZOOS[name].classes, **arguments})
    if name == SMALL_RESNET:
        return SmallResNet(**arguments)
    implied = published.implied_arguments(architecture)
    return published.find(architecture).create(**implied, **arguments)


def build(architecture: Mapping[str, Any], seed: int = 0) -> nn.Module:
    """Build `name` with `arguments`, in eval mode, with the initial weights of `seed`."""
    try:
        with seeded(seed):
            network = _construct(architecture)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Building {architecture['name']} failed with {type(error).__name__}: {error}. "
            "Check the population's `arguments`."
        ) from error
    if not isinstance(network, nn.Module):
        raise InputError(
            f"{architecture['name']} gives a {type(network).__name__}. "
            "Name a class or function that gives a torch.nn.Module."
        )
    return network.eval()


def load_seed(architecture: Mapping[str, Any], weights: Mapping[str, Any], path: str) -> nn.Module:
    """Build a network, and load the checkpoint or download at `path` if there is one."""
    if "download" in architecture and path.endswith(".safetensors") and "prefix" not in weights:
        return published.load_from_hub(architecture, path)
    if "weights" in architecture:
        published.check_download(path, architecture)
    network = build(architecture, weights.get("seed", 0))
    if path:
        load_strictly(network, Path(path).read_bytes(), path, weights.get("prefix"))
    return network


def require_known_files(
    architecture: Mapping[str, Any], files: Iterable[str], *, with_weights: bool
) -> None:
    """Refuse a user's architecture that reads code, or weights, beyond the watched `files`."""
    if not (own := split_own(architecture["name"])):
        return
    with seeded(0):
        code, weights = files_read(*own, architecture["arguments"])
    watched = {Path(file).resolve() for file in files}
    for verb, read in (("imports", code), ("loads", weights if with_weights else set())):
        if unseen := sorted(map(os.path.relpath, read - watched)):
            raise InputError(
                f"{own[0]} {verb} {listing(unseen)} in a way that its source does not show, so a "
                "change there would leave old results standing. Name the files under the "
                "population's `architecture_files`, as in `[../lab/**/*.py]`."
            )
