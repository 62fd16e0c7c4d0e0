"""One network whose weights the user's own function loads."""

# The base classes document the methods.
# ruff: noqa: D102

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from integrated_reliability.networks.catalogue import split_own
from integrated_reliability.networks.sources.base import Entry, Params, refusal
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    RECORDING_KEYS,
    Network,
    NetworkSource,
)

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class OwnWeights(NetworkSource):
    """A user's `architecture`, with no other source of weights."""

    kind = "own_weights"
    description = "is a single network that loads its own weights"
    keys = ("pretrained", *ARCHITECTURE_KEYS, *RECORDING_KEYS)
    if_random = (
        "has no weights of its own: the chosen layers differ each time that it is built. Give "
        "`checkpoints`, load the weights in that function, or set `pretrained: false` for "
        "untrained seeds."
    )

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return split_own(entry.get("architecture", "")) is not None

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        name = entry["name"]
        if isinstance(entry.get("pretrained"), str):
            raise refusal(name, f"{cls.description}, so it has no use for 'pretrained'. Remove it.")
        network = replace(Network.parse(entry, downloads), loads_weights=True)
        return cls(name, entry["synthetic"], network, device)

    @property
    def seeds(self) -> list[str]:
        return ["pretrained"]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> "nn.Module":
        from integrated_reliability.networks.architectures import build

        return build(architecture, weights.get("seed", 0))
