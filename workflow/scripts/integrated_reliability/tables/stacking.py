"""Join the small blocks of many regions or bins, so that each table is computed in one pass."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import Pools


def joined(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Stack tables, which may be none, with these columns."""
    parts = [table[columns] for table in tables]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def stacked(blocks: Iterable[Mapping[str, Any]], columns: list[str]) -> pd.DataFrame:
    """Stack blocks of rows, each given as columns. A single value stands for a whole column."""
    parts: dict[str, list[Any]] = {name: [] for name in columns}
    for block in blocks:
        count = max(len(own) for own in block.values() if isinstance(own, np.ndarray | list))
        for name, cells in parts.items():
            own = block[name]
            cells.append(own if isinstance(own, np.ndarray | list) else [own] * count)
    if not parts[columns[0]]:
        return pd.DataFrame(columns=columns)
    return pd.DataFrame({name: np.concatenate(cells) for name, cells in parts.items()})


def labelled(tables: Sequence[pd.DataFrame], pools: Sequence[Pools]) -> pd.DataFrame:
    """Stack a table for each of the `pools`, with their keys and all else that describes them."""
    notes = ("window", "synthetic", "features", "images")
    labels = pd.DataFrame(
        one.labels | {name: getattr(one, name) for name in notes} for one in pools
    )
    each = labels.take(np.repeat(labels.index, list(map(len, tables)))).reset_index(drop=True)
    return pd.concat([pd.concat(tables, ignore_index=True), each], axis=1)
