"""Channel results as maps, in the space and the format of the responses."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
    *("brain_asymptote_floor", "r_xx_needed"),
)
VERDICTS = {"undetermined": 1, "reliability_limited": 2, "mismatch": 3, "network_mismatch": 4}

# Saves values (*places, bins) in a folder under a name, to which it adds the ending.
Saver = Callable[[Path, str, np.ndarray], None]


def read_channel_results(path: str, responses: Responses) -> pd.DataFrame:
    """Read one row for each layer, channel and bin, adding their indices as `channel` and `bin`."""
    table = read_table(path)
    # A voxel in two regions has the same correlations in both. Its verdict is corrected within a
    # region, so the first configured region's is taken.
    order = {name: position for position, name in enumerate(responses.regions)}
    table = table.sort_values("region", key=lambda names: names.map(order), kind="stable")
    index = {name: position for position, name in enumerate(responses.channels)}
    table = table.assign(channel=[index[name] for name in table["dimension"]], bin=0)
    if responses.times is not None:
        # The nearest, since tables round their numbers.
        between = (responses.times[:-1] + responses.times[1:]) / 2
        table["bin"] = np.searchsorted(between, table["time"])
    return table.drop_duplicates(["layer", "channel", "bin"])


def scatter(
    values: pd.Series, coordinates: np.ndarray, shape: Sequence[int], empty: float = np.nan
) -> np.ndarray:
    """Put values (channels,) at their coordinates (channels, axes) in an array of `shape`."""
    grid = np.full(shape, empty, np.float32)
    grid[tuple(coordinates.T)] = values
    return grid


def _save_hemispheres(folder: Path, name: str, values: np.ndarray) -> None:
    for side, half in zip(release.HEMISPHERES, values, strict=True):
        nibabel.save(nibabel.MGHImage(half[:, None], np.eye(4)), folder / f"{side}.{name}.mgz")


def _save_volume(like: Any, folder: Path, name: str, values: np.ndarray) -> None:
    volume = type(like)(values if values.shape[-1] > 1 else values[..., 0], like.affine)
    # The codes say which space the affine leads to, such as the scanner's or MNI.
    volume.set_qform(*like.get_qform(coded=True))
    volume.set_sform(*like.get_sform(coded=True))
    volume.header.set_xyzt_units(like.header.get_xyzt_units()[0])
    nibabel.save(volume, folder / f"{name}.nii.gz")


def _save_cifti(places: Any, bins: list[str], folder: Path, name: str, values: np.ndarray) -> None:
    axes = nibabel.cifti2.ScalarAxis([name + time for time in bins]), places
    image = nibabel.Cifti2Image(values.T, axes)
    is_dense = isinstance(places, nibabel.cifti2.BrainModelAxis)
    image.nifti_header.set_intent("ConnDenseScalar" if is_dense else "ConnParcelScalr")
    nibabel.save(image, folder / f"{name}.{'d' if is_dense else 'p'}scalar.nii")


def _save_gifti(side: str, bins: list[str], folder: Path, name: str, values: np.ndarray) -> None:
    arrays = [
        nibabel.gifti.GiftiDataArray(column, meta={"Name": name + time})
        for time, column in zip(bins, values.T, strict=True)
    ]
    meta = nibabel.gifti.GiftiMetaData({"AnatomicalStructurePrimary": side} if side else {})
    nibabel.save(nibabel.GiftiImage(meta=meta, darrays=arrays), folder / f"{name}.func.gii")


def _saver(about: Mapping[str, Any], times: list[float | None], template: str | None) -> Saver:
    """Choose the format: that of the `template`, and otherwise one of NSD's two."""
    bins = ["" if time is None else f" at {time:g} ms" for time in times]
    if about["space"] == release.SURFACE:
        return _save_hemispheres
    if about["space"] == "GIfTI":
        return partial(_save_gifti, about["structure"], bins)
    if template is None:
        like: Any = nibabel.Nifti1Image(np.zeros((1, 1, 1)), np.array(about["affine"]))
        like.header.set_xyzt_units("mm")
    else:
        like = nibabel.load(template)
    if about["space"] == "CIFTI":
        return partial(_save_cifti, like.header.get_axis(1), bins)
    return partial(_save_volume, like)


def write_maps(
    table_path: str, responses_path: str, output: str, template: str | None = None
) -> None:
    """Write a folder with a map for each layer and measure, and a key to them.

    `template` is the lab's file of responses, whose header gives the space.
    """
    responses = read_responses(responses_path, with_values=False)
    table = read_channel_results(table_path, responses)
    about, synthetic = responses.metadata, bool(table["synthetic"].any())
    save, shape = _saver(about, responses.bins, template), (*about["shape"], len(responses.bins))
    final = Path(output)
    folder = final.with_name(f".partial-{final.name}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    assert responses.coordinates is not None
    for layer, rows in table.groupby("layer", sort=False):
        places = np.column_stack([responses.coordinates[rows["channel"]], rows["bin"]])
        name = f"{'synthetic_' if synthetic else ''}{quote(layer, safe='@')}"
        for measure in MEASURES:
            save(folder, f"{name}_{measure}", scatter(rows[measure], places, shape))
        save(folder, f"{name}_verdict", scatter(rows["verdict"].map(VERDICTS), places, shape, 0))
    key = {"format_version": FORMAT_VERSION, "space": about["space"], "synthetic": synthetic}
    key |= {} if responses.times is None else {"times": responses.bins}
    text = json.dumps({**key, "verdict": {"not analysed": 0, **VERDICTS}}, indent=2)
    (folder / "maps.json").write_text(text + "\n", encoding="utf-8")
    shutil.rmtree(final, ignore_errors=True)
    folder.rename(final)
