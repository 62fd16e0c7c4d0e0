"""Find the seeds in a model zoo's zip, tar or folder."""

import functools
import hashlib
import os
import re
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

from integrated_reliability.errors import InputError, listing

# The closing underscore keeps seed 1 apart from seed 10.
_CHECKPOINT = re.compile(r"_seed=(\d+)_[^/]*/checkpoint_(\d+)/checkpoints$")


@functools.cache
def _archive_members(source: str, modified: int) -> dict[str, tarfile.TarInfo | zipfile.ZipInfo]:
    # A tar comes first: a checkpoint is a zip, so a tar that ends in one passes for a zip too.
    with suppress(tarfile.TarError), tarfile.open(source, "r:") as tar:
        return {member.name: member for member in tar if member.isfile()}
    if not tarfile.is_tarfile(source):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
            return {member.filename: member for member in archive.infolist()}
    raise InputError(
        f"The zoo {source} is no folder, no whole zip and no whole, uncompressed tar. "
        "Fetch it again, or unpack it and give the folder as `zoo.source`."
    )


def _member(source: str, name: str) -> tarfile.TarInfo | zipfile.ZipInfo:
    return _archive_members(os.path.abspath(source), os.stat(source).st_mtime_ns)[name]


@functools.cache
def _checkpoints(source: str, modified: int) -> dict[int, dict[int, list[str]]]:
    """Map seed, then epoch, to the members that hold it."""
    if os.path.isdir(source):
        names = [
            Path(folder, "checkpoints").relative_to(source).as_posix()
            for folder, _, files in os.walk(source, followlinks=True)
            if "checkpoints" in files
        ]
    else:
        names = list(_archive_members(source, modified))
    found: dict[int, dict[int, list[str]]] = {}
    for name in sorted(names):
        if match := _CHECKPOINT.search(name):
            found.setdefault(int(match[1]), {}).setdefault(int(match[2]), []).append(name)
    return found


def find_checkpoint(source: str, seed: int, epoch: int) -> str:
    """Give the path of a seed's checkpoint inside a zoo's archive or folder."""
    if not os.path.exists(source):
        raise InputError(
            f"The zoo {source} does not exist. Correct `zoo.source`; "
            f"relative paths start at {os.getcwd()}."
        )
    found = _checkpoints(os.path.abspath(source), os.stat(source).st_mtime_ns)
    if not found:
        raise InputError(
            f"{source} holds no file like NAME_seed=1_DATE/checkpoint_{epoch:06}/checkpoints. "
            "Point `zoo.source` at the zoo's archive or its unpacked folder."
        )
    if seed not in found:
        raise InputError(
            f"The zoo {source} has no seed {seed}. "
            f"Choose `seeds` from {listing(sorted(found), 30)}."
        )
    if epoch not in found[seed]:
        raise InputError(
            f"The zoo {source} has no epoch {epoch} of seed {seed}. "
            f"Choose `zoo.epoch` from {listing(sorted(found[seed]), 30)}."
        )
    if len(found[seed][epoch]) > 1:
        raise InputError(
            f"The zoo {source} has seed {seed} more than once: {listing(found[seed][epoch])}. "
            "Point `zoo.source` at a folder with one run of each seed."
        )
    return found[seed][epoch][0]


def read_checkpoint_bytes(source: str, member: str) -> bytes:
    """Read one checkpoint, without unpacking the others."""
    if os.path.isdir(source):
        return Path(source, member).read_bytes()
    if isinstance(stored := _member(source, member), tarfile.TarInfo):
        with open(source, "rb") as tar:
            tar.seek(stored.offset_data)
            return tar.read(stored.size)
    try:
        with zipfile.ZipFile(source) as archive:
            return archive.read(member)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            f"{member} cannot be read from {source} ({error}). "
            "Fetch the zip again, or unpack it and give the folder as `zoo.source`."
        ) from error


@functools.cache
def _member_sha256(source: str, member: str, modified: int) -> str:
    return hashlib.sha256(read_checkpoint_bytes(source, member)).hexdigest()


def member_checksum(source: str, member: str) -> str:
    """Identify the content of one checkpoint in a zip or tar."""
    if isinstance(stored := _member(source, member), zipfile.ZipInfo):
        return f"crc32 {stored.CRC:08x} {stored.file_size}"
    return _member_sha256(os.path.abspath(source), member, os.stat(source).st_mtime_ns)
