"""A subject's channel results, with each row's place in the brain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from integrated_reliability.storage.responses import Responses
from integrated_reliability.storage.tables import read_table


def read_channel_results(path: str, responses: Responses) -> pd.DataFrame:
    """Read one row for each layer and channel, adding the channel's index as `channel`."""
    table = read_table(path)
    # A voxel in two regions has the same correlations in both. Its verdict is corrected within a
    # region, so the first configured region's is taken.
    order = {name: position for position, name in enumerate(responses.regions)}
    table = table.sort_values("region", key=lambda names: names.map(order), kind="stable")
    table = table.drop_duplicates(["layer", "dimension"])
    index = {name: position for position, name in enumerate(responses.channels)}
    return table.assign(channel=[index[name] for name in table["dimension"]])


def scatter(
    values: pd.Series, coordinates: np.ndarray, shape: Sequence[int], empty: float = np.nan
) -> np.ndarray:
    """Put values (channels,) at their coordinates (channels, axes) in an array of `shape`."""
    grid = np.full(shape, empty, np.float32)
    grid[tuple(coordinates.T)] = values
    return grid
