"""Populations that name an `architecture`, by where their weights come from."""

# The base classes document the methods.
# ruff: noqa: D102

import functools
from typing import Any

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import listing
from integrated_reliability.networks.catalogue import BASELINE_KEYS, BASELINES, split_own
from integrated_reliability.networks.published import require_stated_input
from integrated_reliability.networks.sources.base import Entry, InputFile, Params
from integrated_reliability.networks.sources.network import (
    DEFAULT_SEEDS,
    RECORDING_KEYS,
    NetworkSource,
)
from integrated_reliability.networks.sources.seed_files import seed_files

_KEYS = ("architecture", "architecture_files", "arguments", *RECORDING_KEYS)


class Untrained(NetworkSource):
    """Seeds that keep their random initial weights."""

    kind = "untrained"
    description = "is untrained"
    keys = ("pretrained", "seeds", *_KEYS)
    default_seeds = DEFAULT_SEEDS

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry and entry.get("pretrained") is False


class OwnWeights(NetworkSource):
    """One network whose weights the user's own function loads."""

    kind = "own_weights"
    description = "is a single network that loads its own weights"
    keys = ("pretrained", *_KEYS)
    loads_weights = True
    if_random = (
        "has no weights of its own: the chosen layers differ each time that it is built. Give "
        "`checkpoints`, load the weights in that function, or set `pretrained: false` for "
        "untrained seeds."
    )

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return split_own(entry.get("architecture", "")) is not None


class Checkpoints(NetworkSource):
    """Seeds that the user trained, with a checkpoint for each."""

    kind = "checkpoints"
    description = "has `checkpoints`"
    keys = ("checkpoints", "checkpoint_prefix", *_KEYS)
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

    def _inspect_networks(self, job: Params, found: Inspection) -> None:
        if self.published:
            require_stated_input(self.architecture, self.preprocess)
        super()._inspect_networks(job, found)


class Pretrained(NetworkSource):
    """One network with the weights that torchvision, timm or the Hugging Face Hub publishes."""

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
        return [self._download(self.architecture["weights"])]

    def weights_file(self, seed: str) -> InputFile:
        return InputFile(self.downloads[0], made=True)


class Baseline(NetworkSource):
    """`baseline/pixels` or `baseline/gabor`: one fixed model with no weights."""

    kind = "baseline"
    description = "is a baseline"
    keys = ("architecture", "preprocess")
    is_baseline = True
    single_seed = "fixed"

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") in BASELINES

    def __post_init__(self) -> None:
        stated = [k for k, value in self.entry.get("preprocess", {}).items() if value is not False]
        if fixed := [key for key in stated if key not in BASELINE_KEYS]:
            raise self.refusal(
                f"is a baseline, whose {listing(fixed)} under `preprocess` is fixed. Remove it."
            )

    @property
    def layers(self) -> list[str]:
        return [self.model.removeprefix("baseline/")]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.baselines import MODELS

        return MODELS[architecture["name"]]

    def _inspect_networks(self, job: Params, found: Inspection) -> None:
        model = self.load(self.architecture, {}, "")
        found.findings.append(f"{model.layer}: {model.description}.")
        found.units = model.units
