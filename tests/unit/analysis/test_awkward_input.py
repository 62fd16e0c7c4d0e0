"""Input that once gave wrong numbers. All of it is synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr
from sklearn.linear_model import RidgeCV

from integrated_reliability import InputError, analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.stats.fit.conditioning import find_shrinkage

DESIGN = Experiment(300, 0, features=12, channels=20, seeds=4, r_yy=0.4, spectrum=0.5)


def run(made, change=lambda layer: layer, **options):
    features = [{**seed, "layer": change(seed["layer"])} for seed in made.features]
    return analyse_all(
        features, made.responses[0], made.images, test_images=made.test_images, **options
    )


@pytest.mark.parametrize("test_images", [0, 100])
def test_no_table_depends_on_a_channels_unit(test_images):
    made = simulate_experiment(replace(DESIGN, test_images=test_images), 0)
    units = np.random.default_rng(0).choice([1e-24, 1e-12, 1, 1e12], 20)
    clean, mixed = run(made), run(replace(made, responses=[made.responses[0] * units]))
    for name in ("reliability", "pooled", "gap", "plan"):
        pd.testing.assert_frame_equal(getattr(mixed, name), getattr(clean, name), atol=2e-3)


@pytest.mark.parametrize("units", [12, 400])
@pytest.mark.parametrize(
    ("sizes", "spread"), [([1e4], False), ([1e8], False), ([1e5, 1e4, 1e3], False), ([1e4], True)]
)
def test_large_features_hide_nothing(sizes, spread, units):
    made, rng = simulate_experiment(replace(DESIGN, features=units), 0), np.random.default_rng(0)
    large = rng.normal(size=(300, len(sizes))) * sizes
    width = units + len(sizes)
    mixing = np.linalg.qr(rng.normal(size=(width, width)))[0] if spread else np.eye(width)

    def rows(extra):
        changed = run(made, lambda x: np.c_[x, extra] @ mixing, analysis={"components": 10})
        return changed.reliability.groupby("basis")

    # Any unrelated feature costs a fit something, so the reference has them too, at a modest size.
    clean, found = rows(large / sizes * np.array([6, 4, 3])[: len(sizes)]), rows(large)
    scores = ["r_xx", "r_xy", "corrected"]
    assert_allclose(found[scores].mean(), clean[scores].mean(), atol=0.03)
    assert_allclose(found["control"].mean(), clean["control"].mean(), atol=0.1)


def test_a_large_offset_changes_nothing():
    made = simulate_experiment(DESIGN, 0)
    shifted = replace(made, responses=[made.responses[0].astype(float) + 1e8])
    found = run(shifted, lambda layer: layer.astype(float) + 1e8).pooled
    pd.testing.assert_frame_equal(found, run(made).pooled, atol=2e-3)


@pytest.mark.parametrize(("rank", "exponent"), [(3, 0), (200, 1), (200, 2.5)])
def test_ordinary_spectra_are_left_alone(rank, exponent):
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(500, rank)) * np.arange(1, rank + 1) ** (-exponent / 2)
    features = latents.astype("f4") @ rng.standard_normal((rank, 300), "f4") + 5
    assert not find_shrinkage(features).factors.size


def test_a_steep_smooth_spectrum_is_fitted_as_by_plain_ridge():
    rng = np.random.default_rng(5)
    features = rng.normal(size=(250, 80)) * 0.6 ** np.arange(80)
    signal = features @ rng.normal(size=(80, 20))
    shown = rng.permutation(np.repeat(np.arange(250), 4))
    values = (signal / signal.std(axis=0))[shown] + 2 * rng.normal(size=(1000, 20))
    seeds = [{"image": np.arange(250), "layer": features}]
    (found,) = analyse_all(
        seeds, values, shown, bases=["channel"], predictions=True
    ).predictions.values()
    rows, means, folds = (
        np.array(found.observed.images, int),
        found.observed.values,
        found.observed.folds,
    )
    plain = np.zeros_like(means)
    for fold in range(5):
        ridge = RidgeCV(np.logspace(-4, 4, 17), alpha_per_target=True)
        ridge.fit(features[rows[folds != fold]], means[folds != fold])
        plain[folds == fold] = ridge.predict(features[rows[folds == fold]])
    ours, theirs = (
        pearsonr(one, signal[rows]).statistic.mean() for one in (found.values[0], plain)
    )
    assert ours == pytest.approx(theirs, abs=0.005)


def test_large_features_of_graded_sizes_are_shrunk():
    features = np.random.default_rng(0).normal(size=(300, 100))
    features[:, :8] *= 4.0 ** np.arange(8, 0, -1)
    assert len(find_shrinkage(features).factors) >= 6


def test_lightly_tuned_seeds_are_seeds():
    made, rng = simulate_experiment(DESIGN, 0), np.random.default_rng(0)
    first = made.features[0]
    noise = 0.03 * first["layer"].std(axis=0) * rng.normal(size=(3, *first["layer"].shape))
    seeds = [first | {"layer": first["layer"] + own} for own in noise]
    pool = run(replace(made, features=seeds), bases=["channel"]).pooled.iloc[0]
    assert (pool.n_models, pool.r_xx) == (3, pytest.approx(0.999, abs=0.001))


def test_a_rounded_and_reordered_seed_is_refused_until_it_is_removed():
    made = simulate_experiment(replace(DESIGN, unit_reliability=0.98), 0)
    copy = {**made.features[1], "layer": 3 * made.features[1]["layer"][:, ::-1].astype("f2")}
    with pytest.raises(InputError, match="'1' and '4' are identical"):
        run(replace(made, features=[*made.features, copy]))
    assert run(made, bases=["channel"]).pooled["r_xx"][0] == pytest.approx(0.98, abs=0.01)


@pytest.mark.parametrize(("sharing", "instances"), [(4, 1), (2, 3)])
def test_seeds_that_share_a_frozen_layer_count_once_there(sharing, instances):
    made = simulate_experiment(DESIGN, 0)
    for number, seed in enumerate(made.features):
        seed["frozen"] = made.features[0 if number < sharing else number]["layer"]
    results = run(made)
    rows = results.pooled.query("ranks == 'all'").set_index(["layer", "basis"])
    assert rows.loc[("frozen", "channel"), "n_models"] == instances
    assert rows.loc["frozen", "r_xx"].isna().all() == (instances == 1)
    assert not (rows["r_xx"] > 0.8).any()
    assert "mismatch" not in set(results.pooled["verdict"])
    assert results.comparison["r_xy_difference_low"].notna().all()


@pytest.mark.parametrize("test_images", [0, 100])
def test_a_picture_with_two_names_does_not_leak(test_images):
    design = replace(DESIGN, features=300, similarity=0, trials=4, test_images=test_images)
    made = simulate_experiment(replace(design, spectrum=0), 0)
    half = len(made.images) // 2
    features = [
        {
            "image": np.r_[s["image"], np.char.add("b", s["image"])],
            "layer": np.tile(s["layer"], (2, 1)),
        }
        for s in made.features
    ]
    images = made.images[:half] + [f"b{name}" for name in made.images[half:]]
    made = replace(made, features=features, images=images)
    with pytest.raises(InputError, match="near twin"):
        run(made)
    pooled = run(made, twins="together").pooled.query("ranks == 'all'")
    assert (pooled["r_xy"].abs() < 0.04).all()


def test_a_region_may_be_a_mask_of_zeros_and_ones():
    made, mask = simulate_experiment(DESIGN, 0), (np.arange(20) >= 17).astype(int)
    table = run(made, regions={"V4": mask}, bases=["channel"]).reliability
    assert table["dimension"].tolist() == ["17", "18", "19"]


def test_a_missing_group_is_none_and_an_image_has_only_one():
    made = simulate_experiment(DESIGN, 0)
    plain = run(made, bases=["channel"]).pooled
    blank = [(None, np.nan)[trial % 2] for trial in range(len(made.images))]
    pd.testing.assert_frame_equal(run(made, groups=blank, bases=["channel"]).pooled, plain)
    with pytest.raises(InputError, match="give each image one group"):
        run(made, groups=range(len(made.images)))


@pytest.mark.parametrize("others", [{"live": range(1, 20)}, {}])
def test_a_region_of_constant_channels_has_no_pcs_and_stops_nothing(others):
    made = simulate_experiment(DESIGN, 0)
    made.responses[0][:, 0] = 0
    regions = {"dead": [0]} | others
    results = run(made, regions=regions)
    table = results.reliability
    assert set(table.query("basis == 'brain_pc'")["region"]) == set(regions) - {"dead"}
    assert table.query("basis == 'channel'").iloc[0]["reason"].startswith("no usable pair")
    assert set(results.pooled["region"]) == set(regions)


def test_repeats_too_few_for_any_fold_leave_the_raw_score():
    made = simulate_experiment(DESIGN, 0)
    images = np.array(made.images)
    names, kept = np.unique(images, return_index=True)
    kept = np.union1d(kept, np.flatnonzero(np.isin(images, names[:8])))
    few = replace(made, responses=[made.responses[0][kept]], images=images[kept])
    row = run(few, bases=["channel"]).pooled.iloc[0]
    assert np.isnan(row["r_yy"])
    assert row["r_xy"] == pytest.approx(run(made, bases=["channel"]).pooled["r_xy"][0], abs=0.05)


def test_a_test_image_may_have_no_value():
    made = simulate_experiment(replace(DESIGN, test_images=100), 0)
    made.responses[0][np.equal(made.images, made.test_images[0])] = np.nan
    assert run(made, bases=["channel"]).pooled["n_stimuli"][0] == 99


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test_images", [0, 50])
def test_a_feature_of_one_image_gets_no_score_and_stops_nothing(test_images):
    made = simulate_experiment(replace(DESIGN, seeds=1, test_images=test_images), 0)
    (seed,) = made.features
    rare = np.equal(seed["image"], (made.test_images or made.images)[0])[:, None]
    rows = run(replace(made, features=[seed | {"rare": rare}])).pooled.groupby("layer")["r_xy"]
    assert rows.count()["rare"] == 0
    assert rows.count()["layer"] > 0
