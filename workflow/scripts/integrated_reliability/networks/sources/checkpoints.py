"""Seeds that the user trained, with a checkpoint for each."""

# The base classes document the methods.
# ruff: noqa: D102

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from integrated_reliability.networks import published
from integrated_reliability.networks.catalogue import is_from_a_library
from integrated_reliability.networks.sources.base import Entry, InputFile, Params
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    RECORDING_KEYS,
    Network,
    NetworkSource,
)
from integrated_reliability.networks.sources.seed_files import as_patterns, seed_files

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Checkpoints(NetworkSource):
    """An `architecture` with `checkpoints`."""

    kind = "checkpoints"
    description = "has `checkpoints`"
    keys = ("checkpoints", "checkpoint_prefix", *ARCHITECTURE_KEYS, *RECORDING_KEYS)
    if_random = (
        "draws random values that its checkpoints do not hold. "
        "Register them as buffers, and save the checkpoints again."
    )

    patterns: tuple[str, ...]
    prefix: str | None

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry and "checkpoints" in entry

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        patterns, prefix = as_patterns(entry["checkpoints"]), entry.get("checkpoint_prefix")
        network = Network.parse(entry, downloads)
        return cls(entry["name"], entry["synthetic"], network, device, patterns, prefix)

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        return seed_files(self.name, "checkpoints", self.patterns)

    @property
    def seeds(self) -> list[str]:
        return list(self._files)

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(self._files[seed], made=False)

    def weights(self, seed: str) -> Params:
        weights, network = super().weights(seed), self.network
        if self.prefix:
            weights["prefix"] = self.prefix
        unstated = [key for key in ("size", "mean", "std") if key not in network.stated_preprocess]
        if unstated and network.published and network.architecture["arguments"]:
            weights["input_from_library"] = unstated
        return weights

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> "nn.Module":
        from integrated_reliability.networks.architectures import build
        from integrated_reliability.networks.checkpoints import load_file

        if is_from_a_library(architecture["name"]):
            published.require_stated_rescaling(architecture)
        if "download" in architecture and path.endswith(".safetensors") and "prefix" not in weights:
            network = published.load_from_hub(architecture, path)
        else:
            network = load_file(
                build(architecture, weights.get("seed", 0)), path, weights.get("prefix")
            )
        if unstated := weights.get("input_from_library"):
            published.require_published_shapes(network, architecture, unstated)
        return network
