"""Content hashes of users' files, which decide what is computed again.

Modification times will not do: `mv` and `rsync` bring old ones, and `touch` new ones.
"""

import atexit
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath, atomic_path

_known: dict[str, list[str]] = {}


def remember_hashes(path: Path) -> None:
    """Keep hashes in a file between runs, so that an unchanged input is read only once."""
    with suppress(OSError, ValueError):
        _known.update(json.loads(path.read_text(encoding="utf-8")))
    before = dict(_known)

    def save() -> None:
        if _known != before:
            with suppress(OSError), atomic_path(path, exclusive=False) as partial:
                partial.write_text(json.dumps(_known), encoding="utf-8")

    atexit.register(save)


def file_sha256(path: FilePath) -> str:
    """Hash a file's content."""
    status = os.stat(path)
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    key = os.path.abspath(path)
    if _known.get(key, [""])[0] != stamp:
        with open(path, "rb") as file:
            _known[key] = [stamp, hashlib.file_digest(file, "sha256").hexdigest()]
    return _known[key][1]


def visible_files(folder: FilePath) -> Iterator[Path]:
    """Walk a folder in sorted order, following links and passing over hidden names."""
    for entry in sorted(Path(folder).iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from visible_files(entry)
        elif entry.is_file():
            yield entry


@functools.cache
def fingerprint(path: str) -> str:
    """Hash a file, or the names and contents of a folder's files; once for each process."""
    if not os.path.exists(path):
        raise InputError(
            f"{path} does not exist. Correct it in the config; "
            f"relative paths start at {os.getcwd()}."
        )
    if os.path.isfile(path):
        return file_sha256(path)
    members = [(str(file.relative_to(path)), file_sha256(file)) for file in visible_files(path)]
    return hashlib.sha256(json.dumps(members).encode()).hexdigest()
