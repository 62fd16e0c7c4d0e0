"""A subject's quality check as one HTML file that needs no network."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from integrated_reliability.datasets.nsd.quality import Quality, read_quality
from integrated_reliability.storage.atomic import write_text

_TEMPLATE = Path(__file__).with_suffix(".html")


def write_quality_page(check_path: str, output: str, settings: Mapping[str, Any]) -> None:
    """Fill the template with the counts, the verdict and a plot of the two ncsnr maps."""
    check = read_quality(check_path)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["count_of"] = "{:,}".format
    page = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        **check.summary,
        **settings,
        kept=int(check.valid.sum()),
        dropped=int((~check.valid).sum()),
        plot=_plot(check, settings["synthetic"]),
    )
    write_text(output, page)


def _plot(check: Quality, synthetic: bool) -> str | None:
    """Draw ours against NSD's, as a base64 PNG."""
    shown = check.valid & np.isfinite(check.ncsnr) & np.isfinite(check.shipped_ncsnr)
    if not shown.any():
        return None
    shipped, ours = check.shipped_ncsnr[shown], check.ncsnr[shown]
    figure = Figure(figsize=(4.2, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.scatter(shipped, ours, s=5, alpha=min(0.8, 30 / len(ours) ** 0.5), linewidths=0)
    axes.axline((0, 0), slope=1, color="0.4", linewidth=0.8)
    top = 1.05 * max(shipped.max(), ours.max(), 0.1)
    axes.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    axes.set(xlabel="Shipped ncsnr", ylabel="ncsnr of the trials as read")
    axes.set_title("Synthetic data" if synthetic else "", color="firebrick")
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return base64.b64encode(picture.getvalue()).decode()
