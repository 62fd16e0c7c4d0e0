"""Keeps what is found out about one layer, so that nothing is computed twice."""

import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import IO

import numpy as np

Arrays = dict[str, np.ndarray]
# Held in memory. The rest waits in a temporary file.
_BYTES = 400_000_000


class Workspace:
    """Read-only arrays by key, in memory that does not grow with the number of seeds.

    Args:
        stored: gives what an earlier job stored under a key, or None.
        record: is shown each new result that is worth storing for later jobs.
    """

    def __init__(
        self,
        stored: Callable[[str], Arrays | None] = lambda key: None,
        record: Callable[[str, Arrays], None] = lambda key, arrays: None,
    ) -> None:
        self._stored, self._record, self._room = stored, record, _BYTES
        self._held: dict[str, Arrays] = {}
        self._spilled: dict[str, tuple[int, list[str]]] = {}

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def clear(self) -> None:
        """Forget everything."""
        if self._spilled:
            self._file.truncate(0)
        self._held, self._spilled, self._room = {}, {}, _BYTES

    def get(self, key: str, compute: Callable[[], Arrays], *, lasting: bool = False) -> Arrays:
        """Look up `key`, or compute it. A `lasting` result may be passed between jobs."""
        if key in self._held:
            return self._held[key]
        if key in self._spilled:
            offset, names = self._spilled[key]
            self._file.seek(offset)
            return {name: np.load(self._file) for name in names}
        stored = self._stored(key) if lasting else None
        arrays = compute() if stored is None else stored
        if lasting and stored is None:
            self._record(key, arrays)
        for values in arrays.values():
            values.flags.writeable = False
        size = sum(values.nbytes for values in arrays.values())
        if size <= self._room:
            self._held[key], self._room = arrays, self._room - size
        elif stored is None:
            self._spilled[key] = self._file.seek(0, 2), list(arrays)
            for values in arrays.values():
                np.save(self._file, values)
        return arrays
