"""One seed's network, with its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.catalogue import is_from_a_library
from integrated_reliability.networks.checkpoints import load_strictly, read_tensors
from integrated_reliability.networks.published import check_download, require_stated_input
from integrated_reliability.networks.training_record import read_training_record
from integrated_reliability.networks.zoo import find_checkpoint, read_checkpoint_bytes


def _load_weights(network: nn.Module, weights: Mapping[str, Any], path: str) -> None:
    """Load a checkpoint, or the `seed` and `epoch` that `weights` asks of a zoo."""
    if weights["origin"] == "zoo":
        member = find_checkpoint(path, weights["seed"], weights["epoch"])
        where, content = f"{member} in {path}", read_checkpoint_bytes(path, member)
    else:
        where, content = path, Path(path).read_bytes()
    load_strictly(network, read_tensors(content, where), where, weights.get("prefix"))


def load_network(
    architecture: Mapping[str, Any], weights: Mapping[str, Any], path: str | None, seed: int = 0
) -> nn.Module:
    """Build a network from `seed` and load `path` into it. An untrained one has no path."""
    if path is None:
        return build(architecture, weights["seed"])
    if weights["origin"] == "train":
        arguments = {"num_classes": read_training_record(path)["classes"]}
        architecture = {**architecture, "arguments": architecture["arguments"] | arguments}
    elif weights["origin"] == "pretrained":
        check_download(path, architecture)
    elif weights["origin"] == "checkpoints" and is_from_a_library(architecture["name"]):
        require_stated_input(architecture)
    network = build(architecture, seed)
    _load_weights(network, weights, path)
    return network
