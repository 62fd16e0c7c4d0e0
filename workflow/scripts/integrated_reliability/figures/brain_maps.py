"""Channel results as NIfTI volumes in the subject's space, or as fsaverage surfaces."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nibabel
import numpy as np
import pandas as pd

from integrated_reliability.datasets.nsd import release
from integrated_reliability.figures.selection import bounded
from integrated_reliability.storage.responses import Responses, read_responses
from integrated_reliability.storage.tables import read_table

FORMAT_VERSION = 1
MEASURES = (
    *("r_xx", "r_yy", "r_xy", "integrated_reliability"),
    *("brain_corrected", "corrected", "control"),
    *bounded(["brain_asymptote", "asymptote"]),
    "r_xx_needed",
)
VERDICTS = {"undetermined": 1, "reliability_limited": 2, "mismatch": 3, "network_mismatch": 4}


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


def write_maps(table_path: str, responses_path: str, output: str) -> None:
    """Write a folder with a map for each layer and measure, and a key to them."""
    responses = read_responses(responses_path, with_values=False)
    table = read_channel_results(table_path, responses)
    about, synthetic = responses.metadata, bool(table["synthetic"].any())
    final = Path(output)
    partial = final.with_name(f".partial-{final.name}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    assert responses.coordinates is not None
    for layer, rows in table.groupby("layer", sort=False):
        places = responses.coordinates[rows["channel"]]
        maps = {name: scatter(rows[name], places, about["shape"]) for name in MEASURES}
        maps["verdict"] = scatter(rows["verdict"].map(VERDICTS), places, about["shape"], empty=0)
        for measure, values in maps.items():
            name = f"{'synthetic_' if synthetic else ''}{quote(layer, safe='@')}_{measure}"
            _save(partial, name, values, about)
    key = {"format_version": FORMAT_VERSION, "space": about["space"], "synthetic": synthetic}
    text = json.dumps({**key, "verdict": {"not analysed": 0, **VERDICTS}}, indent=2)
    (partial / "maps.json").write_text(text + "\n", encoding="utf-8")
    shutil.rmtree(final, ignore_errors=True)
    partial.rename(final)


def _save(folder: Path, name: str, values: np.ndarray, about: Mapping[str, Any]) -> None:
    if about["space"] == release.SURFACE:
        for side, half in zip(release.HEMISPHERES, values, strict=True):
            surface = nibabel.MGHImage(half[:, None, None], np.eye(4))
            nibabel.save(surface, folder / f"{side}.{name}.mgz")
    else:
        volume = nibabel.Nifti1Image(values, np.array(about["affine"]))
        volume.header.set_xyzt_units("mm")
        nibabel.save(volume, folder / f"{name}.nii.gz")
