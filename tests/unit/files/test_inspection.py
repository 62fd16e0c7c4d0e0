"""The quick check of a lab's files, and the size of their jobs."""

from pathlib import Path

import numpy as np
import pytest

from integrated_reliability.datasets.files import formats
from tests.support.lab_files import (
    dataset_of,
    inspected,
    load,
    recordings,
    save,
    save_images,
)

VALUES, IMAGES = recordings()


def test_trials_and_images_are_both_counted():
    rows = [*range(50), *range(60, 70)]
    subject = save(VALUES[rows], [IMAGES[row] for row in rows])
    found = inspected(subject, images=save_images([*IMAGES, "spare.png"]))
    assert found.problems == []
    assert "60 trials of 30 images (1 to 3 of each); 6 channels" in found.findings[0]
    assert "31 images, 30 of them shown" in found.findings[1]
    assert found.images == {"m1": IMAGES[:30]}


def test_constant_channels_and_missing_trials_are_counted():
    values = VALUES.copy()
    values[:, 0] = values[7] = 0
    (finding,) = inspected(save(values, IMAGES), missing_values=[0]).findings
    assert "constant or NaN throughout: 1" in finding
    assert "trials that no channel has: 1" in finding


def test_all_problems_are_reported_at_once():
    folder = save_images(IMAGES)
    Path(folder, IMAGES[3]).write_text("not a picture")
    short = save(VALUES[:-1], ["im9999.png", *IMAGES[1:]])
    grouped = save(VALUES, IMAGES, "m2", group=np.arange(90) % 2)
    problems = inspected(short, grouped, grouped | {"name": "M2"}, images=folder).problems
    for cause in (
        "89 trials",
        "'im9999.png'",
        IMAGES[3],
        "2 independent groups",
        "both read",
        "named 'm2'",
    ):
        assert any(cause in problem for problem in problems), cause


def test_images_are_needed_only_by_networks():
    subject = save(VALUES, IMAGES)
    assert inspected(subject).problems == []
    (problem,) = inspected(subject, populations=[{"name": "net", "train": {}}]).problems
    assert "has no `images`" in problem


def test_averaged_data_works_between_subjects_and_otherwise_says_what_is_missing():
    first, second = save(VALUES[:30], IMAGES[:30]), save(VALUES[30:60], IMAGES[:30], "m2")
    np.testing.assert_array_equal(load(first).values, VALUES[:30])
    assert inspected(first, second).problems == []
    (problem,) = inspected(first).problems
    assert "averaged over repeats" in problem
    assert "add a subject who saw the same images" in problem
    assert "none of its regions" in inspected(first, second | {"region": "IT"}).problems[0]
    assert "Add one to `bases`" in inspected(first, second, bases=["channel"]).problems[0]
    stranger = save(VALUES[:30], [f"other{number}" for number in range(30)], "m3")
    (problem,) = inspected(first, second, stranger).problems
    assert "'m3'" in problem


def test_the_values_of_large_files_are_left_to_the_job(monkeypatch):
    monkeypatch.setattr(formats, "QUICK_VALUES", 100)
    monkeypatch.setattr(formats, "_QUICK_TEXT_BYTES", 100)
    subject = save(VALUES * np.inf, IMAGES)
    np.savetxt("r.csv", VALUES * np.inf)
    for path in ("m1.npy", "r.csv"):
        found = inspected(subject | {"responses": path})
        assert found.problems == []
        assert "its job checks" in found.findings[0]
    assert "89 trials" in inspected(save(VALUES[:-1], IMAGES)).problems[0]


@pytest.mark.parametrize("synthetic", [False, True])
def test_the_synthetic_label_is_stored(synthetic):
    assert load(save(VALUES, IMAGES), synthetic=synthetic).metadata["synthetic"] is synthetic


def test_a_subject_is_sized_from_its_files():
    assert dataset_of(save(VALUES, IMAGES, "sized")).size("sized") == (90, 30, 6)
