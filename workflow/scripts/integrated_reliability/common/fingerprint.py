"""Content hashes of users' files, which decide what is computed again.

Modification times will not do: `mv` and `rsync` bring old ones, and `touch` new ones.
"""

import atexit
import functools
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from integrated_reliability.common.layout import LIBRARY
from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath, atomic_path

_known: dict[str, list[str]] = {}
# Some disks keep whole seconds, so a second write this soon could leave the same dates.
_SETTLING_SECONDS = 2


def remember_hashes(path: Path) -> Callable[[], None]:
    """Keep hashes in a file between runs, so that an unchanged input is read only once.

    They are saved at exit, and whenever the returned function is called.
    """
    with suppress(OSError, ValueError):
        _known.update(json.loads(path.read_text(encoding="utf-8")))
    before = dict(_known)

    def save() -> None:
        if _known != before:
            with suppress(OSError), atomic_path(path, exclusive=False) as partial:
                partial.write_text(json.dumps(_known), encoding="utf-8")

    return atexit.register(save)


def file_sha256(path: FilePath) -> str:
    """Hash a file's content."""
    status = os.stat(path)
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    key = os.path.abspath(path)
    if _known.get(key, [""])[0] != stamp:
        settled = time.time() - status.st_ctime > _SETTLING_SECONDS
        with open(path, "rb") as file:
            _known[key] = [
                stamp if settled else "unsettled",
                hashlib.file_digest(file, "sha256").hexdigest(),
            ]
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


def members_sha256(folder: str, names: Iterable[str]) -> str:
    """Hash the names and contents of these files of a folder."""
    members = [(name, file_sha256(os.path.join(folder, name))) for name in names]
    return hashlib.sha256(json.dumps(members).encode()).hexdigest()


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
    return members_sha256(path, (str(file.relative_to(path)) for file in visible_files(path)))


@functools.cache
def _library_sha256() -> str:
    files = sorted(LIBRARY.rglob("*.py"))
    parts = (os.fsencode(file.relative_to(LIBRARY)) + b"\0" + file.read_bytes() for file in files)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """Keep a plain answer about files in .snakemake/, under a `key` that has their hashes.

    Any change to the library makes it ask again.
    """
    name = hashlib.sha256(json.dumps([_library_sha256(), key], sort_keys=True).encode()).hexdigest()
    path = Path(".snakemake", "answers", f"{name[:32]}.json")
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    answer = compute()
    if path.parents[1].is_dir():
        with suppress(OSError), atomic_path(path, exclusive=False) as partial:
            partial.write_text(json.dumps(answer))
    return answer
