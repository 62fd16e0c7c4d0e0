"""Seeds that keep their random initial weights."""

# The base classes document the methods.
# ruff: noqa: D102

from integrated_reliability.networks.sources.base import Entry
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    DEFAULT_SEEDS,
    RECORDING_KEYS,
    NetworkSource,
)


class Untrained(NetworkSource):
    """Any architecture with `pretrained: false`."""

    kind = "untrained"
    description = "is untrained"
    keys = ("pretrained", "seeds", *ARCHITECTURE_KEYS, *RECORDING_KEYS)
    default_seeds = DEFAULT_SEEDS

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "architecture" in entry and entry.get("pretrained") is False
