"""Seeds that keep their random initial weights."""

# The base classes document the methods.
# ruff: noqa: D102

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from integrated_reliability.networks.sources.base import Entry, Params
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    DEFAULT_SEEDS,
    RECORDING_KEYS,
    Network,
    NetworkSource,
    numbered_seeds,
    seed_number,
)

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Untrained(NetworkSource):
    """Any architecture with `pretrained: false`."""

    kind = "untrained"
    description = "is untrained"
    keys = ("pretrained", "seeds", *ARCHITECTURE_KEYS, *RECORDING_KEYS)

    numbers: tuple[int, ...]

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry and entry.get("pretrained") is False

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        numbers = tuple(entry.get("seeds", DEFAULT_SEEDS))
        return cls(
            entry["name"], entry["synthetic"], Network.parse(entry, downloads), device, numbers
        )

    @property
    def seeds(self) -> list[str]:
        return numbered_seeds(self.numbers)

    def weights(self, seed: str) -> Params:
        return super().weights(seed) | {"seed": seed_number(seed)}

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> "nn.Module":
        from integrated_reliability.networks.architectures import build

        return build(architecture, weights["seed"])
