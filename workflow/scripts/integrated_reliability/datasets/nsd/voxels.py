"""NSD's maps, which hold a number for each voxel or vertex, and the regions drawn in them."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import nibabel
import numpy as np

from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.release import SubjectRegions, region_of
from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.storage.atomic import FilePath

# Above the rounding of a header's float32, and far below the smallest voxel, of 1 mm.
_AFFINE_TOLERANCE_MM = 0.05


class Grid(NamedTuple):
    """A volume (X, Y, Z) with its affine, or a surface (hemispheres, vertices) with none."""

    shape: tuple[int, ...]
    affine: list[list[float]] | None = None

    def require(self, other: "Grid", path: FilePath) -> None:
        """Refuse the file at `path`, whose grid is `other`, unless it lies on this one."""
        affines = [grid.affine for grid in (self, other) if grid.affine]
        if other.shape != self.shape:
            cause = f"has the shape {tuple(map(int, other.shape))}, but the regions {self.shape}"
        elif affines and not np.ptp(affines, axis=0).max() <= _AFFINE_TOLERANCE_MM:
            cause = "has another affine than the regions"
        else:
            return
        raise InputError(
            f"{path} {cause}. It may belong to another subject or space: NSD gives all "
            "subjects' files the same names. Fetch this subject's own file."
        )


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn a failure to parse one of NSD's files into a sentence."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    # On a damaged file, the readers of these formats raise errors of a dozen unrelated types.
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"{path} cannot be read as the NSD file of that name ({error}). "
            "It may be damaged or incomplete: fetch it again."
        ) from error


@contextmanager
def open_hdf5(path: FilePath) -> Iterator[h5py.File]:
    """Open one of NSD's HDF5 files."""
    with reading(path), h5py.File(path, "r", locking=False) as file:
        yield file


def _read_map(folder: str, keys: Sequence[str], on: Grid | None) -> tuple[np.ndarray, Grid]:
    """Read a volume (X, Y, Z), or two hemispheres as (2, vertices), which must lie `on` a grid."""
    paths = [Path(folder, key) for key in keys]
    parts = []
    for path in paths:
        with reading(path):
            image: Any = nibabel.load(path)
            parts.append(image.get_fdata(dtype=np.float32))
    with reading(paths[-1]):
        values = parts[0] if len(parts) == 1 else np.stack([part.ravel("F") for part in parts])
    grid = Grid(values.shape, image.affine.tolist() if len(parts) == 1 else None)
    (on or grid).require(grid, paths[0])
    return values, grid


class Selection(NamedTuple):
    """The union of some regions.

    Attributes:
        grid: what the coordinates index.
        coordinates: (channels, 3) x, y and z, or (channels, 2) hemisphere and vertex; sorted.
        members: for each region, (channels,) whether a channel belongs to it.
    """

    grid: Grid
    coordinates: np.ndarray
    members: dict[str, np.ndarray]


def select(where: SubjectRegions) -> Selection:
    """Read a subject's regions from the atlases."""
    folder, subject, regions = where["folder"], where["subject"], where["regions"]
    masks, grid = {}, None
    for name in regions:
        atlas, labels = region_of(name)
        values, grid = _read_map(folder, release.atlas(where, atlas), grid)
        if labels:
            table = Path(folder, release.label_table(subject, atlas))
            masks[name] = np.isin(np.rint(values), _integers(table, labels))
        else:
            masks[name] = np.rint(values) > 0  # Outside cortex, atlases hold -1.
    union = np.any(list(masks.values()), axis=0)
    if grid is None or not union.any():
        raise InputError(
            f"{subject} has no voxels in {listing(regions)}. "
            "Add another region, or leave this subject out."
        )
    return Selection(grid, np.argwhere(union), {name: mask[union] for name, mask in masks.items()})


def shipped_ncsnr(where: SubjectRegions, selection: Selection) -> np.ndarray:
    """Read NSD's own ncsnr of the selected channels."""
    values, _ = _read_map(where["folder"], release.ncsnr(where), selection.grid)
    return values[tuple(selection.coordinates.T)]


def _integers(table: Path, labels: Sequence[str]) -> list[int]:
    with reading(table):
        rows = [line.split() for line in table.read_text(encoding="utf-8-sig").splitlines()]
        integers = {row[1]: int(row[0]) for row in rows if row and not row[0].startswith("#")}
    named = {name: integer for name, integer in integers.items() if integer > 0}
    for label in labels:
        if label not in named:
            raise InputError(f"{table} has no label {label!r}. {suggestion(label, named)}")
    return [named[label] for label in labels]
