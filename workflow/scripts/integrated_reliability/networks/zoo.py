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
    # A tar comes first: a checkpoint is a zip, so a tar that ends in one passes for a zip too.
    with suppress(tarfile.TarError), tarfile.open(source, "r:") as tar:
        return [ZooMember(source, stored.name, stored) for stored in tar if stored.isfile()]
    if not tarfile.is_tarfile(source):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
            return [ZooMember(source, stored.filename, stored) for stored in archive.infolist()]
    raise InputError(
        f"The zoo {source} is no folder, no whole zip and no whole, uncompressed tar. "
        "Fetch it again, or unpack it and give the folder as `zoo.source`."
    )


def find_checkpoint(source: str, seed: int, epoch: int) -> ZooMember:
    """Find a seed's checkpoint in a zoo's archive or folder."""
    if not os.path.exists(source):
        raise InputError(
            f"The zoo {source} does not exist. Correct `zoo.source`; "
            f"relative paths start at {os.getcwd()}."
        )
    members = _members(os.path.abspath(source), os.stat(source).st_mtime_ns)
    found = [(one, match) for one in members if (match := _CHECKPOINT.search(one.name))]
    if not found:
        raise InputError(
            f"{source} holds no file like NAME_seed=1_DATE/checkpoint_{epoch:06}/checkpoints. "
            "Point `zoo.source` at the zoo's archive or its unpacked folder."
        )
    for group, noun, wanted, key in ((1, "seed", seed, "seeds"), (2, "epoch", epoch, "zoo.epoch")):
        choices = sorted({int(match[group]) for _, match in found})
        if wanted not in choices:
            raise InputError(
                f"The zoo {source} has no {noun} {wanted}. "
                f"Choose `{key}` from {listing(choices, 30)}."
            )
        found = [(one, match) for one, match in found if int(match[group]) == wanted]
    if len(found) > 1:
        names = listing(sorted(one.name for one, _ in found))
        raise InputError(
            f"The zoo {source} has seed {seed} more than once: {names}. "
            "Point `zoo.source` at a folder with one run of each seed."
        )
    return found[0][0]
