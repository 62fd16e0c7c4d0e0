"""What the plan and the check make of twins among synthetic pictures and features."""

import shutil

import numpy as np
import pytest

from integrated_reliability.pipeline.check import check
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.plan import Plan
from integrated_reliability.pipeline.study import Study
from tests.support.projects import FEATURES, lab_config, write_lab


def plan_of(*populations, **keys):
    config = lab_config(FEATURES, bases=["channel"])
    config["populations"] = list(populations) or config["populations"]
    dataset = config["datasets"][0] | keys
    config["datasets"] = [{key: value for key, value in dataset.items() if value is not None}]
    return Plan(Study.of(resolve(config)))


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(write_lab(tmp_path))
    shutil.copy("stimuli/000.png", "stimuli/001.png")
    return sorted(path.name for path in (tmp_path / "stimuli").iterdir())


def population(name, images, rows):
    np.savez(f"{name}.npz", image=images, layer=rows)
    return {"name": name, "features": f"{name}.npz"}


def test_the_keys_reach_the_jobs(names):
    plain = plan_of()["lab"].split_params("m1")
    assert plain["twins"] == [["000.png", "001.png"]]
    assert (plain["together"], plain["remove_drift"]) == (False, False)
    keyed = plan_of(twins="apart", drift="remove")["lab"].split_params("m1")
    assert (keyed["twins"], keyed["remove_drift"]) == ([], True)


def test_the_check_counts_the_twins_that_a_fixed_test_set_divides(names, tmp_path):
    (tmp_path / "test.csv").write_text("\n".join(["image", *names[1:11]]))
    found = check(plan_of(test_images="test.csv"))
    assert found.problems == []
    assert any("among the training images: 1 of 10" in note for note in found.findings)


def test_features_alone_ask_and_never_change_the_folds(names):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(len(names), 200))
    clips = population("clips", names, rows[np.arange(len(names)) // 2] + 0.1 * rows)
    plain = population("plain", names, rows)
    (problem,) = check(plan_of(clips, images=None)).problems
    assert "`twins: together`" in problem
    for populations in ([plain], [clips, plain]):
        plan = plan_of(*populations, images=None)
        assert (check(plan).problems, plan["lab"].split_params("m1")["twins"]) == ([], [])
    together = plan_of(clips, images=None, twins="together")
    assert check(together).problems == []
    assert together["lab"].split_params("m1")["twins"][0] == names[:2]


def test_downloaded_images_are_searched_by_the_jobs():
    config = {"datasets": [{"name": "v4", "kind": "v4"}], "populations": [FEATURES]}
    params = Plan(Study.of(resolve(config)))["v4"].split_params("monkey")
    assert params["twins_in"] == ["resources/v4/images_210325.zip"]
