"""The names and regions of a recording's channels."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from integrated_reliability.datasets.files.cells import as_numbers
from integrated_reliability.datasets.files.labels import as_ids, one_spelling
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import (
    Table,
    ignored_columns,
    read_columns,
    undecided,
)
from integrated_reliability.errors import InputError, listing, suggestion

NO_REGION = "unassigned"


class ChosenChannels(NamedTuple):
    """The channels of the configured regions.

    Attributes:
        chosen: (channels in the file,) marks them.
        names: their names.
        regions: for each region, its indices among them.
        reliability: that of each one's averaged response, if `columns` names it.
        notes: what was passed over, for the check.
    """

    chosen: np.ndarray
    names: list[str]
    regions: dict[str, np.ndarray]
    reliability: np.ndarray | None
    notes: list[str]


def _table_rows(table: Table, matrix: Matrix, path: str) -> list[int]:
    """Find each channel's row: by name if both files have names, and otherwise by position."""
    # Of an MNE file, the table may also list the channels that are bad or no data.
    if len(table.lines) != matrix.channels and not (matrix.kinds and "channel" in table.columns):
        raise InputError(
            f"{path} has {matrix.channels:,} channels, but {table.path} lists "
            f"{len(table.lines):,}. Give the table a row for each channel."
        )
    by_position = list(range(matrix.channels))
    if "channel" not in table.columns:
        return by_position
    row_of = {name: row for row, name in enumerate(table.distinct("channel"))}
    counts = [[str(at + first) for at in by_position] for first in (0, 1)]
    if matrix.names is not None and set(matrix.names) <= set(row_of):
        return [row_of[name] for name in matrix.names]
    # A header that only counts is no more than the channels' positions.
    if matrix.names is not None and matrix.names not in counts:
        raise InputError(
            f"{table.path} lacks {listing(name for name in matrix.names if name not in row_of)}, "
            f"which are channels of {path}. Use the same names in both."
        )
    if any(set(row_of) == set(count) and list(row_of) != count for count in counts):
        raise InputError(
            f"{table.path} numbers its channels out of order ({listing(row_of)}), so either the "
            f"numbers or the rows could follow {path}. Sort it by `channel` if the numbers do, and "
            "otherwise give the channels names that are not plain numbers."
        )
    return by_position


def _read_table(settings: SubjectFiles, matrix: Matrix) -> Table:
    chosen = settings.columns
    wanted = ["channel", "region", *(["reliability"] if chosen.get("reliability") else [])]
    table = read_columns(settings.channels, [], wanted, chosen)
    if not settings.region and "region" not in {*table.columns, *chosen}:
        for header in table.resembling("region|area|roi|structure|location|parcel"):
            raise undecided(table.path, header, "region")
    if "region" in table.columns:
        table.columns["region"] = one_spelling(table.columns["region"])
    if "channel" in table.columns:
        table.columns["channel"] = as_ids(table.columns["channel"])
    elif matrix.names and "channel" not in chosen:
        for header, cells in table.others.items():
            if header and cells != matrix.names and set(cells) == set(matrix.names):
                raise undecided(table.path, header, "channel")
    return table


def choose_channels(settings: SubjectFiles, matrix: Matrix) -> ChosenChannels:
    """Give each channel of the file a name and a region, and keep the configured regions."""
    names = matrix.names or [str(position) for position in range(matrix.channels)]
    # An atlas always decides. The regions that an NWB file names give way to the config's.
    regions = matrix.regions if settings.atlas or not settings.region else None
    regions = regions or [settings.region or "all"] * matrix.channels
    columns, notes = {}, []
    if settings.channels:
        table = _read_table(settings, matrix)
        rows = _table_rows(table, matrix, settings.responses)
        columns = {name: [cells[row] for row in rows] for name, cells in table.columns.items()}
        notes = ignored_columns(table.path, table.others)
    regions = [region or NO_REGION for region in columns.get("region", regions)]
    # A region's PCs and distances would be those of whichever unit gives the largest numbers.
    if matrix.kinds and len(set(zip(regions, matrix.kinds, strict=True))) > len(set(regions)):
        pairs = zip(regions, matrix.kinds, strict=True)
        regions = [kind if region == "all" else f"{region} {kind}" for region, kind in pairs]
    present = dict.fromkeys(regions)
    for region in settings.regions:
        if region not in present:
            raise InputError(
                f"The subject {settings.name!r} has no channel in the region {region!r}. "
                f"{suggestion(region, present)}"
            )
    chosen, reliability = np.isin(regions, settings.regions or list(present)), None
    if "reliability" in columns:
        cells = [[cell] for cell in columns["reliability"]]
        reliability = as_numbers(settings.channels, cells, "", "the numbers of its channel")
    region_names, region_of = np.unique(np.asarray(regions)[chosen], return_inverse=True)
    return ChosenChannels(
        chosen,
        list(compress(columns.get("channel", names), chosen)),
        {name: np.flatnonzero(region_of == at) for at, name in enumerate(region_names.tolist())},
        None if reliability is None else reliability[chosen, 0],
        notes,
    )
