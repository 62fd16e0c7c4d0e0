import numpy as np
import pandas as pd
import pytest

from integrated_reliability.analysis.brain_components import (
    decompose_regions,
    read_components,
    write_components,
)
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import VerdictSettings
from integrated_reliability.errors import InputError
from integrated_reliability.notebook import analyse_all
from integrated_reliability.stats.design.neighbours import Neighbours
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED
from integrated_reliability.stats.reliability.standardise import Stimuli
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.verdicts import reliability_rows
from tests.support.drifting import R_YY, recording


def analysed(design, bases=("channel",), **options):
    return analyse_all(*recording(7, **design), synthetic=True, bases=list(bases), **options)


def subject_of(design, remove_drift=False, **metadata):
    _, values, images = recording(7, **design)
    channels = np.arange(values.shape[1])
    responses = Responses(
        values.astype("f4"), images, list(map(str, channels)), {"all": channels}, metadata=metadata
    )
    return Subject.prepare("s", responses, responses, 5, 0, remove_drift=remove_drift)


DRIFTING = {
    "shuffled": {},
    "named": {"order": "named", "repeats": 6},
    "common": {"patterns": 1},
    "block offsets": {"order": "blocks", "memory": None},
}


@pytest.mark.parametrize("design", DRIFTING.values(), ids=DRIFTING)
def test_by_default_drift_is_spanned_and_a_right_model_is_no_mismatch(design):
    results = analysed(design, ["channel", "brain_pc"])
    pool = results.pooled.query("basis == 'channel'").iloc[0]
    assert pool.drift == 0
    assert pool.r_yy_low < R_YY < 0.4 < pool.r_yy
    assert pool.asymptote < 0.9 < pool.asymptote_high == 1
    assert "`drift: remove`" in pool.reason
    assert results.learning["brain_asymptote_high"][0] == pytest.approx(pool.brain_asymptote_high)
    assert results.gap["mismatch_low"][0] < 0.02 < results.gap["mismatch"][0]
    assert "mismatch" not in {*results.reliability.verdict, *results.pooled.verdict}


@pytest.mark.parametrize("design", DRIFTING.values(), ids=DRIFTING)
def test_drift_is_removed_and_a_right_model_passes(design):
    results = analysed(design, ["channel", "brain_pc"], drift="remove")
    pool = results.pooled.query("basis == 'channel'").iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.04)
    assert pool.drift == pytest.approx(0.4, abs=0.1)
    assert pool.verdict == "reliability_limited"
    assert "mismatch" not in {*results.reliability.verdict, *results.pooled.verdict}


def test_differences_between_models_span_the_drift_too():
    seeds, responses, images = recording(7, share=0.6)
    poor = [seed | {"layer": seed["layer"][:, :1]} for seed in seeds]
    spanned, removed = (
        analyse_all({"a": seeds, "b": poor}, responses, images, bases=["channel"], drift=drift)
        for drift in (None, "remove")
    )
    for table in ("ranking", "comparison"):
        true = getattr(removed, table)["brain_corrected_difference"][0]
        row = getattr(spanned, table).iloc[0]
        assert row["brain_corrected_difference_low"] < true < row["brain_corrected_difference_high"]


@pytest.mark.filterwarnings("error")
def test_a_ranking_keeps_its_bounds_if_all_of_r_yy_may_be_drift():
    seeds, _, images = recording(7, images=100)
    drift = np.random.default_rng(0).normal(size=(len(images), 4)).cumsum(axis=0)
    row = analyse_all(seeds, drift, images, bases=["channel"]).ranking.iloc[0]
    assert row[["asymptote_low", "asymptote_high"]].tolist() == [0, 1]


def test_drift_that_is_removed_is_no_error_of_the_model():
    design = {"share": 0.6, "memory": 0.99}
    assert analysed(design).missed["may_be_drift"].tolist() == [True] * 16
    assert analysed(design, drift="remove").missed.empty


def test_a_wrong_model_keeps_its_true_score():
    pool = analysed({"similarity": 0.6}, drift="remove").pooled.iloc[0]
    assert pool.asymptote == pytest.approx(0.6, abs=0.06)
    assert pool.verdict == "mismatch"


def test_images_shown_once_borrow_the_drift_with_the_noise():
    tested = [f"image{number:04}" for number in range(1000, 1400)]
    design = {"images": 1400, "once": 1000, "repeats": 6}
    pool = analysed(design, test_images=tested, drift="remove").pooled.iloc[0]
    assert pool.drift > 0.3
    assert pool.asymptote == pytest.approx(1, abs=0.08)


def test_decoded_drift_is_removed():
    steady, drifting = (
        analysed(design, ["model_pc"], drift="remove").pooled.iloc[0]
        for design in ({"share": 0}, {})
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
    assert pool.asymptote < 0.85 < pool.asymptote_high == 1
    assert pool.r_yy_low < R_YY


@pytest.mark.parametrize("order", ["named", "cycles"])
@pytest.mark.parametrize(("similarity", "verdict"), [(1, "reliability_limited"), (0.4, "mismatch")])
def test_sorted_similar_images_are_not_taken_for_drift(order, similarity, verdict):
    design = {"order": order, "share": 0, "alike": 0.4, "similarity": similarity}
    pool = analysed(design).pooled.iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.03)
    assert (pool.drift, pool.verdict) == (0, verdict)


def test_a_block_for_each_category_does_not_pass_a_model_that_lacks_them():
    rng, category = np.random.default_rng(1), np.arange(300) // 20
    own = rng.normal(size=(300, 10))
    signal = np.c_[rng.normal(size=(15, 6))[category], own] @ rng.normal(size=(16, 30)) / 4
    shown = rng.permuted(np.repeat(np.arange(300), 4).reshape(15, -1), axis=1).ravel()
    values, names = signal[shown] + rng.normal(size=(1200, 30)), rng.permutation(300)
    given, mixed = (
        analyse_all(
            [{"image": names, "layer": own}], values[rows], names[shown[rows]], bases=["channel"]
        ).pooled.iloc[0]
        for rows in (slice(None), rng.permutation(1200))
    )
    assert given.verdict != "reliability_limited"
    assert given.brain_asymptote == pytest.approx(mixed.brain_asymptote, abs=0.01)
    assert given.brain_asymptote_low < mixed.brain_asymptote < 0.9


@pytest.mark.parametrize("order", ["shuffled", "blocks"])
def test_lingering_responses_do_not_pass_a_wrong_model(order):
    pool = analysed({"order": order, "share": 0, "lingering": 0.6, "similarity": 0.8}).pooled
    assert pool.verdict[0] != "reliability_limited"
    assert pool.asymptote_low[0] < 0.8 < pool.asymptote_high[0] + 0.02


@pytest.mark.parametrize("lingering", [0.4, 0.8])
def test_one_sequence_in_every_repeat_makes_no_mismatch(lingering):
    design = {"order": "cycles", "share": 0, "lingering": lingering}
    pools = analysed(design, ["channel", "brain_pc"]).pooled.query("ranks == 'all'")
    assert "mismatch" not in set(pools.verdict)
    assert (pools.asymptote_high == 1).all()


def test_one_sequence_without_overlap_widens_nothing():
    assert subject_of({"order": "cycles", "share": 0}).trials.drift.neighbours is None


def overlapping(rng, signal, late, order):
    return signal[order] + 0.8 * np.roll(late[order], 1, axis=0) + rng.normal(size=(len(order), 60))


def test_a_trace_in_other_channels_is_spanned_and_the_reason_names_the_order():
    rng = np.random.default_rng(2)
    latent, order = rng.normal(size=(250, 8)), np.tile(rng.permutation(250), 3)
    signal, late = latent @ rng.normal(size=(2, 8, 60)) / 8**0.5
    features = [{"image": np.arange(250), "layer": latent}]
    pool = analyse_all(features, overlapping(rng, signal, late, order), order, bases=["channel"])
    row = pool.pooled.iloc[0]
    assert row.brain_asymptote < 0.85 < row.brain_asymptote_high == 1
    assert row.verdict == "undetermined"
    assert "fixed order" in row.reason


@pytest.mark.parametrize("one_order", [True, False])
def test_one_sequence_for_every_subject_makes_no_mismatch(one_order):
    rng = np.random.default_rng(3)
    latent = rng.normal(size=(200, 8))
    orders = {name: rng.permutation(200) for name in "abcd"}
    orders = dict.fromkeys(orders, orders["a"]) if one_order else orders
    signals = latent @ rng.normal(size=(4, 8, 60)) / 8**0.5
    values = {n: overlapping(rng, s, s, orders[n]) for n, s in zip(orders, signals, strict=True)}
    features = [{"image": np.arange(200), "layer": latent}]
    pools = analyse_all(features, values, orders, bases=["cka", "rsa"]).pooled
    pools = pools.query("replicates == 'subjects'")
    assert "network_mismatch" not in set(pools.verdict)
    assert set(pools.reason.str.contains("drift")) == {one_order}
    assert (pools.brain_corrected_high > 0.9).all()
    assert (pools.brain_corrected < 0.75).all() == one_order


def test_the_names_of_drifting_images_change_nothing_but_the_folds():
    features, values, images = recording(7)
    place = {name: f"shown{at:04}" for at, name in enumerate(dict.fromkeys(images))}
    renamed = [seed | {"image": [place[name] for name in seed["image"]]} for seed in features]
    for drift in (None, "remove"):
        given, found = (
            analyse_all(own, values, shown, bases=["channel"], drift=drift).pooled.iloc[0]
            for own, shown in ((features, images), (renamed, [place[name] for name in images]))
        )
        columns = ["r_yy", "r_yy_low", "asymptote", "asymptote_high"]
        assert list(found[columns]) == pytest.approx(list(given[columns]), abs=0.02)
        assert found.verdict == given.verdict


def test_averages_and_forecasts_keep_the_drift_that_was_removed():
    results = analysed({"repeats": 6}, drift="remove")
    plain = analysed({"repeats": 6}).pooled.iloc[0]
    _, values, images = recording(7, repeats=6)
    averages = pd.DataFrame(values).groupby(np.array(images)).mean()
    pool, now = results.pooled.iloc[0], results.plan.query("is_current").iloc[0]
    assert pool.r_yy_averaged == pytest.approx(R_YY / averages.var().mean(), abs=0.05)
    assert pool.r_xy_averaged == pytest.approx(plain.r_xy_averaged, abs=0.005)
    assert now.ceiling == pytest.approx(pool.brain_ceiling_averaged, abs=0.02)


def test_a_basis_that_does_not_correct_has_its_mismatch_withheld():
    signal, slow, *noise = np.random.default_rng(0).normal(size=(6, 2000, 1))
    aligned = Aligned(signal + np.array(noise[:2]) / 4, signal + slow + np.array(noise[2:]))
    found = correlate_dimensions([aligned], Stimuli((2000,), tuple(map(str, range(2000)))), {})
    verdicts = []
    for design in ({"share": 0}, {}):
        own = found.doubting_drift(subject_of(design).trials.drift.geometry_share)
        labels = pd.DataFrame(vars(own.counts) | vars(own.order)).assign(features="as aligned")
        rows = reliability_rows(own.estimates, labels, NOTHING_FITTED, VerdictSettings(0.9, 0.05))
        verdicts.append(rows.verdict[0])
    assert verdicts == ["mismatch", "undetermined"]


def test_an_array_by_image_and_repeat_has_no_order_to_drift_in():
    assert subject_of({}).trials.drift.neighbours
    assert not subject_of({}, trial_order=False).trials.drift.neighbours
    with pytest.raises(InputError, match="no such order"):
        _ = subject_of({}, remove_drift=True, trial_order=False).trials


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
    values[:, 0], values[::37] = 5, np.nan
    pool = analyse_all(features, values, images, bases=["channel"], drift="remove").pooled.iloc[0]
    assert pool.r_yy == pytest.approx(R_YY, abs=0.04)
    assert pool.asymptote == pytest.approx(1, abs=0.06)


def test_stored_components_keep_the_neighbours(tmp_path):
    subject = subject_of({}, remove_drift=True)
    write_components(tmp_path / "components.h5", subject)
    stored, made = read_components(tmp_path / "components.h5"), decompose_regions(subject)
    np.testing.assert_array_equal(stored["all", None].nearby[4], made["all", None].nearby[4])
    np.testing.assert_array_equal(
        stored["all", None].halves[1].drift, made["all", None].halves[1].drift
    )
