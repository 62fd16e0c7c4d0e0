"""Asymptotes and verdicts on planted truth, through the whole analysis."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.validation.arrays import coverage

ENCODING = ["channel", "brain_pc"]
NARROW = Experiment(640, 0, features=60, channels=50, seeds=3, trials=6)
WIDE = replace(NARROW, features=1300)


def run(made, responses=None, **options):
    responses = made.responses[0] if responses is None else responses
    options = {"bases": ["channel"], "test_images": made.test_images} | options
    return analyse_all(made.features, responses, made.images, **options)


def results(design, seed=0, **options):
    return run(simulate_experiment(design, seed), **options)


def called(table):
    return (table["verdict"] == "mismatch").groupby(table["basis"]).mean()


def test_a_narrow_layer_gives_the_classical_lack_of_fit():
    """The two estimators differ by chance, with the stimuli's leverages."""
    made = simulate_experiment(Experiment(300, 50, 20, 4, seeds=1, similarity=0.8), 0)
    features, trials = (
        made.features[0]["layer"][:300],
        made.responses[0].reshape(3, 350, 4)[:, :300],
    )
    means, noise = trials.mean(axis=0), trials.var(axis=0, ddof=1).mean(axis=0) / 3
    _, residual, _, _ = np.linalg.lstsq(np.c_[features, np.ones(300)], means)
    share = 1 - (residual / (300 - 21) - noise) / (means.var(axis=0, ddof=1) - noise)
    assert_allclose(run(made).reliability["brain_asymptote"], np.sqrt(share), atol=0.005)


WIDTHS = [pytest.param(NARROW, id="narrow"), pytest.param(WIDE, id="wide", marks=pytest.mark.slow)]


@pytest.mark.parametrize("design", WIDTHS)
@pytest.mark.parametrize(("truth", "verdict"), [(1.0, "reliability_limited"), (0.6, "mismatch")])
def test_the_verdict_follows_the_fit_and_not_the_width(design, truth, verdict):
    found = results(replace(design, similarity=truth), bases=ENCODING)
    pooled = found.pooled.query("ranks == 'all'")
    # Brain PCs are measured on half of the images, so more of a wide layer is extrapolated.
    decided = pooled if design is NARROW else pooled[:1]
    assert set(decided["verdict"]) == {verdict}
    assert set(pooled["verdict"]) <= {verdict, "undetermined"}
    assert_allclose(decided["asymptote"], truth, atol=0.05)
    assert_allclose(decided["brain_asymptote"], truth * 0.7**0.5, atol=0.05)
    assert coverage(pooled, "asymptote", truth)[0] == 1
    assert coverage(pooled, "brain_asymptote", truth * 0.7**0.5)[0] == 1
    assert decided["reason"].str.contains(f"{design.features:,} units").all()
    assert (pooled["brain_asymptote_floor"] <= pooled["brain_asymptote"]).all()
    assert coverage(found.reliability, "asymptote", truth)[0] >= 0.92
    assert set(found.reliability["verdict"]) <= {verdict, "undetermined"}


@pytest.mark.parametrize("design", WIDTHS)
def test_the_control_is_what_a_right_model_scores_whatever_this_one_does(design):
    right, wrong = (results(replace(design, similarity=s)).pooled.iloc[0] for s in (1, 0.6))
    assert right["control"] == pytest.approx(right["corrected"], abs=0.04)
    assert wrong["control"] == pytest.approx(right["corrected"], abs=0.06)
    exponent = 1 if design is WIDE else np.nan
    assert right["readout_exponent"] == pytest.approx(exponent, abs=0.2, nan_ok=True)


def test_shuffled_wide_features_are_a_mismatch():
    made = simulate_experiment(WIDE, 0)
    order = np.random.default_rng(0).permutation(640)
    shuffled = [seed | {"layer": seed["layer"][order]} for seed in made.features]
    found = run(replace(made, features=shuffled))
    assert found.pooled["verdict"].tolist() == ["mismatch"]
    assert found.pooled["asymptote_high"][0] < 0.5
    assert found.pooled["control"][0] > 0.5


@pytest.mark.parametrize(
    ("reliability", "verdict"), [(1.0, "reliability_limited"), (0.5, "network_mismatch")]
)
def test_a_single_network_gets_a_verdict(reliability, verdict):
    found = results(replace(NARROW, seeds=1, unit_reliability=reliability))
    (row,) = found.pooled.itertuples()
    assert row.verdict == verdict
    assert np.isnan(row.asymptote)
    assert row.r_xx_needed == pytest.approx(reliability, abs=0.03)
    parts = found.gap.loc[0, ["brain_noise", "fitting_error", "mismatch"]]
    assert parts.sum() == pytest.approx(found.gap["gap"][0])


@pytest.mark.parametrize(
    "design",
    [
        Experiment(200, readout=0.25),
        Experiment(150, features=400, readout=0.25),
        Experiment(400, readout=0, unit_reliability=0.3),
        Experiment(300, 1000, features=48, channels=100, unit_reliability=0.98),
        Experiment(features=48, readout=1, spectrum=3),
        Experiment(1250, 0, channels=100, unit_reliability=1, reliability_decay=50),
        Experiment(1250, 0, channels=100, unit_reliability=1, reliability_decay=50, readout=0.25),
    ],
    ids=["few images", "wide", "unstable", "low rank", "steep", "falling", "falling, spread"],
)
def test_a_right_model_that_looks_wrong_is_not_called_wrong(design):
    found = results(design, bases=ENCODING)
    assert (found.reliability["corrected_high"] < 1).any()
    assert (called(found.reliability) <= 0.05).all()
    assert "mismatch" not in set(found.pooled["verdict"])


def test_dead_channels_that_are_reliable_by_chance_are_no_mismatch():
    made = simulate_experiment(Experiment(features=20, channels=600), 0)
    responses = made.responses[0]
    responses[:, 30:] = np.random.default_rng(1).normal(size=responses[:, 30:].shape)
    rows = run(made).reliability
    assert (rows["r_yy_low"][30:] > 0).sum() > 5
    assert "mismatch" not in set(rows["verdict"])


def test_images_that_a_channel_lacks_are_not_missed_signal():
    made = simulate_experiment(NARROW, 0)
    lacking = np.random.default_rng(0).random((640, 50)) < 0.3
    pooled = run(made, np.where(np.tile(lacking, (6, 1)), np.nan, made.responses[0])).pooled
    assert pooled["asymptote"][0] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("gain", "verdict"), [(1, "reliability_limited"), (1.5, "undetermined")])
def test_noise_is_borrowed_from_a_repeated_test_set_only_if_it_is_alike(gain, verdict):
    made = simulate_experiment(Experiment(1500, 200, 30, 50, seeds=3, trials=10), 0)
    trials = made.responses[0].reshape(10, 1700, 50)
    trials[0, :1500] += np.random.default_rng(0).normal(size=(1500, 50)) * (gain - 1)
    trials[1:, :1500] = np.nan
    (row,) = run(made).pooled.itertuples()
    assert row.verdict == verdict
    assert row.asymptote_low < row.asymptote_high == 1
    assert ("shown once" in row.reason) == (verdict == "undetermined")


@pytest.mark.parametrize(("objects", "verdict"), [(150, "mismatch"), (20, "undetermined")])
def test_views_of_one_object_do_not_pass_for_a_fit(objects, verdict):
    random, groups = np.random.default_rng(0), np.arange(600) % objects
    names = np.arange(600).astype(str)
    layer = random.normal(size=(objects, 200))[groups] + 0.1 * random.normal(size=(600, 200))
    signal = np.tile(random.normal(size=(objects, 30))[groups], (3, 1))
    pooled = analyse_all(
        [{"image": names, "layer": layer / np.arange(1, 201) ** 0.5}],
        signal + random.normal(size=signal.shape),
        names.tolist() * 3,
        groups=groups.tolist() * 3,
        bases=ENCODING,
    ).pooled
    assert pooled["verdict"][0].removeprefix("network_") == verdict
    assert "reliability_limited" not in set(pooled["verdict"])


def test_too_few_images_are_named_as_the_reason():
    pooled = results(Experiment(39, 0, features=5, channels=8), bases=ENCODING).pooled
    assert pooled["asymptote"].isna().all()
    assert pooled["reason"][pooled["r_yy"] > 0].str.contains("too few images").all()


def test_model_pcs_get_no_verdict_and_do_not_depend_on_who_is_first():
    made = simulate_experiment(Experiment(400, 0, features=150, channels=30, seeds=3), 0, 2)
    images = np.array(made.images)
    own = {"a": images < "00100", "b": images >= "00100"}

    def rows_of_b(order):
        table = analyse_all(
            made.features,
            {name: made.responses[name == "b"][own[name]] for name in order},
            {name: images[own[name]] for name in order},
            bases=["model_pc"],
        ).reliability
        return table.query("subject == 'b'").reset_index(drop=True)

    first = rows_of_b("ba")
    pd.testing.assert_frame_equal(rows_of_b("ab"), first)
    assert set(first["verdict"]) == {"undetermined"}
    assert first["control"].isna().all()


def test_the_planner_forecasts_more_images_and_advises_them():
    made = simulate_experiment(
        replace(NARROW, training_images=1200, features=500, similarity=0.7), 0
    )
    quarter = np.array(made.images) < "00300"
    pilot = run(replace(made, images=np.array(made.images)[quarter]), made.responses[0][quarter])
    whole = run(made)
    forecast = pilot.plan.query("images == 1200").iloc[0]
    measured = whole.plan.query("is_current").iloc[0]["similarity"]
    assert forecast["similarity_low"] < measured < forecast["similarity_high"]
    (now,) = pilot.plan.query("is_current").itertuples()
    assert now.similarity_high < measured
    assert now.next_step == "images"
    curve = whole.learning
    assert curve["brain_corrected"].is_monotonic_increasing
    assert (curve["brain_corrected"] < curve["brain_asymptote"]).all()
    at_quarter = curve.query("images == 240")["brain_corrected"].item()
    assert at_quarter == pytest.approx(pilot.pooled["brain_corrected"][0], abs=0.04)


def test_the_planner_advises_seeds_where_they_disagree_most():
    plan = results(Experiment(1500, 0, 10, 20, seeds=2, unit_reliability=0.3)).plan
    assert plan.query("is_current")["next_step"].tolist() == ["seeds"]


def test_intervals_in_folds_cover_a_similarity_of_zero():
    design = Experiment(200, 0, features=30, channels=1000, seeds=3, r_yy=0)
    table = results(design, analysis={"control": False}).reliability
    assert coverage(table, "r_xy", 0)[0] >= 0.92


def test_the_analysis_seed_alone_decides_the_randomness():
    design = Experiment(100, 0, features=10, channels=10)
    first, again, other = (results(design, analysis={"seed": s}).reliability for s in (0, 0, 1))
    assert first.equals(again)
    assert not np.allclose(first["r_xy"], other["r_xy"])
    # It leaves out one image at a time, whatever the folds.
    assert_allclose(first["asymptote"], other["asymptote"])


def test_what_each_seed_has_of_its_own_is_not_restored_beyond_doubt():
    """A fit leaves the private dimensions out, so the seeds' variation costs nothing."""
    rng, names = np.random.default_rng(0), np.arange(500)
    shared, foreign = rng.standard_normal((2, 500, 5))
    seeds = [
        {"image": names, "layer": np.c_[shared, own] @ rng.standard_normal((10, 10))}
        for own in rng.standard_normal((3, 500, 5))
    ]
    weights = np.linalg.qr(rng.standard_normal((30, 5)))[0].T
    signal = np.tile((0.8 * shared + 0.6 * foreign) @ weights, (4, 1))
    responses = signal + 0.5 * rng.standard_normal(signal.shape)
    row = analyse_all(seeds, responses, np.tile(names, 4), bases=["channel"]).pooled.iloc[0]
    assert row["asymptote"] > 0.9
    assert row["asymptote_low"] < 0.8
