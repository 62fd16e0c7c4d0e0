"""What an unfinished download leaves behind, so that the next attempt can go on from there."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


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
            try:
                # The last holder removes the file, so this lock may be on one that is gone.
                if not os.path.samestat(os.fstat(held.fileno()), lock.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield Partial(final)
            finally:
                lock.unlink(missing_ok=True)
            return
