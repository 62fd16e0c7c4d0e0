"""Find the seeds in a model zoo's zip, tar or folder."""

import functools
import hashlib
import os
import re
import tarfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.errors import InputError, listing

# The closing underscore keeps seed 1 apart from seed 10.
_CHECKPOINT = re.compile(r"_seed=(\d+)_[^/]*/checkpoint_(\d+)/checkpoints$")


@dataclass(frozen=True)
class ZooMember:
    """One file of a zoo. `stored` is its entry in an archive, or None in a folder."""

    source: str
    name: str
    stored: tarfile.TarInfo | zipfile.ZipInfo | None

    def read(self) -> bytes:
        """Read it, without unpacking the others."""
        if self.stored is None:
            return Path(self.source, self.name).read_bytes()
        if isinstance(self.stored, tarfile.TarInfo):
            with open(self.source, "rb") as tar:
                tar.seek(self.stored.offset_data)
                return tar.read(self.stored.size)
        try:
            with zipfile.ZipFile(self.source) as archive:
                return archive.read(self.name)
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(
                f"{self.name} cannot be read from {self.source} ({error}). "
                "Fetch the zip again, or unpack it and give the folder as `zoo.source`."
            ) from error

    @functools.cached_property
    def checksum(self) -> str:
        """Identify its content."""
        if self.stored is None:
            return fingerprint(os.path.join(self.source, self.name))
        if isinstance(self.stored, zipfile.ZipInfo):
            return f"crc32 {self.stored.CRC:08x} {self.stored.file_size}"
        return hashlib.sha256(self.read()).hexdigest()


@functools.cache
def _members(source: str, modified: int) -> list[ZooMember]:
    if os.path.isdir(source):
        walk = os.walk(source, followlinks=True)
        paths = (Path(folder, "checkpoints") for folder, _, files in walk if "checkpoints" in files)
        return [ZooMember(source, path.relative_to(source).as_posix(), None) for path in paths]
    with suppress(tarfile.TarError, zipfile.BadZipFile):
        # A tar comes first: a checkpoint is a zip, so a tar that ends in one passes for a zip too.
        if tarfile.is_tarfile(source):
            with tarfile.open(source, "r:") as tar:
                return [ZooMember(source, stored.name, stored) for stored in tar if stored.isfile()]
        with zipfile.ZipFile(source) as archive:
            return [ZooMember(source, stored.filename, stored) for stored in archive.infolist()]
    return []


def find_checkpoint(source: str, seed: int, epoch: int) -> ZooMember:
    """Find a seed's checkpoint in a zoo's archive or folder."""
    path = os.path.abspath(source)
    members = _members(path, os.stat(path).st_mtime_ns) if os.path.exists(path) else []
    found = [(one, match) for one in members if (match := _CHECKPOINT.search(one.name))]
    if not found:
        raise InputError(
            f"There is no folder, whole zip or whole uncompressed tar at {path} with files like "
            f"NAME_seed=1_DATE/checkpoint_{epoch:06}/checkpoints. Correct `zoo.source`, fetch the "
            "zoo again, or unpack it and give the folder."
        )
    for group, noun, wanted, key in ((1, "seed", seed, "seeds"), (2, "epoch", epoch, "zoo.epoch")):
        choices = listing(sorted({int(match[group]) for _, match in found}), 30)
        found = [(one, match) for one, match in found if int(match[group]) == wanted]
        if not found:
            raise InputError(f"{source} has no {noun} {wanted}. Choose `{key}` from {choices}.")
    if len(found) > 1:
        raise InputError(
            f"{source} has seed {seed} more than once: {listing(one.name for one, _ in found)}. "
            "Point `zoo.source` at a folder with one run of each seed."
        )
    return found[0][0]
