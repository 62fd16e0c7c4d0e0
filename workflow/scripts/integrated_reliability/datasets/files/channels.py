"""The names and regions of a recording's channels."""

import numpy as np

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


def _table_rows(table: Table, matrix: Matrix, path: str) -> list[int]:
    """Find each channel's row: by name if both files have names, and otherwise by position."""
    if len(table.lines) != matrix.channels:
        raise InputError(
            f"{path} has {matrix.channels:,} channels, but {table.path} lists "
            f"{len(table.lines):,}. Give the table a row for each channel."
        )
    by_position = list(range(matrix.channels))
    if "channel" not in table.columns:
        return by_position
    row_of = {name: row for row, name in enumerate(table.distinct("channel"))}
    counts = [[str(at + first) for at in by_position] for first in (0, 1)]
    if matrix.names is not None and set(matrix.names) == set(row_of):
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
    table = read_columns(settings.channels, [], ["channel", "region"], chosen)
    if not settings.region and "region" not in {*table.columns, *chosen}:
        for header in table.resembling("region|area|roi|structure|location|parcel"):
            raise undecided(table.path, header, "region")
    if "channel" in table.columns:
        table.columns["channel"] = as_ids(table.columns["channel"])
    elif matrix.names and "channel" not in chosen:
        for header, cells in table.others.items():
            if header and cells != matrix.names and set(cells) == set(matrix.names):
                raise undecided(table.path, header, "channel")
    return table


def label_channels(
    settings: SubjectFiles, matrix: Matrix
) -> tuple[list[str], list[str], list[str]]:
    """Give each channel of the file a name and a region, and note the columns that are ignored."""
    names = matrix.names or [str(position) for position in range(matrix.channels)]
    regions = matrix.regions or [settings.region or "all"] * matrix.channels
    if not settings.channels:
        return names, regions, []
    table = _read_table(settings, matrix)
    rows = _table_rows(table, matrix, settings.responses)
    if "channel" in table.columns:
        names = [table.columns["channel"][row] for row in rows]
    if "region" in table.columns:
        listed = one_spelling(table.columns["region"])
        regions = [listed[row] or NO_REGION for row in rows]
    return names, regions, ignored_columns(table.path, table.others)


def choose_channels(settings: SubjectFiles, regions: list[str]) -> np.ndarray:
    """Mark the channels of the configured regions, as (channels,)."""
    present = dict.fromkeys(regions)
    for region in settings.regions:
        if region not in present:
            raise InputError(
                f"The subject {settings.name!r} has no channel in the region {region!r}. "
                f"{suggestion(region, present)}"
            )
    return np.isin(regions, settings.regions or list(present))
