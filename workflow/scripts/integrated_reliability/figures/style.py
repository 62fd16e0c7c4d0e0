"""The look that all figures share, and the files that they are saved as."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure, SubFigure

from integrated_reliability.common.inspection import refuse
from integrated_reliability.common.schemas import schema, schema_problems, with_defaults
from integrated_reliability.storage.atomic import FilePath, atomic_path

SYNTHETIC_LABEL = "SYNTHETIC DATA"

# Seaborn's palette for colour-blind readers. Importing seaborn would take a second.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"
BROWN, GREY, SKY, WINE, INK, FAINT = "#ca9161", "#949494", "#56b4e9", "#9b1b5a", "0.15", "0.55"
# Green is kept for the control.
MODEL_LOOKS = [
    {"color": colour, "marker": marker, "markersize": 3}
    for colour, marker in zip(
        (BLUE, RED, PURPLE, INK, WINE, SKY, BROWN, ORANGE), "osD^v<>p", strict=True
    )
]
VERDICT_COLOURS = {
    "mismatch": RED,
    "network_mismatch": WINE,
    "reliability_limited": BLUE,
    "undetermined": GREY,
}


@dataclass(frozen=True)
class Style:
    """The config's `figures` keys, which their schema describes."""

    font: str
    font_size: float
    dpi: int
    rows: int
    points: int
    colour_by: str


def resolve_style(given: Mapping[str, Any]) -> Style:
    """Check keys of a config's `figures`, and fill in the rest."""
    refuse(schema_problems(dict(given), "figures", "figures"))
    return Style(**with_defaults(dict(given), schema("figures")))


@contextmanager
def themed(style: Style) -> Iterator[None]:
    """Apply the look, whatever matplotlibrc says. Text is literal unless it asks to be math."""
    size = style.font_size
    own = {
        "font.family": [style.font, "DejaVu Sans"],
        **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], size),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], 0.9 * size),
        **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], 0.9 * size),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
        **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
        # Finding a title's place would measure every tick again, on every drawing.
        "axes.titley": 1,
        "lines.linewidth": 1.3,
        "lines.markersize": 4,
        "pdf.fonttype": 42,
        "text.parse_math": False,
    }
    with matplotlib.style.context(["default", own]):
        yield


def mark_synthetic(figure: Figure | SubFigure) -> None:
    """Say inside the figure that it shows no real recording."""
    figure.suptitle(SYNTHETIC_LABEL, color="firebrick", weight="bold")


def save_figure(figure: Figure, pdf: FilePath, png: FilePath, style: Style) -> None:
    """Save as PDF with editable text and as PNG. The same figure gives the same bytes."""
    with themed(style), atomic_path(pdf) as partial_pdf, atomic_path(png) as partial_png:
        # Laying out takes as long as drawing, and once is enough. Text's width depends on the dpi.
        engine, dpi = figure.get_layout_engine(), figure.dpi
        figure.set_dpi(style.dpi)
        if engine:
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(partial_png, dpi=style.dpi)
        figure.savefig(partial_pdf, dpi=style.dpi, metadata={"CreationDate": None})
        figure.set_layout_engine(engine)
        figure.set_dpi(dpi)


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
    look = resolve_style(style)
    with themed(look):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        if synthetic:
            mark_synthetic(figure)
    save_figure(figure, pdf, png, look)
