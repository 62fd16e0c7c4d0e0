"""One network whose weights the user's own function loads."""

# The base classes document the methods.
# ruff: noqa: D102

from integrated_reliability.networks.catalogue import split_own
from integrated_reliability.networks.sources.base import Entry
from integrated_reliability.networks.sources.network import (
    ARCHITECTURE_KEYS,
    RECORDING_KEYS,
    NetworkSource,
)


class OwnWeights(NetworkSource):
    """A user's `architecture`, with no other source of weights."""

    kind = "own_weights"
    description = "is a single network that loads its own weights"
    keys = ("pretrained", *ARCHITECTURE_KEYS, *RECORDING_KEYS)
    loads_weights = True
    if_random = (
        "has no weights of its own: the chosen layers differ each time that it is built. Give "
        "`checkpoints`, load the weights in that function, or set `pretrained: false` for "
        "untrained seeds."
    )

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return split_own(entry.get("architecture", "")) is not None
