"""Read large tables for drawing, and write plots."""

import html
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from integrated_reliability.figures.frame import Plot
from integrated_reliability.figures.similarity import NEEDED
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table


def read_dimensions(
    paths: Iterable[FilePath], kept: pd.DataFrame | None = None, columns: Sequence[str] = NEEDED
) -> pd.DataFrame:
    """Join parts of the reliability table, which can be gigabytes: the rows that match `kept`."""
    parts = []
    for path in paths:
        part = read_table(path, [*columns, "time"])
        if kept is not None and len(part):
            part = part.merge(kept)
        text = part.select_dtypes(exclude=["number", "bool"]).columns
        # By way of categories, equal names become one object.
        parts.append(
            part.astype(dict.fromkeys(text, "category")).astype(dict.fromkeys(text, object))
        )
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def write_plot(plot: Plot, png: FilePath, *, optional: bool = False) -> None:
    """Write a plot's PNG, PDF, numbers and caption; an `optional` one only if it shows anything."""
    stem = Path(png).with_suffix("")
    if optional and not plot.figure.axes:
        # Snakemake needs them to exist. The findings page removes them.
        for ending in ("png", "pdf", "tsv", "caption.html"):
            write_text(f"{stem}.{ending}", "")
        logging.info("Left out %s. %s", stem, plot.caption)
    else:
        plot.save(stem)
        write_text(f"{stem}.caption.html", f"<p>{html.escape(plot.caption)}</p>\n")
        logging.info("Drew %s from %d rows", stem, len(plot.numbers))
    plt.close(plot.figure.figure)
