"""Random access to a remote file in few requests, for readers that find their own addresses."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, TypeVar

import numpy as np

from integrated_reliability.download.remote import RemoteFile

CONNECTIONS = 8
_BLOCK = 4096
# Moving this many unwanted bytes takes about as long as another request.
_GAP = 1 << 18

Span = tuple[int, int]
Item = TypeVar("Item")


class _NotFetchedError(Exception):
    """Stops a reader that has asked for bytes that are still on the server."""


def merged(spans: Iterable[Span], gap: int) -> list[Span]:
    """Join the (start, stop) spans that lie at most `gap` apart."""
    joined: list[Span] = []
    for start, stop in sorted(spans):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = (joined[-1][0], max(stop, joined[-1][1]))
        else:
            joined.append((start, stop))
    return joined


def read_spans(remote: RemoteFile, spans: Iterable[Span]) -> Iterator[bytes]:
    """Yield each span's bytes in order, fetching only a few ahead."""
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        pending: deque[Future[bytes]] = deque()
        for span in spans:
            pending.append(pool.submit(remote.read, *span))
            if len(pending) > CONNECTIONS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class RangeFile(io.RawIOBase):
    """A remote file that can be read like a local one. Fetched bytes wait in a sparse `scratch`."""

    def __init__(self, remote: RemoteFile, scratch: IO[bytes]) -> None:
        self._remote, self._scratch = remote, scratch.fileno()
        self._size = remote.version.size or 0
        self._fetched = np.zeros(-(-self._size // _BLOCK), bool)
        self._position = 0
        self._wanted: set[Span] | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move to a position."""
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        """Fill `buffer` from the present position."""
        start, stop = self._position, min(self._position + len(buffer), self._size)
        if not self._fetched[start // _BLOCK : -(-stop // _BLOCK)].all():
            if self._wanted is not None:
                self._wanted.add((start, stop))
                raise _NotFetchedError
            self._fetch((start, stop))
        data = os.pread(self._scratch, max(stop - start, 0), start)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def read_together(self, read: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Call `read`, which reads from this file, on every item until all calls have succeeded.

        A call is stopped at the first bytes that it lacks. What all the calls lacked is then
        fetched at once, so an index costs one round of requests for each of its levels.
        """
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            while items:
                wanted: set[Span] = set()
                self._wanted = wanted
                unread = []
                try:
                    for item in items:
                        try:
                            read(item)
                        except _NotFetchedError:
                            unread.append(item)
                finally:
                    self._wanted = None
                list(pool.map(self._fetch, self._requests(wanted)))
                items = unread

    def _requests(self, wanted: set[Span]) -> Iterator[Span]:
        for start, stop in merged(wanted, _GAP):
            # A run of index nodes has their data among them, and a little beyond either end.
            margin = 0 if (start, stop) in wanted else _GAP // 2
            yield max(start - margin, 0), min(stop + margin, self._size)

    def _fetch(self, span: Span) -> None:
        first = span[0] // _BLOCK
        lacking = first + np.flatnonzero(~self._fetched[first : -(-span[1] // _BLOCK)])
        if lacking.size == 0:
            return
        first, last = int(lacking[0]), int(lacking[-1]) + 1
        position = first * _BLOCK
        for piece in self._remote.stream(position, min(last * _BLOCK, self._size)):
            # A write is cut short when the disk fills; the next one then raises.
            while piece:
                written = os.pwrite(self._scratch, piece, position)
                position, piece = position + written, piece[written:]
        self._fetched[first:last] = True
