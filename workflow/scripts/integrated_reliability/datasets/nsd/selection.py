"""The voxels or vertices of a subject's regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.grid import Grid, read_map, reading
from integrated_reliability.datasets.nsd.regions import region_of
from integrated_reliability.errors import InputError, listing, suggestion


@dataclass(frozen=True)
class Selection:
    """The union of some regions.

    Attributes:
        grid: what the coordinates index.
        coordinates: (channels, 3) x, y and z, or (channels, 2) hemisphere and vertex; sorted.
        members: for each region, (channels,) whether a channel belongs to it.
    """

    grid: Grid
    coordinates: np.ndarray
    members: dict[str, np.ndarray]


def select(folder: str, subject: str, space: str, regions: Sequence[str]) -> Selection:
    """Read the regions from the atlases under `folder`, which has NSD's layout."""
    masks = {}
    first_grid = None
    for name in regions:
        region = region_of(name)
        paths = [Path(folder, key) for key in keys.atlas(subject, space, region.atlas)]
        values, grid = read_map(paths)
        first_grid = first_grid or grid
        first_grid.require(grid, paths[0])
        if region.labels:
            table = Path(folder, keys.label_table(subject, region.atlas))
            masks[name] = np.isin(np.rint(values), _integers(table, region.labels))
        else:
            masks[name] = np.rint(values) > 0  # Outside cortex, atlases hold -1.
    union = np.any(list(masks.values()), axis=0)
    if not union.any():
        raise InputError(
            f"{subject} has no voxels in {listing(regions)}. "
            "Add another region, or leave this subject out."
        )
    return Selection(grid, np.argwhere(union), {name: mask[union] for name, mask in masks.items()})


def _integers(table: Path, labels: Sequence[str]) -> list[int]:
    with reading(table):
        rows = [line.split() for line in table.read_text(encoding="utf-8-sig").splitlines()]
        integers = {row[1]: int(row[0]) for row in rows if row and not row[0].startswith("#")}
    named = {name: integer for name, integer in integers.items() if integer > 0}
    for label in labels:
        if label not in named:
            raise InputError(f"{table} has no label {label!r}. {suggestion(label, named)}")
    return [named[label] for label in labels]
