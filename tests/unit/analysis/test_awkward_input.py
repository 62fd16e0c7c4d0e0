"""Input that once gave wrong numbers. All of it is synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from integrated_reliability import InputError, analyse_all
from integrated_reliability.alignment.conditioning import find_shrinkage
from integrated_reliability.alignment.copied_subjects import copied_subjects
from integrated_reliability.alignment.pictures import twins_in_pixels
from integrated_reliability.alignment.twins import twins_in_features
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.storage.responses import Responses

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


def recording(values, images):
    return Responses(values, list(images), list(map(str, range(values.shape[1]))), {})


@pytest.mark.parametrize("table", ["reordered too", "left as it was", "of other names"])
def test_a_copied_subject_is_found(table):
    made, rng = simulate_experiment(DESIGN, 0), np.random.default_rng(0)
    order = np.arange(900) if table == "of other names" else rng.permutation(900)
    copy = (7 * rng.permutation(made.responses[0][order], axis=1)).astype("f2").astype("f4")
    images = {
        "reordered too": np.array(made.images)[order],
        "left as it was": made.images,
        "of other names": [f"x{name}" for name in made.images],
    }[table]
    subjects = {"a": recording(made.responses[0], made.images), "b": recording(copy, images)}
    (problem,) = copied_subjects(subjects.items())
    assert "'a' and 'b'" in problem


@pytest.mark.parametrize("kind", ["very reliable", "sparse counts"])
def test_subjects_who_are_alike_are_no_copies(kind):
    rng = np.random.default_rng(0)
    signal = np.tile(rng.normal(size=(200, 30)), (3, 1))
    values = signal + 0.25 * rng.normal(size=(3, *signal.shape))
    if kind == "sparse counts":
        values = rng.poisson(0.03 * np.exp(values)).astype("f4")
    images = list(map(str, range(200))) * 3
    assert not list(copied_subjects((str(n), recording(v, images)) for n, v in enumerate(values)))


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
    pooled = run(replace(made, features=features, images=images)).pooled.query("ranks == 'all'")
    assert (pooled["r_xy"].abs() < 0.04).all()


def test_features_of_conditions_name_no_twins():
    names, conditions = list(map(str, range(300))), np.arange(300)
    assert twins_in_features(names, [np.eye(50)[conditions % 50]]) == []
    assert (
        twins_in_features(names, [np.random.default_rng(0).normal(size=(8, 9))[conditions % 8]])
        == []
    )


def test_pictures_saved_again_are_twins_and_similar_ones_are_not(tmp_path):
    rng = np.random.default_rng(0)
    scenes = [
        Image.fromarray(rng.integers(40, 215, (12, 12, 3), "u1")).resize((96, 96)) for _ in range(3)
    ]
    for number, scene in enumerate(scenes):
        scene.save(tmp_path / f"{number}.png")
    scenes[0].save(tmp_path / "same.bmp")
    scenes[1].save(tmp_path / "compressed.jpg", quality=60)
    scenes[2].resize((64, 64)).save(tmp_path / "smaller.png")
    with_object = scenes[1].copy()
    with_object.paste(scenes[2].crop((0, 0, 12, 12)), (40, 40))
    with_object.save(tmp_path / "same background.jpg")
    scenes[0].paste((0, 0, 0), (0, 0, 3, 3))
    scenes[0].save(tmp_path / "marked.png")
    rows, columns = np.mgrid[:96, :96]
    for angle in np.radians([0, 3, 6]):
        grating = 128 + 90 * np.sin(0.8 * (rows * np.cos(angle) + columns * np.sin(angle)))
        Image.fromarray(grating.astype("u1")).save(tmp_path / f"grating{angle:.2f}.jpg")
    assert twins_in_pixels(str(tmp_path)) == [
        ["0.png", "same.bmp"],
        ["1.png", "compressed.jpg"],
        ["2.png", "smaller.png"],
    ]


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
