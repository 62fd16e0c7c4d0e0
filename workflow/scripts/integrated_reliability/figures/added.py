"""What one model adds to another, and the images that the best one misses."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from PIL import Image, ImageOps

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import AROUND, Drawing, Panel, Plot, Target
from integrated_reliability.figures.names import case_name, shortened, when
from integrated_reliability.figures.selection import (
    VIEW,
    bounded,
    groups,
    joined,
    over_subjects,
    with_subject,
)
from integrated_reliability.figures.style import BLUE, FAINT
from integrated_reliability.images.sources import open_images
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.image_names import match_stimuli

_ADDED = ["subject", "region", *VIEW, "population", "beyond", *bounded(["added"])]
_MISSED = [
    *("subject", "region", "population", "layer", "direction", "rank", "image"),
    *(*bounded(["error"]), "may_be_drift", "n_reliable", "n_stimuli"),
]
_MOST_PAIRS = 30
# A thumbnail's side in pixels, and the room that it takes in inches.
_SIDE, _INCHES = 160, 0.9


def _draw_added(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    span = marks.limits(rows["added"], rows[bounded(["added"])], top=0.1)
    labels = rows["population"].map(shortened) + " to " + rows["beyond"].map(shortened)
    marks.listing_axes(axes, list(labels), span)
    marks.level(axes, 0, upright=False, color=FAINT)
    places, shown = np.arange(len(rows)), (rows["added_low"] > 0).to_numpy()
    for words, own, look in (
        ("Credibly above zero", shown, {"color": BLUE}),
        ("Not shown to add", ~shown, {"color": FAINT, "mfc": "white"}),
    ):
        if own.any():
            drawing.legend[words] = marks.estimates(
                axes, places[own], rows[own], "added", upright=False, **look
            )
    marks.label(axes, "Share of reliable variance added")


def _leading_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Put first what is added to the best model, then to the baselines, with the largest on top."""
    order = ["beyond_is_best", "beyond_is_baseline", "beyond", "added"]
    return rows.dropna(subset="added").sort_values(order, ascending=[False, False, True, False])


def plot_added(added: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot the share of reliable variance that each model adds to another."""
    drawing = Drawing(figure, options)
    columns = [*_ADDED, "n_models_beyond", "beyond_is_best", "beyond_is_baseline"]
    table = drawing.at_one_time(drawing.read(added, "added", columns), "added")
    table = joined(map(over_subjects, groups(table, ["beyond"])), table)
    keys = with_subject(table, ["region"])
    panels = [*map(_leading_pairs, groups(drawing.leading(table, keys, "added"), keys + VIEW))]
    count = max(map(len, panels), default=0)
    if count > _MOST_PAIRS:
        drawing.notes.append(f"Showing {_MOST_PAIRS} of {count} pairs.")
    numbers = joined((rows.head(_MOST_PAIRS) for rows in panels), table.head(0))
    single = (numbers["n_models_beyond"] == 1) & ~numbers["beyond_is_baseline"].astype(bool)
    words = [
        "The share of the brain's reliable variance that the first model explains beyond the "
        "second, with its 95% interval. It is corrected for the variation between seeds, and is "
        "about fits to this many images.",
        when(single, "To a single network, another seed of that network would add something too."),
    ]
    names = (len(shortened(a) + shortened(b)) for a, b in numbers[_ADDED[4:6]].to_numpy())
    size = (2.4 + 0.06 * max(names, default=0), AROUND + 0.19 * min(count, _MOST_PAIRS))
    empty = "Nothing can be added: that takes two models, and the brain's noise."
    return drawing.grid(numbers, keys, _draw_added, words, empty, size)


def _thumbnails(names: Sequence[str], files: Sequence[tuple[str, FilePath]]) -> dict[str, Any]:
    """Read each name's image, or the first of its folder, on a white square."""
    with ExitStack() as stack:
        sources = [(prefix, stack.enter_context(open_images(path))) for prefix, path in files]
        known = [(prefix + name, own, name) for prefix, own in sources for name in own.names]
        rows = match_stimuli(names, [full for full, *_ in known], "the stimuli").rows
        pictures: list[Image.Image] = [
            source.picture(name, (128, 128, 128)) for _, source, name in (known[r[0]] for r in rows)
        ]
    squares = (ImageOps.pad(one.convert("RGB"), (_SIDE, _SIDE), color="white") for one in pictures)
    return dict(zip(names, squares, strict=True))


def _draw_missed(rows: pd.DataFrame, pictures: Mapping[str, Any], count: int, axes: Axes) -> None:
    for place, name in enumerate(rows["image"]):
        axes.imshow(pictures[name], extent=(place - 0.46, place + 0.46, 0, 0.92))
    labels = [
        f"{name if len(name) <= 14 else '…' + name[-13:]}\n{error:+.1f}{when(doubted, ' †')}"
        for name, error, doubted in rows[["image", "error", "may_be_drift"]].to_numpy()
    ]
    axes.set_xticks(range(len(rows)), labels, size="small", parse_math=False)
    axes.set(xlim=(-0.5, count - 0.5), ylim=(0, 0.92), yticks=[], anchor="W")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def plot_missed(
    missed: pd.DataFrame,
    figure: Target = None,
    *,
    stimuli: FilePath | Sequence[tuple[str, FilePath]],
    **options: Any,
) -> Plot:
    """Show the images whose responses the best model misses most.

    `stimuli` is their folder, zip or array file. Or it lists several, each after the prefix of its
    images' names.
    """
    drawing = Drawing(figure, options)
    files = [("", stimuli)] if isinstance(stimuli, str | PathLike) else stimuli
    table = drawing.read(missed, "missed", _MISSED)
    parts = groups(table, ["subject", "region", "direction"]) if files else []
    parts = drawing.first(parts, "lines of images")
    numbers, count = joined(parts, table.head(0)), max(map(len, parts), default=0)
    pictures, lines = _thumbnails(list(numbers["image"].unique()), files) if parts else {}, []
    for rows in parts:
        first = rows.iloc[0]
        title = (
            f"{first['direction']} by {case_name(first, ['population', 'region', 'subject'])}: "
            f"{first['n_reliable']:,} of {first['n_stimuli']:,} images"
        )
        lines.append([Panel([title], partial(_draw_missed, rows, pictures, count))])
    drawing.notes += [when(numbers["may_be_drift"], "† The order of the trials could explain it.")]
    words = [
        "The images with the largest errors that hold across repeats, for the best model's "
        "best layer. The number is the region's mean response less its prediction, in "
        "standard deviations of that response over images. Under-predicted images drive the brain "
        "more than the model expects.",
    ]
    size = (_INCHES * count, [_INCHES + 0.6] * len(lines))
    empty = "There is no sheet: it takes the image files, and errors that hold across repeats."
    return drawing.compose(numbers, lines, size, words, empty)
