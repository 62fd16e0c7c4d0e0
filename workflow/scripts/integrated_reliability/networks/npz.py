"""Read parts of an array in an .npz file, which NumPy can only load whole."""

import math
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO

import numpy as np
from numpy.lib import format as npy

from integrated_reliability.errors import InputError
from integrated_reliability.stats.blocks import Rows, as_index
from integrated_reliability.storage.activations import check_units

_MAPPED_BYTES = 2**26
# A member starts with 26 bytes, then the lengths of its name and its extra field, then those two.
_LOCAL_HEADER = struct.Struct("<26xHH")


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Name the array in any error of the archive or of NumPy's format."""
    try:
        yield
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{where} cannot be read ({error}). Save numbers, and names as "
            "np.array(names, dtype=str): pickled objects are never loaded."
        ) from error


class NpzArray:
    """One array of an archive, as a matrix with any further axes flattened.

    Opening it reads only its header, with the `axes` as saved. `files` closes what it opens later.
    """

    def __init__(self, archive: zipfile.ZipFile, key: str, files: ExitStack) -> None:
        self._archive, self._files, self.where = archive, files, f"{key!r} in {archive.filename}"
        self._member = archive.getinfo(key if key in archive.namelist() else f"{key}.npy")
        with reading(self.where), archive.open(self._member) as file:
            is_first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            self.axes, self._by_column, self.dtype = read_header(file)
            self._header_bytes = file.tell()
        self.shape = (math.prod(self.axes[:1]), math.prod(self.axes[1:]))
        check_units(key, self.shape[1], f" in {archive.filename}")
        needed = self._header_bytes + math.prod(self.axes) * self.dtype.itemsize
        if needed > self._member.file_size and not self.dtype.hasobject:
            raise InputError(f"{self.where} is cut short. Save the file again.")

    def verify(self) -> None:
        """Compare the values with their checksum. Unpacking does that for compressed ones."""
        if self._member.compress_type == zipfile.ZIP_STORED:
            with reading(self.where), self._archive.open(self._member) as member:
                while member.read(2**20):
                    pass

    @cached_property
    def _values(self) -> tuple[IO[bytes], int]:
        """Give an open file and the position of the values."""
        if self._member.compress_type != zipfile.ZIP_STORED:
            unpacked = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with reading(self.where), self._archive.open(self._member) as member:
                shutil.copyfileobj(member, unpacked)
            unpacked.flush()
            return unpacked, self._header_bytes
        file = self._files.enter_context(open(str(self._archive.filename), "rb"))  # noqa: SIM115
        file.seek(self._member.header_offset)
        lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        return file, file.tell() + sum(lengths) + self._header_bytes

    def as_saved(self, index: tuple[Rows, slice]) -> np.ndarray:
        """Read [rows, columns] in the type that they were saved in."""
        file, start = self._values
        # A line is a row or a column, whichever is stored in one piece.
        order = -1 if self._by_column else 1
        (count, length), (wanted, within) = self.shape[::order], index[::order]
        lines = np.arange(count)[wanted]
        values = np.empty((len(lines), len(np.arange(length)[within])), self.dtype)
        step = max(_MAPPED_BYTES // (length * self.dtype.itemsize), 1)
        for at in range(0, len(lines), step):
            # A new map for each piece, since what a map has touched counts as the job's memory.
            mapped = np.memmap(file, self.dtype, "r", start, (count, length))
            some = lines[at : at + step]
            rows = as_index(some) if isinstance(within, slice) else some[:, None]
            values[at : at + step] = mapped[rows, within]
        return values.T if self._by_column else values
