"""`test_images`, and subjects with their own `images`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from integrated_reliability.errors import InputError
from tests.support.lab_files import dataset_of, inspected, load, recordings, save, save_images

VALUES, IMAGES = recordings()
TESTED = IMAGES[:8]
# Thirty images once, and the first eight twice more.
ROWS = [*range(30), *range(30, 38), *range(60, 68)]


def chosen(responses):
    return sorted(set(np.array(responses.images)[responses.is_test]))


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(TESTED).encode(),
        "\r\n\r\n".join(f' "{name}"' for name in TESTED).encode("utf-16"),
        "\n".join(f"stimuli\\{name[:-4]};;" for name in TESTED * 2).encode("utf-8-sig"),
        pd.DataFrame({"Image": TESTED}).to_csv().encode(),
    ],
    ids=["plain", "quoted UTF-16", "padded paths", "table"],
)
def test_a_list_gives_its_images_however_it_was_saved(content):
    Path("test.txt").write_bytes(content)
    assert chosen(load(save(VALUES, IMAGES), test_images="test.txt")) == TESTED


def test_repeated_counts_only_the_trials_that_were_recorded():
    values = np.full_like(VALUES, np.nan)
    values[ROWS] = VALUES[ROWS]
    subject = save(values, IMAGES)
    assert chosen(load(subject, test_images="repeated")) == TESTED
    found = inspected(subject, test_images="repeated")
    assert found.problems == []
    assert "test set: 24 trials of 8 images (3 of each)" in found.findings[0]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([*TESTED, "im9999.png"], "no trial shows: 'im9999.png'"),
        (TESTED[:2], "makes 2 of 30 images test images"),
        (IMAGES[:30], "leaves 0 for training"),
        ([], "is empty"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(lines, cause):
    Path("test.txt").write_text("\n".join(lines))
    (problem,) = inspected(save(VALUES, IMAGES), test_images="test.txt").problems
    assert cause in problem
    assert "test.txt" in problem


def test_repeated_is_refused_if_all_images_are():
    with pytest.raises(InputError, match="remove `test_images` to use folds"):
        load(save(VALUES, IMAGES), test_images="repeated")


def two_subjects(first="a", second="b", rows=slice(None)):
    bare = [name.removesuffix(".png") for name in IMAGES][rows]
    return [
        save(recordings(seed=seed)[0][rows], bare, stem) | {"images": save_images(IMAGES, folder)}
        for seed, (stem, folder) in enumerate([("m1", first), ("m2", second)])
    ]


def test_one_name_in_two_folders_is_two_images():
    dataset = dataset_of(*two_subjects())
    sets = [dataset.stimulus_sets(name)[0] for name in dataset.subjects]
    assert [dataset.image_source(name).path for name in sets] == ["a", "b"]
    found = inspected(*two_subjects(), populations=[{"name": "n", "architecture": "resnet18"}])
    assert found.problems == []
    assert (found.images["m1"][0], found.images["m2"][0]) == ("a/im0000.png", "b/im0000.png")


def test_subjects_who_name_one_folder_share_it():
    dataset = dataset_of(*two_subjects("a", "./a/"))
    assert dataset.stimulus_sets("m1") == dataset.stimulus_sets("m2") == ["images"]


def test_one_row_of_features_cannot_serve_two_folders():
    features = np.random.default_rng(0).normal(size=(60, 3))
    np.savez("seed1.npz", image=IMAGES[:30], late=features[:30])
    (problem,) = inspected(*two_subjects()).problems
    assert "fits an image of each" in problem
    np.savez("seed1.npz", image=[f"{at}/{n}" for at in "ab" for n in IMAGES[:30]], late=features)
    assert inspected(*two_subjects()).problems == []


def test_one_folder_inside_another_is_refused():
    subjects = two_subjects("a", "a/b")
    pd.DataFrame({"image": IMAGES}).to_csv("m1.csv", index=False)
    assert "lie inside" in inspected(*subjects).problems[0]


def test_averages_of_different_pictures_are_no_replicates():
    problems = inspected(*two_subjects(rows=slice(30))).problems
    assert len(problems) == 2
    assert "add a subject who saw the same images" in problems[0]
