"""A figure of axial slices through a subject's channel results."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import nibabel
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from integrated_reliability.figures.brain_maps import read_channel_results, scatter
from integrated_reliability.figures.style import figure_files
from integrated_reliability.storage.responses import read_responses
from integrated_reliability.storage.tables import write_table

# As many as fit side by side on a page.
_SLICES = 5
# From top to bottom: similarity, its ceiling, their ratio, and that without fitting error.
_OF_SEEDS = {
    "r_xy": "Raw score",
    "integrated_reliability": "Integrated reliability",
    "corrected": "Fully corrected",
    "asymptote": "Asymptote",
}
_OF_ONE_NETWORK = {
    "r_xy": "Raw score",
    "brain_ceiling": "Brain-only ceiling",
    "brain_corrected": "Brain-corrected",
    "brain_asymptote": "Asymptote",
}


def draw_slices(
    table_path: str, responses_path: str, outputs: Mapping[str, str], style: Mapping[str, Any]
) -> None:
    """Draw the layer and bin with the highest median similarity, and write the numbers shown."""
    responses = read_responses(responses_path, with_values=False)
    assert responses.coordinates is not None
    table = read_channel_results(table_path, responses)
    layer, at = table.groupby(["layer", "bin"], sort=False)["r_xy"].median().fillna(-1).idxmax()
    rows = table[(table["layer"] == layer) & (table["bin"] == at)]
    voxels = responses.coordinates[rows["channel"]]
    rows = rows.assign(**dict(zip("xyz", voxels.T, strict=True)))
    # A file's axes may run in any order and direction.
    directions = nibabel.io_orientation(np.array(responses.metadata["affine"])).astype(int)
    turned = (voxels * directions[:, 1])[:, directions[:, 0].argsort()]
    rows[["right", "front", "up"]] = turned - turned.min(axis=0)
    levels = np.unique(np.quantile(rows["up"], np.arange(0.5, _SLICES) / _SLICES, method="lower"))
    rows = rows[rows["up"].isin(levels)]
    time = responses.bins[at]
    shown = layer if time is None else f"{layer} at {time:g} ms"
    measures = _OF_SEEDS if rows["r_xx"].notna().any() else _OF_ONE_NETWORK
    drawn = {name: label for name, label in measures.items() if rows[name].notna().any()}
    drawn = {"r_xy": measures["r_xy"]} | drawn
    with figure_files(
        outputs["pdf"],
        outputs["png"],
        style=style,
        synthetic=bool(rows["synthetic"].any()),
        size=(max(1.25 * len(levels) + 1.2, 4.5), 0.8 + 1.3 * len(drawn)),
    ) as figure:
        _draw(figure, rows, drawn, "xyz"[directions[:, 0].argmax()], shown)
    names = ["subject", "population", "layer", "dimension", *"xyz", *measures, "synthetic"]
    write_table(outputs["table"], rows[names if time is None else [*names, "time"]])


def _draw(
    figure: Figure, rows: pd.DataFrame, measures: dict[str, str], axis: str, shown: str
) -> None:
    """Draw the slices, which lie across the file's `axis`. `shown` names the layer and bin."""
    shape = (rows[["right", "front"]].max() + 1).tolist()
    grid = figure.subplots(
        len(measures), rows["up"].nunique(), squeeze=False, sharex=True, sharey=True
    )
    colours = mpl.colormaps["viridis"].with_extremes(bad=(0, 0, 0, 0))
    undefined = mpl.colors.ListedColormap(["0.75"])
    # The raw score shares its ceiling's scale, so that the two rows can be compared by eye.
    ceiling = max(0.1, rows[list(measures)[:2][-1]].fillna(0).max())
    tops = (ceiling, ceiling, 1, 1)[: len(measures)]
    for line, top, (measure, label) in zip(grid, tops, measures.items(), strict=True):
        limits = {"vmin": 0, "vmax": top}
        for axes, (_, voxels) in zip(line, rows.groupby("up"), strict=True):
            places = voxels[["right", "front"]].to_numpy()
            for values, palette in ((voxels["z"], undefined), (voxels[measure], colours)):
                plane = scatter(values, places, shape).T
                image = axes.imshow(plane, palette, origin="lower", interpolation="none", **limits)
            title = f"{axis} = {voxels[axis].iloc[0]}"
            axes.set(xticks=[], yticks=[], title=title if measure == "r_xy" else "")
            axes.spines[:].set_visible(False)
        figure.colorbar(image, ax=line, label=label, extend="both", shrink=0.95, aspect=12)
    axes.set_xlim(rows["right"].min() - 1.5, rows["right"].max() + 1.5)
    axes.set_ylim(rows["front"].min() - 1.5, rows["front"].max() + 1.5)
    first = rows.iloc[0]
    figure.supxlabel(
        f"{first['subject']}, {first['population']}, {shown} (highest median raw score)\n"
        "Left is left, anterior is up, grey is undefined",
        fontsize="medium",
    )
