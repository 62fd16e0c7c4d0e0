"""Codes for missing data and copied trials are refused, and data that resemble them are not."""

import h5py
import numpy as np
import pytest

from integrated_reliability.errors import InputError
from tests.support.lab_files import load, recordings, save

VALUES, IMAGES = recordings(images=100, channels=20)
COUNTS = np.random.default_rng(0).poisson(np.exp(VALUES / 2) * 3).astype(float)


@pytest.mark.parametrize("clean", [VALUES, COUNTS], ids=["graded", "counts"])
@pytest.mark.parametrize("code", [-9999, 999, -999.9, -32768, 65535, -12345])
@pytest.mark.parametrize("cells", [np.s_[7], np.s_[5:9, 3]], ids=["trial", "cells"])
def test_a_code_is_refused_until_it_is_declared(clean, code, cells):
    coded, masked = clean.copy(), clean.copy()
    coded[cells], masked[cells] = code, np.nan
    expected, subject = load(save(masked, IMAGES)), save(coded, IMAGES)
    with pytest.raises(InputError, match=rf"`missing_values: \[{code}\]`"):
        load(subject)
    np.testing.assert_array_equal(load(subject, missing_values=[code]).values, expected.values)
    assert np.float32(code) in load(subject, real_values=[code]).values


@pytest.mark.parametrize(
    ("clean", "cells", "code"),
    [
        (VALUES + 20, np.s_[::25], 0),
        (VALUES, np.s_[::25], 0),
        (COUNTS, np.s_[::25], 0),
        (VALUES + 20, np.s_[3, 4], 0),
        (VALUES, np.s_[200:, 4], 0),
        (COUNTS, np.s_[3, 4], -1),
    ],
)
def test_padding_is_refused_until_it_is_declared(clean, cells, code):
    padded, masked = clean.copy(), clean.copy()
    padded[cells], masked[cells] = code, np.nan
    expected, subject = load(save(masked, IMAGES)), save(padded, IMAGES)
    with pytest.raises(InputError, match=rf"`missing_values: \[{code}\]`"):
        load(subject)
    np.testing.assert_array_equal(load(subject, missing_values=[code]).values, expected.values)


def test_a_padded_repeats_axis_is_found_among_sparse_counts():
    cube = np.random.default_rng(0).poisson(0.1, (3, 200, 20))
    cube[2, 60:] = 0
    save(cube, range(200))
    keys = {"image_table": "m1.csv", "axes": ["repeats", "images", "channels"]}
    with pytest.raises(InputError, match="the value 0 in every channel"):
        load({"name": "m1", "responses": "m1.npy", **keys})


@pytest.mark.parametrize("mark", ["missing_value", "valid_range", "fillvalue"])
def test_what_hdf5_declares_missing_is_masked(mark):
    masked = VALUES.copy()
    masked[3, 4] = np.nan
    with h5py.File("r.nc", "w") as file:
        options = {mark: -7.7} if mark == "fillvalue" else {}
        file.create_dataset("r", data=np.nan_to_num(masked, nan=-7.7), **options)
        if not options:
            file["r"].attrs[mark] = [-7, 7] if mark == "valid_range" else -7.7
    found = load(save(VALUES, IMAGES) | {"responses": "r.nc"})
    np.testing.assert_array_equal(found.values, masked)


def test_a_large_offset_does_not_cost_the_signal():
    found = load(save(VALUES.astype(float) + 1e8, IMAGES))
    np.testing.assert_allclose(found.values, VALUES - VALUES.mean(axis=0), atol=1e-5)


COPIES = {
    "exact": lambda values: values,
    "rounded": lambda values: values.round(1),
    "rescaled": lambda values: 3 * values + 5,
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("rows", [np.s_[7:8], np.s_[:40], np.s_[:]], ids=["trial", "run", "all"])
def test_copied_trials_are_refused(copy, rows):
    pasted = np.r_[VALUES, COPIES[copy](VALUES[rows])]
    with pytest.raises(InputError, match="is a copy of trial"):
        load(save(pasted, IMAGES + IMAGES[rows]))


def test_one_copied_trial_of_counts_is_refused():
    counts = np.c_[COUNTS, COUNTS[::-1]]
    with pytest.raises(InputError, match=r"trial 301 .* is a copy of trial 8"):
        load(save(np.r_[counts, counts[7:8]], IMAGES + IMAGES[7:8]))


@pytest.mark.parametrize("clean", [VALUES, COUNTS // 6], ids=["graded", "sparse"])
def test_a_copied_run_with_a_gain_for_each_channel_is_refused(clean):
    pasted = np.r_[clean, clean[:60] * np.arange(1, 21)]
    with pytest.raises(InputError, match="is a copy of trial"):
        load(save(pasted, IMAGES + IMAGES[:60]))


@pytest.mark.parametrize("copy", COPIES)
def test_an_average_tiled_as_repeats_is_refused(copy):
    with pytest.raises(InputError, match="all repeats of an image are identical"):
        load(save(np.r_[VALUES[:100], COPIES[copy](VALUES[:100])], IMAGES[:200]))


@pytest.mark.parametrize("channels", [1, 3, 20, 200])
@pytest.mark.parametrize(
    "kind", ["sparse", "rates", "states", "binary", "cauchy", "lognormal", "rectified", "reliable"]
)
def test_unusual_recordings_are_stored_as_they_are(kind, channels):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        signal = np.tile(rng.normal(size=(150, channels)), (4, 1))
        noise = rng.normal(size=signal.shape)
        values = {
            "sparse": rng.poisson(0.05 * np.exp(signal)),
            "rates": 10 * rng.poisson(0.3 * np.exp(signal)),
            "states": rng.poisson(np.exp(signal) * rng.exponential(size=(600, 1)) ** 2),
            "binary": signal + noise / 2 > 1,
            "cauchy": signal + rng.standard_cauchy(signal.shape),
            "lognormal": np.exp(2 * signal + noise),
            "rectified": np.maximum(signal + noise, 0),
            "reliable": signal + 0.1 * noise,
        }[kind].astype(np.float32)
        np.testing.assert_array_equal(load(save(values, [*range(150)] * 4)).values, values)
