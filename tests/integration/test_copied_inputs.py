"""Copies and namesakes among synthetic subjects and pictures, through the workflow."""

import numpy as np
import pytest

from integrated_reliability.pipeline.check import check
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.plan import Plan
from integrated_reliability.pipeline.study import Study
from integrated_reliability.storage.tables import read_table
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.workflow import run


def plan_of(config):
    return Plan(Study.of(resolve(config)))


def test_a_copied_subject_is_refused_until_it_has_its_own_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(write_lab(tmp_path, subjects=("m1", "m2", "m3")))
    np.save("m2.npy", np.load("m1.npy")[:, ::-1].round(2))
    (problem,) = check(
        plan_of(lab_config(FEATURES, subjects=("m1", "m2"), bases=["channel"]))
    ).problems
    assert "'m1' and 'm2' have the same responses" in problem
    assert check(plan_of(lab_config(FEATURES, subjects=("m1", "m3")))).problems == []


@pytest.mark.slow
def test_twins_do_not_leak_and_namesakes_are_not_joined(tmp_path):
    rng = np.random.default_rng(0)
    # m1 saw each picture under two names. m2 saw other pictures, with the same file names.
    names = np.array([f"{folder}{n}.png" for folder in ("a/", "a/x", "b/") for n in range(100)])
    for seed in range(3):
        rows = rng.normal(size=(200, 80))
        np.savez(tmp_path / f"seed{seed}.npz", image=names, late=np.r_[rows[:100], rows])
    for subject, shown in (("m1", np.tile(names[:200], 2)), ("m2", np.tile(names[200:], 4))):
        signal = np.tile(rng.normal(size=(100, 30)), (4, 1))
        np.save(tmp_path / f"{subject}.npy", signal + rng.normal(size=signal.shape))
        (tmp_path / f"{subject}.csv").write_text("\n".join(["image", *shown]))
    population = {"name": "unrelated", "features": "seed*.npz"}
    config = lab_config(population, subjects=("m1", "m2"), bases=["channel", "model_pc"])
    del config["datasets"][0]["images"]
    config["datasets"][0]["twins"] = "together"
    run(tmp_path, config, "results/lab/pooled.tsv")
    pooled = read_table(tmp_path / "results/lab/pooled.tsv").query("ranks == 'all'")
    assert set(pooled["replicates"]) == {"trials"}
    assert (pooled["r_xy"].abs() < 0.05).all()
