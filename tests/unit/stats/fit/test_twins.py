"""Twins in synthetic pictures and features, and in the real V4 stimuli."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from integrated_reliability import InputError, analyse_all
from integrated_reliability.analysis.pictures import twins_in_pixels
from integrated_reliability.stats.design.twins import have_many_twins, linked, twin_pairs
from tests.support.workflow import real_data

ROWS, COLUMNS = np.mgrid[:64, :64] - 31.5


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def scene(rng):
    return np.asarray(Image.fromarray(rng.integers(40, 215, (10, 10, 3), "u1")).resize((64, 64)))


def save(folder, pictures, ending="png"):
    names = [f"{number:03}.{ending}" for number in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        Image.fromarray(np.clip(picture, 0, 255).astype("u1")).save(folder / name)
    return np.array(names)


def grating(angle, cycles, contrast):
    along = ROWS * np.cos(angle) + COLUMNS * np.sin(angle)
    return (128 + contrast * np.sin(along * cycles * np.pi / 32)) * (np.hypot(ROWS, COLUMNS) < 30)


def recorded(rng, signal):
    shown = rng.permutation(np.repeat(np.arange(len(signal)), 4))
    return signal[shown] + rng.normal(size=(len(shown), signal.shape[1])), shown


def pooled(features, values, shown, **keys):
    return analyse_all(features, values, shown, bases=["channel"], **keys).pooled


def seed(rows):
    return [{"image": np.arange(len(rows)), "layer": rows}]


@pytest.mark.parametrize("units", [1, 3, 20, 150, 600])
def test_independent_stimuli_have_no_twins(rng, units):
    assert not twin_pairs(rng.normal(size=(200, units))).size


@pytest.mark.parametrize("frames", [2, 5, 20])
def test_the_frames_of_a_clip_are_twins_beside_a_huge_unit(rng, frames):
    clip = np.arange(200) // frames
    values = rng.normal(size=(100, 400))[clip] + 0.2 * rng.normal(size=(200, 400))
    values[:, 0] = 1e6 * rng.normal(size=200)
    assert linked(twin_pairs(values), 200).tolist() == (frames * clip).tolist()


def test_the_twins_of_a_few_stimuli_are_those_found_among_all(rng):
    values = np.tile(rng.normal(size=(60, 90)), (2, 1)) + 0.5 * rng.normal(size=(120, 90))
    every = twin_pairs(values)
    assert len(every) > 60
    np.testing.assert_array_equal(twin_pairs(values, np.arange(30)), every[every[:, 0] < 30])


def test_pictures_saved_again_or_retouched_are_twins(rng, tmp_path):
    scenes = [scene(rng) for _ in range(40)]
    save(tmp_path, scenes)
    Image.fromarray(scenes[0]).save(tmp_path / "same.bmp")
    Image.fromarray(scenes[1]).save(tmp_path / "compressed.jpg", quality=40)
    Image.fromarray(scenes[2]).resize((48, 48)).save(tmp_path / "smaller.png")
    Image.fromarray(255 * (scenes[3] > 128).astype("u1")).save(tmp_path / "saturated.png")
    assert twins_in_pixels(str(tmp_path)) == [
        ["000.png", "same.bmp"],
        ["001.png", "compressed.jpg"],
        ["002.png", "smaller.png"],
        ["003.png", "saturated.png"],
    ]


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_faint_gratings_are_distinct(tmp_path, ending):
    save(tmp_path, [grating(angle, 12, 13) for angle in np.arange(36) * np.pi / 36], ending)
    assert twins_in_pixels(str(tmp_path)) == []


@pytest.mark.parametrize("kind", ["gratings", "morphs", "clips"])
def test_designed_stimuli_run_with_one_key_at_most(rng, tmp_path, kind):
    scenes = [scene(rng) for _ in range(30)]
    pictures = {
        "gratings": [grating(angle, 8, 90) for angle in np.arange(120) * np.pi / 120],
        "morphs": [a * scenes[0] + (1 - a) * scenes[1] for a in np.linspace(0, 1, 120)],
        "clips": [np.roll(one, step, axis=0) for one in scenes for step in range(4)],
    }[kind]
    names, rows = save(tmp_path, pictures), rng.normal(size=(120, 10))
    values, shown = recorded(rng, rows @ rng.normal(size=(10, 12)) / 3)
    given = [{"image": names, "layer": rows}], values, names[shown]
    if kind == "clips":
        found = analyse_all(*given, bases=["channel"], stimuli=tmp_path, predictions=True)
        (predictions,) = found.predictions.values()
        clips = [int(name[:3]) // 4 for name in predictions.observed.images]
        assert set(pd.Series(predictions.observed.folds).groupby(clips).nunique()) == {1}
    elif kind == "gratings":
        with pytest.raises(InputError, match="set `twins: apart`"):
            pooled(*given, stimuli=tmp_path)
    assert pooled(*given, stimuli=tmp_path, twins="apart").brain_corrected[0] > 0.9


def test_unrelated_features_of_clips_do_not_score(rng):
    clip = np.arange(200) // 4
    rows, signal = (
        rng.normal(size=(50, width))[clip] + 0.2 * rng.normal(size=(200, width))
        for width in (400, 30)
    )
    values, shown = recorded(rng, signal)
    with pytest.raises(InputError, match=r"`groups`.*`twins: together`"):
        pooled(seed(rows), values, shown)
    for keys in ({"twins": "together"}, {"groups": clip[shown]}):
        row = pooled(seed(rows), values, shown, **keys).iloc[0]
        assert abs(row.brain_corrected) < 0.15
        assert row.verdict != "reliability_limited"
    assert pooled(seed(rows), values, shown, twins="apart").brain_corrected[0] > 0.8


@pytest.mark.parametrize(("copies", "asks"), [(4, False), (25, True)])
def test_a_few_copies_in_the_features_ask_nothing(rng, copies, asks):
    rows = rng.normal(size=(200, 300))
    rows[:copies] = rows[-copies:]
    assert have_many_twins(rows, np.arange(200), np.arange(200)) == asks


def test_a_word_model_changes_no_other_model(rng):
    category = np.arange(200) // 10
    net = np.c_[rng.normal(size=(20, 30))[category], rng.normal(size=(200, 20))]
    models = {"words": seed(rng.normal(size=(20, 40))[category]), "net": seed(net)}
    values, shown = recorded(rng, net @ rng.normal(size=(50, 15)) / 7)
    beside = pooled(models, values, shown).query("population == 'net'").reset_index(drop=True)
    pd.testing.assert_frame_equal(beside, pooled({"net": models["net"]}, values, shown))
    with pytest.raises(InputError, match="another population has many other twins"):
        pooled(dict(reversed(models.items())), values, shown, twins="together")


def test_a_fixed_test_set_stays_as_given_unless_twins_are_asked_for(rng, tmp_path):
    names = save(tmp_path, 2 * [scene(rng) for _ in range(40)])
    values, shown = recorded(rng, rng.normal(size=(80, 5)))
    given = [{"image": names, "layer": rng.normal(size=(80, 5))}], values, names[shown]
    keys = {"stimuli": tmp_path, "test_images": names[:15]}
    assert pooled(*given, **keys).n_stimuli[0] == 15
    assert pooled(*given, **keys, twins="together").n_stimuli[0] == 30


@pytest.mark.parametrize("keys", [{"twins": True}, {"drift": "keep"}])
def test_an_unknown_value_is_refused(keys):
    with pytest.raises(InputError, match="cannot be"):
        analyse_all([], **keys)


def real_twins(recording):
    path = real_data("v4") / f"images_{recording}.zip"
    if not path.exists():
        pytest.skip(f"INTEGRATED_RELIABILITY_DATA has no {path.name}")
    return [[int(name[-8:-4]) for name in names] for names in twins_in_pixels(str(path))]


def test_real_photographs_are_paired_with_their_saturated_versions():
    sets = real_twins(201016)
    assert sum(own == [own[0], own[0] + 300] for own in sets) > 290
    assert max(map(len, sets)) <= 4


def test_real_objects_have_a_few_small_sets_of_twins():
    sets = real_twins(210325)
    assert sum(map(len, sets)) < 100
    assert max(map(len, sets)) <= 4
