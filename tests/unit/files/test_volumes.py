"""NIfTI responses, with values that encode their voxel and trial."""

import tracemalloc
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from integrated_reliability.datasets.files import containers
from integrated_reliability.errors import InputError
from tests.support.lab_files import AFFINE, load, save, save_volume

SHAPE = (3, 4, 5)
ENCODED = np.fromfunction(lambda x, y, z, t: 1000 * x + 100 * y + 10 * z + t, (*SHAPE, 8))


def labelled(**labels):
    volume = np.zeros(SHAPE, np.float32)
    for voxel, label in labels.items():
        volume[tuple(map(int, voxel[1:]))] = label
    return volume


def subject(series=ENCODED, **keys):
    entry = save(np.zeros(1), list("abcd") * (series.shape[-1] // 4))
    return {**entry, "responses": save_volume("betas.nii.gz", series), **keys}


@pytest.mark.parametrize("series", [ENCODED, ENCODED[:, :, :, None]])
def test_voxels_keep_their_place_and_trials_their_order(series, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 180)
    mask = save_volume("mask.nii", labelled(v234=1, v012=1, v000=np.nan)[..., None])
    found = load(subject(series, mask=mask))
    assert found.channels == ["0_1_2", "2_3_4"]
    assert found.coordinates.tolist() == [[0, 1, 2], [2, 3, 4]]
    np.testing.assert_array_equal(found.values, np.arange(8)[:, None] + [120, 2340])
    assert (found.metadata["shape"], found.metadata["affine"]) == ([3, 4, 5], AFFINE.tolist())


def test_the_headers_scaling_is_applied():
    entry = subject(mask=save_volume("mask.nii", labelled(v012=1)))
    image = nib.Nifti1Image(ENCODED.astype(np.int16), AFFINE)
    image.header.set_slope_inter(-0.5, 7)
    nib.save(image, entry["responses"])
    np.testing.assert_array_equal(load(entry).values[:, 0], 7 - 0.5 * np.arange(120, 128))


def test_an_atlas_gives_regions_by_number_or_by_name():
    entry = subject(atlas=save_volume("atlas.nii", labelled(v001=1, v100=2, v200=7, v010=-1)))
    assert list(load(entry).regions) == ["1", "2", "7"]
    Path("labels.tsv").write_text("index\tname\n0\tUnknown\n1\tV1\n2\thV4\n7\tV1\n")
    entry["atlas_labels"] = "labels.tsv"
    found = load(entry, regions=["V1"])
    assert found.channels == ["0_0_1", "2_0_0"]
    assert found.values[0].tolist() == [10, 2000]
    assert found.coordinates.tolist() == [[0, 0, 1], [2, 0, 0]]
    masked = load(entry | {"mask": save_volume("mask.nii", labelled(v100=1, v222=1))})
    assert (masked.channels, list(masked.regions)) == (["1_0_0"], ["hV4"])
    with pytest.raises(InputError, match=r"Did you mean 'hV4'\? The choices are 'V1', 'hV4'"):
        load(entry, regions=["V4"])


@pytest.mark.parametrize(
    ("key", "volume", "affine", "message"),
    [
        ("mask", np.ones((5, 4, 3)), AFFINE, r"has the shape \[5, 4, 3\]"),
        (
            "mask",
            np.ones(SHAPE),
            AFFINE * [-1, 1, 1, 1],
            "has the affine",
        ),
        (
            "atlas",
            np.ones(SHAPE),
            AFFINE + np.eye(4, k=3),
            "has the affine",
        ),
        ("mask", labelled(v000=0.2, v111=0.9), AFFINE, "Threshold it"),
        ("atlas", labelled(v000=1.5), AFFINE, "holds fractions"),
        ("mask", labelled(), AFFINE, "No voxel"),
    ],
)
def test_a_volume_that_does_not_fit_is_refused(key, volume, affine, message):
    with pytest.raises(InputError, match=message):
        load(subject(**{key: save_volume("other.nii", volume, affine)}))


def test_volumes_must_match_the_trial_table():
    entry = subject(mask=save_volume("mask.nii", labelled(v012=1)))
    save_volume(entry["responses"], ENCODED[..., :7])
    with pytest.raises(InputError, match=r"has 7 trials, but m1.csv lists 8"):
        load(entry)
    save_volume(entry["responses"], ENCODED[..., 0])
    with pytest.raises(InputError, match="4-D"):
        load(entry)


def test_memory_follows_the_mask_and_not_the_volume(monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 20_000)
    series = np.broadcast_to(np.arange(400.0), (20, 20, 20, 400))
    mask = np.zeros((20, 20, 20))
    mask[3, 4] = 1
    entry = subject(series, mask=save_volume("mask.nii", mask))
    tracemalloc.start()
    found = load(entry, allow_copies=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.values[:, 0].tolist() == list(range(400))
    assert peak < series.nbytes / 10
