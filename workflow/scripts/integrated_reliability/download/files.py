"""Download a whole file, which appears only once it is complete and checked."""

import fcntl
import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from integrated_reliability.common.progress import progress
from integrated_reliability.download.remote import DownloadError, FileChangedError, RemoteFile
from integrated_reliability.storage.atomic import FilePath


class Partial:
    """The first bytes of a download, in a hidden file beside its final path."""

    def __init__(self, final: Path) -> None:
        self.path = final.with_name(f".{final.name}.part")
        self._label = final.with_name(f".{final.name}.part-of")

    def resume(self, identity: str | None) -> BinaryIO:
        """Open for appending, keeping earlier bytes only if they had this same, known identity."""
        if identity is None or not self._label.is_file() or self._label.read_text() != identity:
            self.discard()
            self._label.write_text(identity or "")
        return self.path.open("ab")

    def discard(self) -> None:
        """Remove all traces."""
        self.path.unlink(missing_ok=True)
        self._label.unlink(missing_ok=True)


@contextmanager
def sole_writer(final: Path) -> Iterator[Partial]:
    """Wait until no other project that shares the folder is downloading `final`."""
    final.parent.mkdir(parents=True, exist_ok=True)
    lock = final.with_name(f".{final.name}.lock")
    while True:
        with lock.open("a") as held:
            with suppress(OSError):  # Some cluster disks have no locks.
                fcntl.flock(held, fcntl.LOCK_EX)
            # The last holder removes the file, so this lock may be on one that is gone.
            is_current = False
            with suppress(FileNotFoundError):
                is_current = os.path.samestat(os.fstat(held.fileno()), lock.stat())
            if not is_current:
                continue
            try:
                yield Partial(final)
            finally:
                lock.unlink(missing_ok=True)
            return


def download_file(
    url: str, path: FilePath, sha256: str | None = None, md5: str | None = None
) -> None:
    """Fetch `url`, resuming an earlier attempt. A file already at `path` that fits is kept."""
    final = Path(path)
    checksums = {name: value for name, value in (("sha256", sha256), ("md5", md5)) if value}
    with sole_writer(final) as partial:
        if final.is_file() and not _mismatch(final, checksums):
            logging.info("%s is already there", final)
            return
        try:
            _fetch(url, partial, has_checksum=bool(checksums))
        except FileChangedError:
            logging.info("%s changed on the server; starting again", url)
            partial.discard()
            _fetch(url, partial, has_checksum=bool(checksums))
        if mismatch := _mismatch(partial.path, checksums):
            partial.discard()
            raise DownloadError(
                f"{url} has the wrong checksum: {mismatch}. The download was discarded. "
                "Run the same command again; if it fails again, the source holds another file."
            )
        partial.path.replace(final)
        partial.discard()
    logging.info("%s: %d bytes from %s", final, final.stat().st_size, url)


def _fetch(url: str, partial: Partial, has_checksum: bool) -> None:
    remote = RemoteFile(url)
    if not (remote.end_is_marked or has_checksum):
        raise DownloadError(
            f"{url} does not say how long it is, so a cut-off download would pass for a whole "
            "one. Use another source, or a local copy."
        )
    can_resume = remote.serves_ranges and (remote.version.tag or has_checksum)
    with partial.resume(json.dumps([url, remote.version]) if can_resume else None) as file:
        for piece in progress(remote.stream(file.tell()), f"{url} (256 kB pieces)"):
            file.write(piece)
        file.flush()
        os.fsync(file.fileno())


def _mismatch(path: Path, checksums: dict[str, str]) -> str | None:
    for algorithm, expected in checksums.items():
        with path.open("rb") as file:
            found = hashlib.file_digest(file, algorithm).hexdigest()
        if found != expected.lower():
            return f"its {algorithm} is {found}, not {expected}"
    return None
