"""The kinds of dataset. A new one is a module, a line here, and a schema."""

from collections.abc import Mapping
from typing import Any

from integrated_reliability.datasets.base import Dataset
from integrated_reliability.datasets.demo.dataset import Demo
from integrated_reliability.datasets.files.dataset import FilesDataset
from integrated_reliability.datasets.human_it import HumanIt
from integrated_reliability.datasets.nsd.dataset import Nsd
from integrated_reliability.datasets.v4 import V4

KINDS: dict[str, type[Dataset]] = {
    "files": FilesDataset,
    "v4": V4,
    "human_it": HumanIt,
    "nsd": Nsd,
    "demo": Demo,
}


def parse_dataset(entry: Mapping[str, Any], downloads: str) -> Dataset:
    """Build a dataset from its resolved config entry, without touching any file."""
    return KINDS[entry["kind"]].parse(entry, downloads)
