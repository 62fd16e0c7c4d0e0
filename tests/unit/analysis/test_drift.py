import numpy as np
import pandas as pd
import pytest

from integrated_reliability.alignment.brain_components import (
    decompose_regions,
    read_components,
    write_components,
)
from integrated_reliability.alignment.neighbours import Neighbours
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.control.scores import NOTHING_FITTED
from integrated_reliability.notebook import analyse_all
from integrated_reliability.pipeline.analysis_settings import VerdictSettings
from integrated_reliability.reliability.standardise import Stimuli
from integrated_reliability.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.verdicts import reliability_rows
from tests.support.drifting import R_YY, recording


def analysed(design, bases=("channel",), **options):
    return analyse_all(*recording(7, **design), synthetic=True, bases=list(bases), **options)


def subject_of(design, **metadata):
    _, values, images = recording(7, **design)
    channels = np.arange(values.shape[1])
    responses = Responses(
        values.astype("f4"), images, list(map(str, channels)), {"all": channels}, metadata=metadata
    )
    return Subject.prepare("s", responses, responses, 5, 0)


@pytest.mark.parametrize(
    "design",
    [{}, {"order": "named", "repeats": 6}, {"patterns": 1}, {"order": "blocks", "memory": None}],
    ids=["shuffled", "named", "common", "block offsets"],
)
def test_drift_is_removed_and_a_right_model_passes(design):
    results = analysed(design, ["channel", "brain_pc"])
    pool = results.pooled.query("basis == 'channel'").iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.04)
    assert pool.drift == pytest.approx(0.4, abs=0.1)
    assert pool.verdict == "reliability_limited"
    assert "mismatch" not in {*results.reliability.verdict, *results.pooled.verdict}


def test_a_wrong_model_keeps_its_true_score():
    pool = analysed({"similarity": 0.6}).pooled.iloc[0]
    assert pool.asymptote == pytest.approx(0.6, abs=0.06)
    assert pool.verdict == "mismatch"


def test_images_shown_once_borrow_the_drift_with_the_noise():
    tested = [f"image{number:04}" for number in range(1000, 1400)]
    design = {"images": 1400, "once": 1000, "repeats": 6}
    pool = analysed(design, test_images=tested).pooled.iloc[0]
    assert pool.drift > 0.3
    assert pool.asymptote == pytest.approx(1, abs=0.08)


def test_decoded_drift_is_removed():
    steady, drifting = (
        analysed(design, ["model_pc"]).pooled.iloc[0] for design in ({"share": 0}, {})
    )
    assert drifting.drift > 0.2
    assert drifting.brain_corrected == pytest.approx(steady.brain_corrected, abs=0.1)


@pytest.mark.parametrize("design", [{"share": 0}, {"order": "scattered"}])
def test_without_shared_noise_the_order_of_images_changes_nothing(design):
    features, values, images = recording(7, **design)
    repeat = pd.Series(images).groupby(images).cumcount().to_numpy()
    order = np.lexsort([np.random.default_rng(0).random(len(images)), repeat])
    given, scattered = (
        analyse_all(features, values[rows], np.array(images)[rows], bases=["channel"]).reliability
        for rows in (slice(None), order)
    )
    assert (given.drift == 0).all()
    pd.testing.assert_frame_equal(given, scattered, check_exact=True)


def test_offsets_that_may_be_categories_withhold_the_mismatch():
    pool = analysed({"memory": None}).pooled.iloc[0]
    assert (pool.drift, pool.verdict) == (0, "undetermined")
    assert "drift" in pool.reason
    assert pool.asymptote < 0.85 < 1 < pool.asymptote_high
    assert pool.r_yy_low < R_YY


@pytest.mark.parametrize("order", ["named", "cycles"])
@pytest.mark.parametrize(("similarity", "verdict"), [(1, "reliability_limited"), (0.4, "mismatch")])
def test_sorted_similar_images_are_not_taken_for_drift(order, similarity, verdict):
    design = {"order": order, "share": 0, "alike": 0.4, "similarity": similarity}
    pool = analysed(design).pooled.iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.03)
    assert (pool.drift, pool.verdict) == (0, verdict)


def test_likeness_that_was_removed_with_drift_does_not_pass_a_wrong_model():
    pool = analysed({"order": "named", "alike": 0.3, "similarity": 0.8}).pooled.iloc[0]
    assert pool.verdict != "reliability_limited"
    assert pool.asymptote_low < 0.8 < pool.asymptote_high


def test_a_basis_that_does_not_correct_has_its_mismatch_withheld():
    signal, slow, *noise = np.random.default_rng(0).normal(size=(6, 2000, 1))
    aligned = Aligned(signal + np.array(noise[:2]) / 4, signal + slow + np.array(noise[2:]))
    found = correlate_dimensions([aligned], Stimuli((2000,), tuple(map(str, range(2000)))), {})
    verdicts = []
    for design in ({"share": 0}, {}):
        own = found.doubting_drift(subject_of(design).trials.drift.geometry_share)
        labels = own.counts.assign(features="as aligned")
        rows = reliability_rows(own.estimates, labels, NOTHING_FITTED, VerdictSettings(0.9, 0.05))
        verdicts.append(rows.verdict[0])
    assert verdicts == ["mismatch", "undetermined"]


def test_an_array_by_image_and_repeat_has_no_order_to_drift_in():
    assert subject_of({}).trials.drift.neighbours
    assert not subject_of({}, trial_order=False).trials.drift.neighbours


@pytest.mark.parametrize("repeats", [2, 5, 30])
def test_neighbours_are_other_images_at_the_lags_of_the_repeats(repeats):
    rows = np.arange(50 * repeats).reshape(50, repeats).T
    pairs = Neighbours.find(rows, rows.size).pairs.tocoo()
    own, other = pairs.coords
    assert (own // repeats != other // repeats).all()
    assert pairs.sum() == pytest.approx(49 * repeats * (repeats - 1), rel=0.02)
    lag = np.average(abs(own - other), weights=pairs.data)
    assert lag == pytest.approx((repeats + 1) / 3, rel=0.03)


def test_missing_values_and_units_do_not_disturb_the_correction():
    features, values, images = recording(7)
    values = values * 1e12 + 1e13
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    values[::37], values[:, 0] = np.nan, 5
    pool = analyse_all(features, values, images, bases=["channel"]).pooled.iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.04)
    assert pool.asymptote == pytest.approx(1, abs=0.06)


def test_stored_components_keep_the_neighbours(tmp_path):
    subject = subject_of({})
    write_components(tmp_path / "components.h5", subject)
    stored, made = read_components(tmp_path / "components.h5"), decompose_regions(subject)
    np.testing.assert_array_equal(stored["all"].nearby[4], made["all"].nearby[4])
    np.testing.assert_array_equal(stored["all"].halves[1].drift, made["all"].halves[1].drift)
