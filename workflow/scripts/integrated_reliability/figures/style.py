"""The look that all figures share, and the files that they are saved as."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure

from integrated_reliability.storage.atomic import FilePath, atomic_path


@contextmanager
def figure_files(
    pdf: FilePath,
    png: FilePath,
    *,
    style: Mapping[str, Any],
    synthetic: bool,
    size: tuple[float, float],
) -> Iterator[Figure]:
    """Yield an empty figure of `size` inches, then save it as PDF with editable text and as PNG."""
    with mpl.rc_context({"pdf.fonttype": 42, "text.parse_math": False}), sns.axes_style("ticks"):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        if synthetic:
            figure.suptitle("SYNTHETIC DATA", color="firebrick", weight="bold")
        with atomic_path(pdf) as partial_pdf, atomic_path(png) as partial_png:
            figure.savefig(partial_pdf, metadata={"CreationDate": None})
            figure.savefig(partial_png, dpi=style.get("dpi", 200))
