"""A lab's own files, from the check to the table."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import yaml

from integrated_reliability import analyse_all
from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.storage.tables import read_table, write_table
from tests.support import networks
from tests.support.lab_files import save_matlab_73, save_volume
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.workflow import run

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_lab(tmp_path, images=60, seeds=(1, 2, 3))


def check(config):
    Path("my.yaml").write_text(yaml.safe_dump(config))
    program = Path(sys.executable).with_name("integrated-reliability")
    return subprocess.run([program, "check", "my.yaml"], capture_output=True, text=True)


def test_the_workflow_and_the_notebook_give_the_same_tables(folder):
    run(folder, lab_config(FEATURES), "tables")
    results = analyse_all(
        [np.load(path) for path in sorted(folder.glob("features/*.npz"))],
        np.load("m1.npy"),
        pd.read_csv("m1.csv")["image"].tolist(),
        subject="m1",
        population="given",
        synthetic=True,
    )
    assert set(results.reliability["basis"]) == {"channel", "brain_pc", "model_pc"}
    for name in TABLES:
        write_table("notebook.tsv", getattr(results, name))
        pd.testing.assert_frame_equal(
            read_table(f"results/lab/{name}.tsv"), read_table("notebook.tsv"), rtol=1e-4, atol=1e-5
        )


def test_other_layouts_of_the_same_recordings_give_the_same_rows(folder):
    """tests/unit/files/test_formats.py holds every format to the same stored responses."""
    values, trials = np.load("m1.npy"), pd.read_csv("m1.csv")
    scipy.io.savemat("cube.mat", {"rates": values.reshape(2, 60, 6).T})
    trials[:60].to_csv("images.csv", index=False)
    save_matlab_73("turned.mat", rates=values.T)
    pd.DataFrame(values).to_csv("german.csv", sep=";", decimal=",")
    save_volume("betas.nii.gz", values.T.reshape(1, 1, 6, -1))
    save_volume("mask.nii", np.ones((1, 1, 6), np.uint8))
    config = lab_config(FEATURES, bases=["channel"])
    datasets = config["datasets"]
    for file, keys in {
        "turned.mat": {"trials": "m1.csv", "axes": ["channels", "trials"]},
        "cube.mat": {"image_table": "images.csv", "axes": ["channels", "images", "repeats"]},
        "german.csv": {"trials": "m1.csv"},
        "betas.nii.gz": {"trials": "m1.csv", "mask": "mask.nii"},
    }.items():
        # Within one dataset they would be refused, as copies of one subject.
        subject = {"name": "m1", "responses": file, **keys}
        datasets.append(datasets[0] | {"name": file.partition(".")[0], "subjects": [subject]})
    tables = [f"results/{dataset['name']}/reliability.tsv" for dataset in datasets]
    run(folder, config, *tables)
    first, *others = (read_table(path).drop(columns="dimension") for path in tables)
    assert first["corrected"].median() == pytest.approx(1, abs=0.15)
    for rows in others:
        pd.testing.assert_frame_equal(rows, first)


def test_the_check_counts_what_it_finds(folder):
    done = check(lab_config(FEATURES))
    assert done.returncode == 0
    for fact in ("120 trials of 60 images", "6 channels", "3 seeds", "No problems found"):
        assert fact in done.stdout


def test_all_mistakes_are_named_at_once_and_nothing_is_written(folder):
    np.save("m1.npy", np.load("m1.npy")[:-1])
    Path("labnet.py").write_text(networks.LABNET)
    Path("lab_blocks.py").write_text(networks.LAB_BLOCKS)
    Path("seeds").mkdir()
    Path("seeds/seed1.pt").write_text("no weights")
    config = lab_config(networks.LAB_POPULATION | {"layers": ["stage_2"]})
    for printed in (check(config).stderr, run(folder, config, succeeds=False)):
        for cause in ("m1.npy", "119", "'stage_2'", "'stage2'", "seed1.pt"):
            assert cause in printed.partition("Error: ")[2]
        assert "Traceback" not in printed
    assert [path for path in folder.glob("results/**/*") if path.is_file()] == []
