"""NSD's maps, which hold one number for each voxel or vertex."""

import errno
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError

from integrated_reliability.errors import InputError
from integrated_reliability.storage.atomic import FilePath

_AFFINE_TOLERANCE_MM = 0.05
_MALFORMED = (OSError, EOFError, KeyError, IndexError, TypeError, ValueError, zlib.error)


@dataclass(frozen=True)
class Grid:
    """A volume (X, Y, Z) with its affine, or a surface (hemispheres, vertices) with none."""

    shape: tuple[int, ...]
    affine: list[list[float]] | None = None

    def require(self, other: "Grid", path: FilePath) -> None:
        """Refuse the file at `path`, whose grid is `other`, unless it lies on this one."""
        if other.shape != self.shape:
            cause = f"has the shape {other.shape}, but the regions have {self.shape}"
        elif (
            other.affine
            and self.affine
            and not np.allclose(other.affine, self.affine, rtol=0, atol=_AFFINE_TOLERANCE_MM)
        ):
            cause = "has another affine than the regions"
        else:
            return
        raise InputError(
            f"{path} {cause}. It may belong to another subject or space: NSD gives all "
            "subjects' files the same names. Fetch this subject's own file."
        )


@contextmanager
def reading(path: FilePath, *more: type[Exception]) -> Iterator[None]:
    """Turn a failure to parse one of NSD's files into a sentence."""
    unreadable: tuple[type[Exception], ...] = (*_MALFORMED, ImageFileError, MGHError, *more)
    try:
        yield
    except InputError:
        raise
    except unreadable as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"{path} cannot be read as the NSD file of that name ({error}). "
            "It may be damaged or incomplete: fetch it again."
        ) from error


def read_map(paths: Sequence[FilePath]) -> tuple[np.ndarray, Grid]:
    """Read one volume as (X, Y, Z), or a file for each hemisphere as (2, vertices)."""
    parts = []
    for path in paths:
        with reading(path):
            image: Any = nibabel.load(path)
            parts.append(image.get_fdata(dtype=np.float32))
    if len(parts) == 1:
        return parts[0], Grid(parts[0].shape, image.affine.tolist())
    Grid((parts[0].size,)).require(Grid((parts[1].size,)), paths[1])
    values = np.stack([part.ravel(order="F") for part in parts])
    return values, Grid(values.shape)
