"""Maps reopen in the space and format of the responses, with each result at its place."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.figures import slices
from integrated_reliability.figures.brain_maps import MEASURES, write_maps
from integrated_reliability.storage.responses import write_responses
from integrated_reliability.storage.tables import read_table, write_table
from tests.support.lab_files import load, recordings, save, save_volume

VALUES, IMAGES = recordings(channels=24)
# Its axes run downwards, to the left and to the front.
TURNED = np.array([[0, -2.0, 0, 40], [0, 0, 2, -60], [-2.5, 0, 0, 10], [0, 0, 0, 1]])
TIMED = {"axes": ["trials", "time"], "times": [-1000 / 3, 1000 / 3]}


def series(bins):
    """(maps, 24 places), in which the place 13 has a large mean in the last bin."""
    cube = np.stack([VALUES, VALUES[::-1]][:bins], axis=1)
    cube[:, -1, 13] += 5
    return cube.reshape(-1, 24)


def mapped(path, bins, **keys):
    """Read the responses, and map a table in which every measure is its column's mean."""
    responses = load(
        save(VALUES, IMAGES) | {"responses": path} | keys | (TIMED if bins > 1 else {})
    )
    write_responses("r.h5", responses)
    rows = [
        {
            **{"subject": "m1", "region": region, "population": "net", "layer": "fc", "time": time},
            "dimension": responses.channels[column % len(responses.channels)],
            **dict.fromkeys([*MEASURES, "brain_ceiling"], responses.values[:, column].mean()),
            **{"verdict": "mismatch", "synthetic": False},
        }
        for (region, time), columns in responses.region_columns().items()
        for column in columns
    ]
    write_table("channel.tsv", pd.DataFrame(rows).sample(frac=1, random_state=0))
    write_maps("channel.tsv", "r.h5", "maps", path)
    assert json.loads(Path("maps/maps.json").read_text()).get("times", [None]) == responses.bins
    return series(bins).reshape(90, bins, 24).mean(axis=0)


def mapped_volume(bins):
    image = nib.Nifti1Image(series(bins).T.reshape(2, 3, 4, -1), TURNED)
    image.set_sform(TURNED, "mni")
    nib.save(image, "b.nii.gz")
    mask = (np.arange(24) > 1).reshape(2, 3, 4).astype(np.uint8)
    return mapped("b.nii.gz", bins, mask=save_volume("mask.nii", mask, TURNED))


@pytest.mark.parametrize("bins", [1, 2])
def test_volumes(bins):
    means = mapped_volume(bins)
    means[:, :2] = np.nan
    found = nib.load("maps/fc_brain_asymptote_floor.nii.gz")
    assert_allclose(found.get_fdata(), means.T.reshape(2, 3, 4, bins).squeeze(), atol=1e-5)
    assert np.argwhere(found.get_fdata() > 2).tolist() == [[1, 0, 1, 1][: found.ndim]]
    assert_array_equal(found.affine, TURNED)
    assert found.header.get_value_label("sform_code") == "mni"


def test_slices_are_axial_and_left_is_left(monkeypatch):
    mapped_volume(2)
    drawn = []
    monkeypatch.setattr(slices, "_draw", lambda figure, *arguments: drawn.extend(arguments))
    outputs = {"pdf": "s.pdf", "png": "s.png", "table": "s.tsv"}
    slices.draw_slices("channel.tsv", "r.h5", outputs, with_defaults({}, schema("figures")))
    rows, _, axis, _ = drawn
    millimetres = nib.affines.apply_affine(TURNED, rows[["x", "y", "z"]].to_numpy())
    assert_allclose(
        rows[["right", "front", "up"]], (millimetres - millimetres.min(0)) / [2, 2, 2.5]
    )
    assert (axis, read_table("s.tsv")["time"].nunique()) == ("x", 1)


@pytest.mark.parametrize("bins", [1, 2])
@pytest.mark.parametrize("kind", ["d", "p"])
def test_cifti(kind, bins):
    models = nib.cifti2.BrainModelAxis
    places = models.from_surface(np.arange(3, 39, 2), 50, "CortexLeft")
    places += models.from_mask(np.ones((1, 2, 3)), "ThalamusLeft", TURNED)
    if kind == "p":
        parcels = [(f"parcel {at}", places[at : at + 1]) for at in range(24)]
        places = nib.cifti2.ParcelsAxis.from_brain_models(parcels)
    axes = nib.cifti2.SeriesAxis(0, 1, 90 * bins), places
    nib.save(nib.Cifti2Image(series(bins), axes), path := f"b.{kind}tseries.nii")
    means = mapped(path, bins)
    found = nib.load(f"maps/fc_r_xy.{kind}scalar.nii")
    assert found.header.get_axis(1) == nib.load(path).header.get_axis(1)
    assert_allclose(found.get_fdata(), means, atol=1e-5)


@pytest.mark.parametrize("bins", [1, 2])
def test_gifti(bins):
    def save_gifti(path, maps):
        meta = nib.gifti.GiftiMetaData(AnatomicalStructurePrimary="CortexRight")
        nib.save(nib.GiftiImage(meta=meta, darrays=list(map(nib.gifti.GiftiDataArray, maps))), path)
        return path

    mask = save_gifti("mask.gii", [np.float32(np.arange(24) % 3 > 0)])
    means = mapped(save_gifti("b.func.gii", series(bins)), bins, mask=mask)
    means[:, ::3] = np.nan
    found = nib.load("maps/fc_r_xy.func.gii")
    assert found.meta["AnatomicalStructurePrimary"] == "CortexRight"
    assert_allclose([array.data for array in found.darrays], means, atol=1e-5)
