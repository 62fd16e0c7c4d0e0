"""Draw stored tables into files."""

import html
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.scatter import NEEDED
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    by_layer,
    groups,
    with_like_controls,
)
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table


def _layers_to_draw(pooled: pd.DataFrame) -> pd.DataFrame:
    """List the layers whose dimensions are drawn: of those with unlike controls, the best."""
    layers = groups(by_layer(pooled), CASE + VIEW)
    return pd.concat(map(with_like_controls, layers))[[*CASE, *VIEW, "layer"]].drop_duplicates()


def read_dimensions(
    paths: Iterable[FilePath],
    pooled: pd.DataFrame | None = None,
    columns: Sequence[str] = (*NEEDED, "corrected"),
) -> pd.DataFrame:
    """Join parts of the reliability table, keeping only what figures draw. It can be gigabytes.

    With the `pooled` table, only the layers that are drawn are kept.
    """
    parts, layers = [], None if pooled is None else _layers_to_draw(pooled)
    for path in paths:
        part = read_table(path, columns)
        if layers is not None and len(part):
            part = part.merge(layers)
        text = part.select_dtypes(exclude=["number", "bool"]).columns
        # By way of categories, equal names become one object.
        parts.append(
            part.astype(dict.fromkeys(text, "category")).astype(dict.fromkeys(text, object))
        )
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def write_plot(plot: Plot, png: FilePath) -> None:
    """Write a plot's PNG, and beside it the PDF, the numbers and the caption."""
    stem = Path(png).with_suffix("")
    plot.save(stem)
    write_text(f"{stem}.caption.html", f"<p>{html.escape(plot.caption)}</p>\n")
    plt.close(plot.figure.figure)
    logging.info("Drew %s from %d rows", stem, len(plot.numbers))
