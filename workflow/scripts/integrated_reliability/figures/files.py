"""Draw stored tables into files."""

import html
import logging
from collections.abc import Iterable
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.scatter import NEEDED
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table


def read_dimensions(paths: Iterable[FilePath]) -> pd.DataFrame:
    """Join parts of the reliability table, keeping only what figures draw. It can be gigabytes."""
    parts = []
    for path in paths:
        part = read_table(path)[[*NEEDED, "corrected"]]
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
