"""Find the seeds in a model zoo's zip or folder."""

import functools
import os
import re
import zipfile
from pathlib import Path

from integrated_reliability.errors import InputError, listing

# The closing underscore keeps seed 1 apart from seed 10.
_CHECKPOINT = re.compile(r"_seed=(\d+)_[^/]*/checkpoint_(\d+)/checkpoints$")


@functools.cache
def _checkpoints(source: str, modified: int) -> dict[int, dict[int, list[str]]]:
    """Map seed, then epoch, to the members that hold it."""
    if os.path.isdir(source):
        names = [
            Path(folder, "checkpoints").relative_to(source).as_posix()
            for folder, _, files in os.walk(source, followlinks=True)
            if "checkpoints" in files
        ]
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            names = archive.namelist()
    else:
        raise InputError(f"The zoo {source} is neither a folder nor a whole zip. Fetch it again.")
    found: dict[int, dict[int, list[str]]] = {}
    for name in sorted(names):
        if match := _CHECKPOINT.search(name):
            found.setdefault(int(match[1]), {}).setdefault(int(match[2]), []).append(name)
    return found


def find_checkpoint(source: str, seed: int, epoch: int) -> str:
    """Give the path of a seed's checkpoint inside a zoo's zip or folder."""
    if not os.path.exists(source):
        raise InputError(
            f"The zoo {source} does not exist. Correct `zoo.source`; "
            f"relative paths start at {os.getcwd()}."
        )
    found = _checkpoints(os.path.abspath(source), os.stat(source).st_mtime_ns)
    if not found:
        raise InputError(
            f"{source} holds no file like NAME_seed=1_DATE/checkpoint_{epoch:06}/checkpoints. "
            "Point `zoo.source` at the zoo's zip or its unpacked folder."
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
    try:
        with zipfile.ZipFile(source) as archive:
            return archive.read(member)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            f"{member} cannot be read from {source} ({error}). "
            "Fetch the zip again, or unpack it and give the folder as `zoo.source`."
        ) from error
