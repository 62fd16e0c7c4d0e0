"""The geometry bases on planted truth, and on awkward recordings."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from integrated_reliability import analyse_all
from integrated_reliability.analysis import geometry
from tests.support.geometry import latent, mixed, names, run, seeds_of, trials

IMAGES = 200
SHOWN = 3 * names(IMAGES)
SCORES = ["r_xx", "r_xy", "r_yy", "corrected", "corrected_low", "corrected_high"]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def factors(rng):
    return latent(rng, IMAGES)


@pytest.fixture
def right(rng, factors):
    return [mixed(rng, factors, 150) for _ in range(4)]


@pytest.fixture
def responses(rng, factors):
    return trials(rng, mixed(rng, factors, 300), 3)


def test_a_right_model_reaches_the_ceiling_and_beats_a_wrong_one(rng, factors, right, responses):
    partly = np.hstack([factors[:, :1], latent(rng, IMAGES)])
    wrong = [mixed(rng, partly, 150) for _ in range(4)]
    populations = {"right": seeds_of(right), "wrong": seeds_of(wrong)}
    results = analyse_all(populations, responses, SHOWN, bases=["cka", "rsa"])
    table = results.pooled.set_index("population")
    assert set(table.loc["right", "verdict"]) == {"reliability_limited"}
    assert set(table.loc["wrong", "verdict"]) == {"mismatch"}
    assert (table["control"] == 1).all()
    assert list(results.comparison["corrected_better"]) == ["a", "a"]
    assert list(results.ranking["population"]) == 2 * ["right", "wrong"]
    assert len(results.gap) == 4
    assert results.plan["similarity"].notna().all()


def test_no_result_depends_on_a_channels_unit_or_a_layers(rng, right, responses):
    scales = 10.0 ** rng.uniform(-12, 12, 300)
    converted = run([1e-20 * one for one in right], (responses + 50) * scales, SHOWN).pooled
    plain = run(right, responses, SHOWN).pooled
    pd.testing.assert_frame_equal(converted[SCORES], plain[SCORES], atol=1e-4)


def test_matrices_that_are_made_again_give_the_same(monkeypatch, right, responses):
    kept = run(right, responses, SHOWN).pooled
    monkeypatch.setattr(geometry, "_KEPT_CELLS", 0)
    pd.testing.assert_frame_equal(run(right, responses, SHOWN).pooled, kept)


def test_a_fixed_test_set_leaves_all_images_in_use(right, responses):
    fixed = run(right, responses, SHOWN, test_images=names(30)).pooled
    pd.testing.assert_frame_equal(fixed[SCORES], run(right, responses, SHOWN).pooled[SCORES])
    assert (fixed["n_stimuli"] == IMAGES).all()


@pytest.mark.parametrize("missing", ["trials", "all but a few repeats", "values", "blocks"])
def test_what_is_missing_leaves_the_corrected_score_alone(rng, right, responses, missing):
    whole = run(right, responses, SHOWN).pooled
    image = np.arange(len(responses)) % IMAGES
    if missing == "trials":
        responses[rng.random(len(responses)) < 0.3] = np.nan
    elif missing == "values":
        responses[rng.random(responses.shape) < 0.3] = np.nan
    elif missing == "blocks":
        responses[image < IMAGES // 2, :100] = np.nan
    else:
        responses[IMAGES:][image[IMAGES:] >= 80] = np.nan
    table = run(right, responses, SHOWN).pooled
    assert table["corrected"].tolist() == pytest.approx(whole["corrected"].tolist(), abs=0.04)


def test_dead_channels_change_nothing_and_a_dead_region_gets_a_reason(right, responses):
    with_dead = np.hstack([responses, np.ones((len(responses), 3))])
    regions = {"all": np.arange(303), "dead": np.arange(300, 303), "one": [0]}
    table = run(right, with_dead, SHOWN, regions=regions).reliability.set_index("region")
    plain = run(right, responses, SHOWN).reliability
    np.testing.assert_allclose(table.loc["all", SCORES], plain[SCORES], atol=1e-6)
    assert table.loc["dead", "reason"].str.contains("constant or missing").all()
    assert set(table.loc["one", "verdict"]) == {"undetermined"}


def test_copies_of_a_picture_add_neither_agreement_nor_certainty(rng):
    factors, other = latent(rng, 50), latent(rng, 50)
    layers = [mixed(rng, factors, 80) for _ in range(3)]
    signal = mixed(rng, other, 100)
    once = run(layers, trials(rng, signal, 2, 0.9), 2 * names(50)).pooled
    twins = [np.tile(one, (4, 1)) for one in layers]
    responses = trials(rng, np.tile(signal, (4, 1)), 2, 0.9)
    order = rng.permutation(400)
    responses, shown = responses[order], np.array(2 * names(200))[order]
    fourfold = run(twins, responses, shown, twins="together").pooled
    assert fourfold["corrected"].tolist() == pytest.approx(once["corrected"].tolist(), abs=0.02)
    widths = [table["corrected_high"] - table["corrected_low"] for table in (fourfold, once)]
    assert widths[0].tolist() == pytest.approx(widths[1].tolist(), rel=0.25)


@pytest.mark.slow
def test_few_channels_widen_the_interval_as_other_samples_of_them_would(rng, factors, right):
    tables = pd.concat(
        run(right, trials(rng, mixed(rng, factors, 25), 3, 0.8), SHOWN, ["cka"]).reliability
        for _ in range(25)
    )
    error = (tables["corrected_high"] - tables["corrected_low"]).mean() / 4
    assert error == pytest.approx(tables["corrected"].std(), rel=0.35)


def test_subjects_are_replicates_on_the_images_that_they_share(rng, factors, right):
    seen = {"a": slice(0, 150), "b": slice(50, 200), "c": slice(20, 200)}
    responses = {
        who: trials(rng, mixed(rng, factors[own], 40), 1, 0.7) for who, own in seen.items()
    }
    images = {who: names(IMAGES)[own] for who, own in seen.items()}
    seeds = [one | {"second": one["layer"][:, :70]} for one in seeds_of(right)]
    table = analyse_all(seeds, responses, images, bases=["cka", "rsa"]).reliability
    between = table[table["replicates"] == "subjects"]
    assert between[["n_stimuli", "n_brains"]].to_numpy().tolist() == 4 * [[130, 3]]
    assert between["corrected"].tolist() == pytest.approx(4 * [1], abs=0.06)
    assert table.loc[table["replicates"] == "trials", "r_yy"].isna().all()


def test_a_mismatch_says_that_the_geometries_differ(rng, responses):
    wrong = [mixed(rng, other, 50) for other in 3 * [latent(rng, IMAGES)]]
    for layers, verdict in ((wrong, "mismatch"), (wrong[:1], "network_mismatch")):
        results = run(layers, responses, SHOWN)
        for table in (results.reliability, results.pooled):
            assert set(table["verdict"]) == {verdict}
            assert table["reason"].str.contains("the geometries differ").all()


def test_a_small_sample_of_a_right_models_units_is_no_mismatch(rng):
    factors = rng.standard_normal((IMAGES, 40))
    layers = [mixed(rng, factors, 600) for _ in range(3)]
    table = run(layers, trials(rng, mixed(rng, factors, 20), 3, 0.7), SHOWN).pooled
    assert (table["corrected_high"] < 0.8).all()
    assert set(table["verdict"]) == {"undetermined"}
    ceilings = table["reason"].str.extract(r"would score only about (.*)")[0].astype(float)
    assert ceilings.tolist() == pytest.approx(table["corrected"].tolist(), abs=0.05)


@pytest.mark.parametrize("design", ["the same runs in every repeat", "repeats back to back"])
def test_noise_that_trials_share_makes_no_mismatch(rng, factors, right, design):
    responses, shown = trials(rng, mixed(rng, factors, 300), 3), np.array(SHOWN)
    if design == "repeats back to back":
        order = np.argsort(np.tile(rng.permutation(IMAGES), 3), kind="stable")
        slow = lfilter([0.2], [1, -0.97], rng.standard_normal(responses.shape), axis=0)
        responses, shown = responses[order] + slow, shown[order]
    else:
        # Not in the order of the rows, as in an array by image and repeat.
        runs = np.tile(rng.integers(5, size=IMAGES), 3) + np.repeat([0, 5, 10], IMAGES)
        responses += 0.7 * rng.standard_normal((15, 300))[runs]
    table = run(right, responses, shown).pooled
    assert (table["corrected"] < 0.85).all()
    assert set(table["verdict"]) == {"undetermined"}
    assert table["reason"].str.contains("drift").all()
