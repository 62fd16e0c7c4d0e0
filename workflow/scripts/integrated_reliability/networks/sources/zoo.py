"""Seeds from a published model zoo."""

# The base classes document the methods.
# ruff: noqa: D102

import os
import re
from typing import Any

from integrated_reliability.networks.catalogue import ZOO_SEEDS, ZOOS
from integrated_reliability.networks.sources.base import Entry, InputFile, Params
from integrated_reliability.networks.sources.network import RECORDING_KEYS, NetworkSource
from integrated_reliability.networks.sources.seed_files import short_hash
from integrated_reliability.networks.zoo import find_checkpoint


class Zoo(NetworkSource):
    """A `zoo/` architecture with its trained seeds."""

    kind = "zoo"
    description = "comes from a zoo"
    keys = ("architecture", "pretrained", "zoo", "seeds", *RECORDING_KEYS)
    default_seeds = ZOO_SEEDS

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") in ZOOS

    def __post_init__(self) -> None:
        if not self.source:
            raise self.refusal("needs `zoo.source`: the URL, zip, tar or folder of that zoo.")
        if re.search(r"\.(tgz|tar\.(gz|bz2|xz|zst))($|\?)", self.source):
            raise self.refusal(
                f"has `zoo.source: {self.source}`, but one seed cannot be read from a compressed "
                "tar without all the others. Unpack it, and give the folder."
            )
        if self.sha256 and not self.downloads:
            raise self.refusal("downloads nothing, so it has no use for `zoo.sha256`.")

    @property
    def source(self) -> str:
        """A URL, an archive or a folder."""
        return self.entry.get("zoo", {}).get("source") or ZOOS[self.model].url or ""

    @property
    def sha256(self) -> str:
        """The checksum that a download must have, if any."""
        return self.entry.get("zoo", {}).get("sha256", "")

    @property
    def download_arguments(self) -> list[str]:
        """What download_file.py needs beside the output."""
        checksum = ["--sha256", self.sha256] if self.sha256 else []
        by_hand = "fetch it with a browser, and give the file as the population's `zoo.source`"
        return [*checksum, "--by-hand", by_hand, self.source]

    @property
    def downloads(self) -> list[str]:
        """The archive, if it comes from a server. Its name changes with address and checksum."""
        path = f"{self.download_folder}/networks/zoo/{short_hash(self.source + self.sha256)}.zip"
        return [path] if self.source.startswith(("http://", "https://")) else []

    def weights_file(self, seed: str) -> InputFile:
        if self.downloads:
            return InputFile(self.downloads[0], made=True)
        return InputFile(os.path.expanduser(self.source), made=False)

    def weights(self, seed: str) -> Params:
        epoch = self.entry.get("zoo", {}).get("epoch", ZOOS[self.model].last_epoch)
        return super().weights(seed) | {"epoch": epoch}

    def _weights_hash(self, seed: str, file: InputFile) -> str:
        """Hash one seed, so that gigabytes of others are neither read nor a cause to rerun."""
        weights = self.weights(seed)
        return find_checkpoint(file.path, weights["seed"], weights["epoch"]).checksum

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        from integrated_reliability.networks.architectures import build
        from integrated_reliability.networks.checkpoints import load_strictly

        member = find_checkpoint(path, weights["seed"], weights["epoch"])
        return load_strictly(build(architecture), member.read(), f"{member.name} in {path}")
