"""Seeds that the user trained, with a checkpoint for each."""

# The base classes document the methods.
# ruff: noqa: D102

import functools
from typing import Any

from integrated_reliability.networks import published
from integrated_reliability.networks.catalogue import is_from_a_library
from integrated_reliability.networks.sources.base import Entry, InputFile, Params
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    RECORDING_KEYS,
    NetworkSource,
)
from integrated_reliability.networks.sources.seed_files import seed_files


class Checkpoints(NetworkSource):
    """An `architecture` with `checkpoints`."""

    kind = "checkpoints"
    description = "has `checkpoints`"
    keys = ("checkpoints", "checkpoint_prefix", *ARCHITECTURE_KEYS, *RECORDING_KEYS)
    if_random = (
        "draws random values that its checkpoints do not hold. "
        "Register them as buffers, and save the checkpoints again."
    )

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry and "checkpoints" in entry

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        return seed_files(self.name, "checkpoints", self.entry["checkpoints"])

    @property
    def seeds(self) -> list[str]:
        return list(self._files)

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(self._files[seed], made=False)

    def weights(self, seed: str) -> Params:
        weights, network = super().weights(seed), self.network
        if "checkpoint_prefix" in self.entry:
            weights["prefix"] = self.entry["checkpoint_prefix"]
        unstated = [key for key in ("size", "mean", "std") if key not in network.stated_preprocess]
        if unstated and network.published and network.architecture["arguments"]:
            weights["input_from_library"] = unstated
        return weights

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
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
