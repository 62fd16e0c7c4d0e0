"""A time axis, and the reliability that comes with averaged responses."""

import tracemalloc
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from integrated_reliability.datasets.files import containers
from integrated_reliability.datasets.time_bins import time_bins
from integrated_reliability.errors import InputError
from integrated_reliability.storage.rdms import unpack_rdms
from integrated_reliability.storage.responses import read_responses, write_responses
from tests.support.lab_files import (
    dataset_of,
    inspected,
    load,
    recordings,
    save,
    save_matlab_73,
    save_volume,
)

FLAT, IMAGES = recordings(channels=10 * 6)
# (trials, time, channels), at -40, -20, ... 140 ms.
CUBE = FLAT.reshape(90, 10, 6)
TIMES = {"start": -40, "step": 20}


def timed(cube=CUBE, images=IMAGES, stem="m1", **columns):
    axes = ["trials", "time", "channels"]
    return save(cube, images, stem, **columns) | {"axes": axes, "times": TIMES}


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_axes_may_be_in_any_order(order):
    subject = timed(CUBE.transpose(order))
    subject["axes"] = [subject["axes"][at] for at in order]
    write_responses("r.h5", load(subject, window=[0, 100], bin_width=20))
    found = read_responses("r.h5")
    assert found.bins == [10, 30, 50, 70, 90]
    assert_array_equal(found.values[:, found.region_columns()["all", 30]], CUBE[:, 3])
    assert_array_equal(found.values, CUBE[:, 2:7].reshape(90, -1))


def test_images_and_repeats_in_a_matlab_file_with_listed_times():
    save(FLAT, IMAGES[:30])
    save_matlab_73("m.mat", eeg=CUBE.reshape(3, 30, 10, 6).transpose(1, 0, 3, 2))
    times = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256.5]
    keys = {"axes": ["images", "repeats", "channels", "time"], "times": times}
    found = load({"name": "m", "responses": "m.mat", "image_table": "m1.csv", **keys})
    assert (found.bins, found.images) == (times, IMAGES)
    assert_array_equal(found.values, FLAT)


@pytest.mark.parametrize("axes", [["trials", "time"], ["time", "trials"]])
def test_a_series_of_volumes_is_dealt_into_trials_and_times(axes, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 200)
    volumes = (CUBE if axes[0] == "trials" else CUBE.swapaxes(0, 1)).reshape(900, 1, 2, 3)
    files = {
        "responses": save_volume("b.nii", np.moveaxis(volumes, 0, -1)),
        "mask": save_volume("mask.nii", np.ones((1, 2, 3), np.uint8)),
    }
    assert_array_equal(load(timed() | files | {"axes": axes}).values, FLAT)
    found = load(timed() | files | {"axes": axes}, window=[0, 100], bin_width=20)
    assert_array_equal(found.values, CUBE[:, 2:7].reshape(90, -1))


@pytest.mark.parametrize(
    ("keys", "times", "starts"),
    [
        ({"window": [0, 80]}, [40], [2, 6]),
        ({"bin_width": 60}, [30, 90], [2, 5, 8]),
        ({"window": [-30, 70], "bin_width": 50}, [-5, 45], [1, 3, 6]),
    ],
)
def test_samples_are_averaged(keys, times, starts):
    found = load(timed(), **keys)
    assert found.bins == times
    for at in range(len(times)):
        expected = CUBE[:, starts[at] : starts[at + 1]].mean(axis=1)
        assert_allclose(found.one_bin(at).values, expected, atol=1e-6)


def test_rounding_moves_no_sample_across_an_edge():
    bins = time_bins({"start": -0.3, "step": 0.1}, 33, "x", bin_width=0.3)
    assert bins.bounds.tolist() == list(range(0, 34, 3))


def test_a_code_is_found_before_it_is_averaged():
    coded = CUBE.copy()
    coded[7, 3, 2] = -9999
    with pytest.raises(InputError, match=r"-9999 in the channel '2'"):
        load(timed(coded), bin_width=40)
    found = load(timed(coded), bin_width=40, missing_values=[-9999])
    assert np.argwhere(np.isnan(found.values)).tolist() == [[7, 6 + 2]]


def test_each_bin_is_zscored_as_it_would_be_alone():
    sessions = np.repeat([1, 2, 3], 30)
    drifting = CUBE * sessions[:, None, None] + np.arange(10)[:, None] * sessions[:, None, None]
    found = load(timed(drifting, session=sessions))
    alone = load(save(drifting[:, 4], IMAGES, session=sessions))
    assert_array_equal(found.one_bin(4).values, alone.values)
    assert_allclose(alone.values[:30].std(axis=0), 1, rtol=1e-5)


def test_a_silent_bin_is_no_missing_data_but_a_silent_channel_is():
    counts = np.random.default_rng(0).poisson(2, CUBE.shape).astype(float)
    counts[:30, 4, 0] = counts[:30, :, 1] = 0
    counts[3, 4, 0] = np.nan
    found = load(timed(counts, session=np.repeat([1, 2, 3], 30)), real_values=[0])
    cube = found.values.reshape(CUBE.shape)
    assert_array_equal(cube[:30, 4, 0], counts[:30, 4, 0])
    assert np.isnan(cube[:30, :, 1]).all()
    assert np.isnan(cube).sum() == 30 * 10 + 1


def test_a_brief_difference_between_sessions_is_not_lost_in_the_other_bins():
    flat, images = recordings(images=600, repeats=2, channels=200 * 4)
    cube, sessions = flat.reshape(-1, 200, 4), np.tile(np.repeat([0, 1], 300), 2)
    load(timed(cube, images, session=sessions))
    cube[:, 40:50] += 0.5 * sessions[:, None, None]
    with pytest.raises(InputError, match="too few images in common"):
        load(timed(cube, images, session=sessions))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": None}, "needs `times` in ms"),
        ({"times": [0, 1]}, "10 samples in time, but `times` lists 2"),
        ({"times": list(range(10, 0, -1))}, "must rise"),
        ({"axes": None, "times": None}, r"\[trials, channels, time\]"),
        ({"axes": ["trials", "channels"]}, "no time among its `axes`"),
        ({"axes": ["trials", "time", "time", "channels"]}, "must be trials and channels"),
        ({"window": [0, 200]}, "from -40 to 140 ms"),
        ({"window": [0.05, 0.12]}, "all times are in ms"),
        ({"window": [100, 0]}, "a later stop"),
        ({"window": [0, 100], "bin_width": 30}, "whole number"),
        ({"window": [0, 100], "bin_width": 10}, "a sample every 20 ms"),
    ],
)
def test_what_does_not_fit_is_refused(change, message):
    subject = {key: value for key, value in (timed() | change).items() if value}
    with pytest.raises(InputError, match=message):
        load(subject)


def test_the_check_counts_bins_and_wants_the_same_for_all_subjects():
    finer = recordings(channels=20 * 6, seed=1)[0].reshape(90, 20, 6)
    subjects = timed(), timed(finer, stem="m2") | {"times": {"start": -40, "step": 10}}
    assert "20 bins from -40 to 150 ms. Give" in inspected(*subjects).problems[0]
    found = inspected(*subjects, bin_width=40)
    assert found.problems == []
    assert "6 channels ('0', '1', '2' and 3 more); 5 bins from -20 to 140 ms" in found.findings[0]
    assert dataset_of(*subjects, bin_width=40).size("m2") == (90, 30, 5 * 6)


def test_memory_follows_the_data_at_a_thousand_bins():
    peaks = []
    for bins in (250, 1000):
        cube = recordings(channels=bins * 16)[0].reshape(90, bins, 16)
        subject = timed(cube, session=np.repeat([1, 2, 3], 30))
        load(subject)
        tracemalloc.start()
        load(subject)
        peaks.append(tracemalloc.get_traced_memory()[1] / cube.nbytes)
        tracemalloc.stop()
    assert peaks[1] <= peaks[0]


@pytest.mark.parametrize("form", ["condensed", "matlab"])
def test_matrices_over_time(form):
    by_repeat = CUBE.reshape(3, 30, 10, 6)
    cells = np.array([[pdist(repeat[:, at]) for at in range(10)] for repeat in by_repeat])
    save(cells, IMAGES[:30])
    keys = {"rdms": "m1.npy", "axes": ["repeats", "time", "pairs"]}
    if form == "matlab":
        save_matlab_73("m.mat", rdms=np.apply_along_axis(squareform, 2, cells).T)
        keys = {"rdms": "m.mat", "axes": ["images", "images", "time", "repeats"]}
    subject = {"name": "m", "image_table": "m1.csv", "times": TIMES, "bin_width": 40, **keys}
    found = load(subject)
    assert found.bins == dataset_of(subject).times("m") == [-20, 20, 60, 100, 140]
    matrix, expected = unpack_rdms(found, 2)[1], squareform(cells[1, 4:6].mean(axis=0))
    assert_allclose(matrix / matrix.max(), expected / expected.max(), rtol=1e-6)


def averaged(reliabilities, values=FLAT[:30, :3], images=IMAGES[:30]):
    rows = [f"{name};{value}" for name, value in zip("ABA", reliabilities, strict=True)]
    Path("units.csv").write_text("\n".join(["region;Split half", *rows]))
    return save(values, images) | {"channels": "units.csv"}


def test_a_given_reliability_is_stored_for_the_chosen_channels_only_if_asked():
    subject = averaged(["0,5", "0,9", "NA"])
    assert load(subject).reliability is None
    assert "`columns: {reliability: HEADER}`" in inspected(subject).problems[0]
    assert inspected(subject, columns={"reliability": "split_half"}).problems == []
    write_responses("r.h5", load(subject, columns={"reliability": "split_half"}, regions=["A"]))
    assert_array_equal(read_responses("r.h5").reliability, [0.5, np.nan])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (([50, 90, 10],), "Divide percentages"),
        (([0.5, "high", 0.1],), "'high' among the numbers of its channel 2"),
        (([0.5] * 3, FLAT[:, :3], IMAGES), "these have repeats"),
    ],
)
def test_a_reliability_that_cannot_be_right_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        load(averaged(*given), columns={"reliability": "Split half"})
