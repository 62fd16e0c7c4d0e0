"""Seeds that the user trained, with a checkpoint for each."""

# The base classes document the methods.
# ruff: noqa: D102

import functools
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.networks.published import require_stated_input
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
        return seed_files(self, "checkpoints")

    @property
    def seeds(self) -> list[str]:
        return list(self._files)

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(self._files[seed], made=False)

    def weights(self, seed: str) -> Params:
        prefix = self.entry.get("checkpoint_prefix")
        return super().weights(seed) | ({"prefix": prefix} if prefix else {})

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.architectures import build
        from integrated_reliability.networks.checkpoints import load_file
        from integrated_reliability.networks.published import load_from_hub

        if "download" in architecture and path.endswith(".safetensors") and "prefix" not in weights:
            return load_from_hub(architecture, path)
        return load_file(build(architecture, weights.get("seed", 0)), path, weights.get("prefix"))

    def _inspect_networks(self, job: Params, found: Inspection) -> None:
        if self.published:
            require_stated_input(self.architecture, self.preprocess)
        super()._inspect_networks(job, found)
