"""The names and regions of a recording's channels."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from integrated_reliability.datasets.files import cells
from integrated_reliability.datasets.files.matrix import Matrix
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.files.tables import read_columns, undecided
from integrated_reliability.errors import InputError, listing, suggestion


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


def _read_table(settings: SubjectFiles, matrix: Matrix) -> tuple[dict[str, list[str]], list[str]]:
    """Give the table's columns in the channels' order, by name if both have names; and notes."""
    path, own, names = settings.channels, settings.responses, matrix.names or []
    wanted = ["channel", "region", *settings.columns.keys() & {"reliability"}]
    table = read_columns(path, [], wanted, settings.columns)
    likely = table.resembling("region", "region|area|roi|structure|location|parcel")
    if likely and not settings.region:
        raise undecided(path, likely[0], "region")
    for header, column in table.others.items() if "channel" not in table.settled else ():
        if header and column != names and set(column) == set(names):
            raise undecided(path, header, "channel")
    # Of an MNE file, the table may also list the channels that are bad or no data.
    if len(table.lines) != matrix.channels and not (matrix.kinds and "channel" in table.columns):
        raise InputError(
            f"{own} has {matrix.channels:,} channels, but {path} lists {len(table.lines):,}. Give "
            "the table a row for each channel."
        )
    if "region" in table.columns:
        table.columns["region"] = cells.one_spelling(table.columns["region"])
    if "channel" not in table.columns:
        return table.columns, table.notes
    table.columns["channel"] = cells.as_ids(table.columns["channel"])
    row_of = {name: row for row, name in enumerate(table.distinct("channel"))}
    if names and row_of.keys() >= set(names):
        joined = {key: [column[row_of[n]] for n in names] for key, column in table.columns.items()}
        return joined, table.notes
    if not cells.are_positions(names):
        raise InputError(
            f"{path} lacks {listing(name for name in names if name not in row_of)}, which are "
            f"channels of {own}. Use the same names in both."
        )
    counted = sorted(row_of, key=lambda name: (len(name), name))
    if cells.are_positions(counted) and counted != list(row_of):
        raise InputError(
            f"{path} numbers its channels out of order ({listing(row_of)}), so either the numbers "
            f"or the rows could follow {own}. Sort it by `channel` if the numbers do, and "
            "otherwise give the channels names that are not plain numbers."
        )
    return table.columns, table.notes


def choose_channels(settings: SubjectFiles, matrix: Matrix) -> ChosenChannels:
    """Give each channel of the file a name and a region, and keep the configured regions."""
    columns, notes = _read_table(settings, matrix) if settings.channels else ({}, [])
    names = columns.get("channel") or matrix.names or list(map(str, range(matrix.channels)))
    # An atlas always decides. The regions that an NWB file names give way to the config's.
    own = matrix.regions if settings.atlas or not settings.region else None
    regions = columns.get("region") or own or [settings.region or "all"] * matrix.channels
    regions = [region or "unassigned" for region in regions]
    # A region's PCs and distances would be those of whichever unit gives the largest numbers.
    pairs = list(zip(regions, matrix.kinds or [], strict=False))
    if len(set(pairs)) > len(set(regions)):
        regions = [kind if region == "all" else f"{region} {kind}" for region, kind in pairs]
    present = dict.fromkeys(regions)
    for region in (region for region in settings.regions if region not in present):
        raise InputError(
            f"The subject {settings.name!r} has no channel in the region {region!r}. "
            f"{suggestion(region, present)}"
        )
    chosen, reliability = np.isin(regions, settings.regions or list(present)), None
    if rows := [[cell] for cell in columns.get("reliability", [])]:
        place = "the numbers of its channel"
        reliability = cells.as_numbers(settings.channels, rows, "", place)[chosen, 0]
    kept, region_of = np.unique(np.asarray(regions)[chosen], return_inverse=True)
    members = {name: np.flatnonzero(region_of == at) for at, name in enumerate(kept.tolist())}
    return ChosenChannels(chosen, list(compress(names, chosen)), members, reliability, notes)
