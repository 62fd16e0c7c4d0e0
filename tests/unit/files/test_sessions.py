"""Z-scoring by session, against planted reliability."""

import numpy as np
import pytest
import scipy.stats

from integrated_reliability.datasets import normalise
from integrated_reliability.errors import InputError
from tests.support.lab_files import load, pair_correlation, recordings, save


def test_zscore_equals_scipy_and_passes_over_nan(monkeypatch):
    monkeypatch.setattr(normalise, "_BLOCK_VALUES", 100)
    values = np.random.default_rng(0).normal(1e4, 3, size=(40, 7))
    values[3, 1] = np.nan
    expected = scipy.stats.zscore(values, nan_policy="omit")
    assert not normalise.zscore(values).any()
    np.testing.assert_allclose(values, expected, atol=1e-9)


@pytest.mark.parametrize("design", ["a repeat in each", "at random", "repeats within one"])
def test_sessions_with_different_offset_and_gain_leave_reliability_unchanged(design):
    values, images = recordings(images=400, repeats=2, channels=20, reliability=0.3)
    second = {
        "a repeat in each": np.arange(800) >= 400,
        "at random": np.random.default_rng(1).random(800) < 0.5,
        "repeats within one": np.arange(800) % 2 == 1,
    }[design]
    clean = load(save(values, images, session=second))
    drifted = np.where(second[:, None], 3 * values + np.arange(5, 25), values)
    subject = save(drifted, images, session=second)
    np.testing.assert_allclose(load(subject, zscore=True).values, clean.values, atol=1e-5)
    assert clean.metadata["zscore_reference"] == "all trials"
    assert pair_correlation(load(subject, zscore=True)) == pytest.approx(0.3, abs=0.02)
    if design != "a repeat in each":
        assert abs(pair_correlation(load(subject, zscore=False)) - 0.3) > 0.2


def test_sessions_with_different_kinds_of_images_are_matched_on_the_images_that_they_share():
    values, images = recordings(images=600, repeats=2, channels=20)
    kind = np.tile(np.repeat(["shared", "faces", "houses"], 200), 2)
    values += 2 * (kind == "faces")[:, None] - 2 * (kind == "houses")[:, None]
    second = (kind == "houses") | ((kind == "shared") & (np.arange(1200) >= 600))
    truth = pair_correlation(load(save(values, images)))
    drifted = np.where(second[:, None], 3 * values + 10, values)
    found = load(save(drifted, images, session=second))
    assert found.metadata["zscore_reference"] == "images shown in every session"
    assert pair_correlation(found) == pytest.approx(truth, abs=0.01)
    assert np.corrcoef(found.values[:, 0], values[:, 0])[0, 1] > 0.99
    normalise.zscore_sessions(drifted, second)
    assert np.corrcoef(drifted[:, 0], values[:, 0])[0, 1] < 0.85


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_channel_that_is_constant_in_one_session_is_masked_and_counted(level):
    values, images = recordings()
    sessions = np.repeat([1, 2, 3], 30)
    expected = load(save(values, images, session=sessions)).values
    values[30:60, 2], expected[30:60, 2] = level, np.nan
    found = load(save(values, images, session=sessions))
    np.testing.assert_array_equal(found.values, expected)
    assert found.metadata["channels_constant_in_a_session"] == 1


def test_one_session_is_stored_as_it_is():
    values, images = recordings()
    np.testing.assert_array_equal(load(save(values, images, session="day1")).values, values)


def test_a_few_trials_of_an_aborted_session_are_left_out_and_counted():
    values, images = recordings()
    found = load(save(values, images, session=[1] * 44 + [2] * 44 + [3] * 2))
    assert found.images == images[:88]
    assert found.metadata["trials_in_short_sessions"] == 2


def test_many_short_sessions_are_refused_unless_z_scoring_is_off():
    values, images = recordings()
    subject = save(values, images, session=np.arange(90) // 3)
    with pytest.raises(InputError, match=r"too few to z-score.*`zscore: false`"):
        load(subject)
    np.testing.assert_array_equal(load(subject, zscore=False).values, values)


def test_a_trial_without_a_session_is_refused():
    values, images = recordings()
    with pytest.raises(InputError, match="no session in 89 of its rows, first on line 3"):
        load(save(values, images, session=["day1"] + [""] * 89))


def test_sessions_with_a_few_images_of_their_own_are_z_scored_only_on_request():
    values, images = recordings(images=300, repeats=4)
    subject = save(values, images, session=np.arange(1200) % 300 // 10)
    with pytest.raises(InputError, match=r"holds 10% of their signal.*`zscore: false`"):
        load(subject)
    np.testing.assert_array_equal(load(subject, zscore=False).values, values)
    assert load(subject, zscore=True).metadata["sessions"] == 30
    scattered = np.random.default_rng(0).permutation(1200) // 40
    assert load(save(values, images, session=scattered)).metadata["sessions"] == 30
