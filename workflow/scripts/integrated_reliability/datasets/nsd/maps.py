"""Channel results as NIfTI volumes in the subject's space, or as fsaverage surfaces."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nibabel
import numpy as np

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.channel_results import read_channel_results, scatter
from integrated_reliability.storage.responses import read_responses

FORMAT_VERSION = 1
MEASURES = (
    *("r_xx", "r_yy", "r_xy", "integrated_reliability"),
    *("brain_corrected", "corrected", "control"),
)
VERDICTS = {"undetermined": 1, "reliability_limited": 2, "mismatch": 3}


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
    if about["space"] == keys.SURFACE:
        for side, half in zip(keys.HEMISPHERES, values, strict=True):
            surface = nibabel.MGHImage(half[:, None, None], np.eye(4))
            nibabel.save(surface, folder / f"{side}.{name}.mgz")
    else:
        volume = nibabel.Nifti1Image(values, np.array(about["affine"]))
        volume.header.set_xyzt_units("mm")
        nibabel.save(volume, folder / f"{name}.nii.gz")
