"""One network with the weights that torchvision, timm or the Hugging Face Hub publishes."""

# The base classes document the methods.
# ruff: noqa: D102

from typing import Any

from integrated_reliability.networks.published import check_download, load_from_hub
from integrated_reliability.networks.sources.base import Entry, InputFile, Params
from integrated_reliability.networks.sources.network import RECORDING_KEYS, NetworkSource


class Pretrained(NetworkSource):
    """An `architecture` of a library, with no other source of weights."""

    kind = "pretrained"
    description = "is a single pretrained network (`pretrained: false` gives untrained seeds)"
    keys = ("architecture", "arguments", "pretrained", *RECORDING_KEYS)

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.published:
            raise self.refusal(
                "has no weights. Give `checkpoints`, or `pretrained: false` for untrained seeds."
            )
        if self.model_files and isinstance(self.entry.get("pretrained"), str):
            raise self.refusal("has the weights that it names. Remove `pretrained`.")

    @property
    def architecture(self) -> Params:
        """Add the name of the published `weights`."""
        tag = self.entry.get("pretrained")
        return super().architecture | {"weights": tag if isinstance(tag, str) else "DEFAULT"}

    @property
    def downloads(self) -> list[str]:
        return [self._download(self.model, self.architecture["weights"])]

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
