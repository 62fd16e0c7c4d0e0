"""Seeds from a published model zoo."""

# The base classes document the methods.
# ruff: noqa: D102

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.networks.catalogue import ZOO_SEEDS, ZOOS
from integrated_reliability.networks.sources.base import Entry, InputFile, Params, refusal
from integrated_reliability.networks.sources.network import (
    RECORDING_KEYS,
    Network,
    NetworkSource,
    numbered_seeds,
    seed_number,
)
from integrated_reliability.networks.sources.seed_files import short_hash
from integrated_reliability.networks.zoo import (
    find_checkpoint,
    member_checksum,
    read_checkpoint_bytes,
)

if TYPE_CHECKING:
    from torch import nn

# Inside the folder for downloads.
ARCHIVE = "networks/zoo/{source}.zip"


@dataclass(frozen=True)
class Zoo(NetworkSource):
    """A `zoo/` architecture with its trained seeds. `source` is a URL, an archive or a folder."""

    kind = "zoo"
    description = "comes from a zoo"
    keys = ("architecture", "pretrained", "zoo", "seeds", *RECORDING_KEYS)

    numbers: tuple[int, ...]
    source: str
    epoch: int
    sha256: str | None
    download_folder: str

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return entry.get("architecture") in ZOOS

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        name, known, given = entry["name"], ZOOS[entry["architecture"]], entry.get("zoo", {})
        if isinstance(entry.get("pretrained"), str):
            raise refusal(name, f"{cls.description}, so it has no use for 'pretrained'. Remove it.")
        source = given.get("source", known.url)
        if source is None:
            raise refusal(name, "needs `zoo.source`: the URL, zip, tar or folder of that zoo.")
        if re.search(r"\.(tgz|tar\.(gz|bz2|xz|zst))($|\?)", source):
            raise refusal(
                name,
                f"has `zoo.source: {source}`, but one seed cannot be read from a compressed "
                "tar without all the others. Unpack it, and give the folder.",
            )
        zoo = cls(
            name,
            entry["synthetic"],
            Network.parse(entry, downloads),
            device,
            numbers=tuple(entry.get("seeds", ZOO_SEEDS)),
            source=source,
            epoch=given.get("epoch", known.last_epoch),
            sha256=given.get("sha256"),
            download_folder=downloads,
        )
        if zoo.sha256 and not zoo.downloads:
            raise refusal(name, "downloads nothing, so it has no use for `zoo.sha256`.")
        return zoo

    @property
    def seeds(self) -> list[str]:
        return numbered_seeds(self.numbers)

    @property
    def download_name(self) -> str:
        """A name for the download that changes with its address and its checksum."""
        return short_hash(self.source + (self.sha256 or ""))

    @property
    def download_arguments(self) -> list[str]:
        """What download_file.py needs beside the output."""
        checksum = ["--sha256", self.sha256] if self.sha256 else []
        by_hand = "fetch it with a browser, and give the file as the population's `zoo.source`"
        return [*checksum, "--by-hand", by_hand, self.source]

    @property
    def downloads(self) -> list[str]:
        if not self.source.startswith(("http://", "https://")):
            return []
        return [f"{self.download_folder}/{ARCHIVE.format(source=self.download_name)}"]

    def weights_file(self, seed: str) -> InputFile:
        if self.downloads:
            return InputFile(self.downloads[0], made=True)
        return InputFile(os.path.expanduser(self.source), made=False)

    def weights(self, seed: str) -> Params:
        return super().weights(seed) | {"seed": seed_number(seed), "epoch": self.epoch}

    def _weights_hash(self, seed: str, file: InputFile) -> str:
        """Hash one seed, so that gigabytes of others are neither read nor a cause to rerun."""
        member = find_checkpoint(file.path, seed_number(seed), self.epoch)
        if os.path.isdir(file.path):
            return fingerprint(os.path.join(file.path, member))
        return member_checksum(file.path, member)

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> "nn.Module":
        from integrated_reliability.networks.architectures import build
        from integrated_reliability.networks.checkpoints import load_strictly, read_tensors

        member = find_checkpoint(path, weights["seed"], weights["epoch"])
        network, where = build(architecture), f"{member} in {path}"
        load_strictly(network, read_tensors(read_checkpoint_bytes(path, member), where), where)
        return network
