"""A small study shares jobs, a large one spreads them, and their tables are the same."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.storage.tables import read_table
from tests.support import plans
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.reruns import pretend_finished, reruns
from tests.support.workflow import run

SUBJECTS = ("m1", "m2")


def counted(jobs):
    return Counter(job.rule for job in set(jobs.values()))


@pytest.mark.slow
@pytest.mark.parametrize("test_set", [False, True])
def test_shared_and_separate_jobs_give_the_same_tables(tmp_path, test_set):
    config = lab_config(FEATURES, subjects=SUBJECTS, bases=["cka", "brain_pc", "model_pc"])
    if test_set:
        config["datasets"][0]["test_images"] = "test.txt"
    for name in ("small", "large"):
        folder = write_lab(tmp_path / name, images=60, subjects=SUBJECTS, seeds=(1, 2, 3))
        (folder / "test.txt").write_text("\n".join(f"{number:03}" for number in range(10, 35)))
        # The second subject missed the first five images.
        kept = np.arange(120) % 60 >= 5
        np.save(folder / "m2.npy", np.load(folder / "m2.npy")[kept])
        pd.read_csv(folder / "m2.csv")[kept].to_csv(folder / "m2.csv", index=False)
        run(folder, config, "tables", large=name == "large")
        assert (folder / "results/lab/decompositions").exists() == (name == "large")
    for table in TABLES:
        small, large = (read_table(path) for path in tmp_path.glob(f"*/results/lab/{table}.tsv"))
        pd.testing.assert_frame_equal(small, large, rtol=1e-5, atol=1e-6)
        assert table != "pooled" or set(small["replicates"]) == {"trials", "subjects"}


def test_fifteen_subjects_rdms_reach_their_findings_in_ten_jobs(tmp_path):
    write_lab(tmp_path)
    (tmp_path / "images.csv").write_text("\n".join(["image", *(f"{n:03}" for n in range(40))]))
    config = lab_config(FEATURES, bases=["rsa"])
    config["datasets"][0]["subjects"] = [
        {"name": f"s{n}", "rdms": f"s{n}.npy", "image_table": "images.csv"} for n in range(15)
    ]
    for n in range(15):
        np.save(tmp_path / f"s{n}.npy", np.random.default_rng(n).random((2, 40 * 39 // 2)))
    assert counted(plans.jobs(tmp_path, config, large=False)).total() <= 10


def test_nsd_is_spread_over_jobs_without_being_told(tmp_path):
    population = {"name": "nets", "architecture": "small-resnet", "pretrained": False}
    config = {"datasets": [{"name": "nsd", "kind": "nsd", "sessions": 5}]}
    config["datasets"][0] |= {"source": "http://127.0.0.1:9", "subjects": [1, 2]}
    jobs = counted(plans.jobs(tmp_path, config | {"populations": [population]}, large=False))
    assert (jobs["score_channels"], jobs["decompose_brain"], jobs["score"]) == (2, 2, 0)


@pytest.mark.slow
def test_a_change_is_not_missed_when_the_shared_job_gains_an_output(tmp_path):
    """Snakemake alone would take the old file for current."""
    target = "results/lab/scores/m1/given/channel.h5"
    pretend_finished(write_lab(tmp_path), lab_config(FEATURES, bases=["channel"]), target)
    changed = lab_config(FEATURES, bases=["channel", "cka"], analysis={"seed": 1})
    assert reruns(tmp_path, changed, target) == {"score": 1}
