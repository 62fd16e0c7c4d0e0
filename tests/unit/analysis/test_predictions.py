"""Held-out predictions, and designs that repeat only a test set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from integrated_reliability import InputError, analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.storage.predictions import read_predictions, write_predictions
from tests.support.workflow import ROOT

MADE = simulate_experiment(Experiment(100, 0, features=6, channels=5, seeds=2, r_yy=0.8), 0)


def analysed(responses):
    return analyse_all(MADE.features, responses, MADE.images, bases=["channel"], predictions=True)


def predicted(responses):
    return analysed(responses).predictions["subject", "population", "layer"]


def test_the_predictions_are_those_that_were_scored():
    results = analysed(MADE.responses[0])
    (found,) = results.predictions.values()
    trials = MADE.responses[0].reshape(3, 100, 5)[:, np.array(found.observed.images, int)]
    assert_allclose(found.observed.values, trials.mean(axis=0), atol=1e-5)
    for channel, r_xy in enumerate(results.reliability["r_xy"]):
        each = [
            np.corrcoef(seed[inside, channel], trial[inside, channel])[0, 1]
            for inside in found.observed.folds == np.arange(5)[:, None]
            for seed in found.values
            for trial in trials
        ]
        assert np.mean(each) == pytest.approx(r_xy, abs=1e-4)


@pytest.mark.parametrize("unit", [1, 1e-25])
def test_they_are_in_the_unit_of_the_responses(unit):
    plain, moved = predicted(MADE.responses[0]), predicted((3 * MADE.responses[0] + 10) * unit)
    assert_allclose(moved.values / unit, 3 * plain.values + 10, atol=1e-3)
    assert np.mean(np.square(plain.values - plain.observed.values)) < 0.5


def test_an_image_has_no_part_in_its_own_prediction():
    before, responses = predicted(MADE.responses[0]), MADE.responses[0].copy()
    responses[int(before.observed.images[0]) :: 100] += 1
    after = predicted(responses)
    assert_allclose(after.values[:, 0], before.values[:, 0], atol=1e-5)
    assert np.abs(after.values[:, -1] - before.values[:, -1]).max() > 1e-3


def test_stored_predictions_come_back_whole(tmp_path):
    found, path = predicted(MADE.responses[0]), tmp_path / "predictions.h5"
    write_predictions(path, found.observed, [("a/b", found.seeds, found.values)])
    stored = read_predictions(path, "a/b")
    assert_array_equal(stored.values, found.values)
    assert stored.seeds == found.seeds
    for name, value in vars(found.observed).items():
        assert_array_equal(getattr(stored.observed, name), value)
    with pytest.raises(InputError, match="Choose from 'a/b'"):
        read_predictions(path, "c")


def test_version_1_opens():
    stored = read_predictions(ROOT / "tests/stored/v1/predictions.h5", "late")
    assert_array_equal(stored.values, np.arange(12).reshape(2, 3, 2))
    assert (stored.seeds, stored.observed.images) == (["seed1", "seed2"], ["a", "b", "c"])


@pytest.mark.parametrize(("similarity", "verdict"), [(1, "reliability_limited"), (0.6, "mismatch")])
def test_a_design_that_repeats_only_its_test_set(similarity, verdict):
    design = Experiment(1500, 150, 20, 40, seeds=3, trials=10, similarity=similarity)
    made = simulate_experiment(design, 1)
    images = np.array(made.images)
    kept = (np.arange(len(images)) < 1650) | np.isin(images, made.test_images)
    results = analyse_all(
        made.features,
        made.responses[0][kept],
        images[kept],
        test_images="repeated",
        bases=["channel"],
    )
    (row,) = results.pooled.itertuples()
    assert (row.n_stimuli, round(row.repeats), row.verdict) == (150, 10, verdict)
    assert row.r_yy == pytest.approx(0.3, abs=0.04)
    assert row.asymptote_low < similarity <= row.asymptote_high
    assert row.corrected == pytest.approx(similarity * row.control, abs=0.08)


def test_every_bin_of_time_is_predicted_and_stored(tmp_path):
    cube = np.stack([MADE.responses[0], -2 * MADE.responses[0]], axis=2)
    timed = {"axes": ["trials", "channels", "time"], "times": [50, 150], "allow_copies": True}
    results = analyse_all(
        MADE.features, cube, MADE.images, bases=["channel"], predictions=True, **timed
    )
    (found,) = results.predictions.values()
    write_predictions(tmp_path / "p.h5", found.observed, [("layer", found.seeds, found.values)])
    stored, plain = read_predictions(tmp_path / "p.h5", "layer"), predicted(MADE.responses[0])
    assert_array_equal(stored.observed.times, [50, 150])
    assert_allclose(stored.values, np.stack([plain.values, -2 * plain.values], axis=2), atol=1e-4)
