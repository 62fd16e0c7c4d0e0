"""The V4 recordings against values and solvers from outside this project."""

import zipfile

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import RidgeCV

from integrated_reliability import RidgeGCV, analyse
from tests.support.workflow import real_data


@pytest.fixture(scope="module")
def counts():
    """(repeats, images, units)."""
    return np.load(real_data("v4") / "responses_210325.npy").T


def local_contrast(side):
    """Each image's luminance and edge energy on a grid, as (images, 3 x side x side)."""
    with zipfile.ZipFile(real_data("v4") / "images_210325.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
        grey = np.array([Image.open(archive.open(name)).convert("L") for name in names]) / 255
    maps = np.stack([grey, *np.abs(np.gradient(grey, axis=(1, 2)))], axis=1)
    cells = maps.reshape(len(grey), 3, side, 112 // side, side, -1).mean(axis=(3, 5))
    return cells.reshape(len(grey), -1)


def test_the_median_unit_has_the_known_reliability(counts):
    features = [{"image": range(640), "contrast": local_contrast(4)}]
    table = analyse(features, counts.reshape(-1, 50), [*range(640)] * 10, bases=["channel"])
    assert table["r_yy"].notna().all()
    assert table["r_yy"].median() == pytest.approx(0.31, abs=0.02)


@pytest.mark.parametrize("side", [4, 14], ids=["tall", "wide"])
def test_ridge_predicts_as_well_as_leave_one_out(counts, side):
    x, y = local_contrast(side), np.nanmean(counts, axis=0)
    testing, training = np.split(np.random.default_rng(0).permutation(640), [128])
    alphas = np.logspace(-4, 5, 19)
    ours, theirs = (
        np.corrcoef(solver.fit(x[training], y[training]).predict(x[testing]).T, y[testing].T)
        .diagonal(50)
        .mean()
        for solver in (RidgeGCV(alphas), RidgeCV(alphas, alpha_per_target=True))
    )
    assert theirs > 0.1
    assert ours == pytest.approx(theirs, abs=0.01)
