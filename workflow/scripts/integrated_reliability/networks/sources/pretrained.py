"""One network with the weights that torchvision, timm or the Hugging Face Hub publishes."""

# The base classes document the methods.
# ruff: noqa: D102

import os
import re
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.networks.catalogue import hub_repository, is_from_a_library
from integrated_reliability.networks.published import check_download, load_from_hub
from integrated_reliability.networks.sources.base import Entry, InputFile, Params, refusal
from integrated_reliability.networks.sources.network import (
    MODEL_NAME,
    RECORDING_KEYS,
    WEIGHTS,
    Network,
    NetworkSource,
)


class Pretrained(NetworkSource):
    """An `architecture` of a library, with no other source of weights."""

    kind = "pretrained"
    description = "is a single pretrained network (`pretrained: false` gives untrained seeds)"
    keys = ("architecture", "arguments", "pretrained", *RECORDING_KEYS)

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry

    @classmethod
    def _network(cls, entry: Entry, downloads: str) -> Network:
        if not is_from_a_library(entry["architecture"]):
            raise refusal(
                entry["name"],
                "has no weights. Give `checkpoints`, or `pretrained: false` for untrained seeds.",
            )
        tag = entry.get("pretrained")
        if isinstance(tag, str) and hub_repository(entry["architecture"]):
            raise refusal(entry["name"], "has the weights that it names. Remove `pretrained`.")
        architecture = {
            "name": entry["architecture"],
            "arguments": entry.get("arguments", {}),
            "weights": tag if isinstance(tag, str) else "DEFAULT",
        }
        return Network.parse(entry, downloads, architecture)

    @property
    def downloads(self) -> list[str]:
        model, weights = self.network.name, self.network.architecture["weights"]
        if not re.fullmatch(MODEL_NAME, model):
            raise refusal(
                self.name,
                f"has the architecture {model!r}, which is none of FILE.py:NAME, "
                "torchvision/NAME, timm/NAME, hf/OWNER/NAME and zoo/NAME.",
            )
        return [f"{self.download_folder}/{WEIGHTS.format(model=model, weights=weights)}"]

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(self.downloads[0], made=True)

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.architectures import build
        from integrated_reliability.networks.checkpoints import load_file

        if "download" in architecture:
            return load_from_hub(architecture, path)
        check_download(path, architecture)
        return load_file(build(architecture), path)

    def _inspect_networks(self, found: Inspection) -> None:
        """Once the weights are there, no network with random ones is needed."""
        (path,) = self.downloads
        if os.path.exists(path):
            self._inspect_architecture(self.load(self.network.architecture, {}, path), found)
        else:
            super()._inspect_networks(found)
