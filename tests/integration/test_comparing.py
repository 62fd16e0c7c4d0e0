"""Two datasets, one with a test set and each subject's own images, ranked and predicted."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import analyse_all, baseline_features
from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.predictions import read_predictions
from integrated_reliability.storage.tables import read_table
from tests.support import networks
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.workflow import run

NETWORK = {"name": "net", "architecture": "small-resnet", "pretrained": False, "seeds": [1]}


@pytest.mark.slow
def test_own_images_a_test_set_predictions_and_the_ranking_across_datasets(tmp_path):
    write_lab(tmp_path, subjects=("m1", "m2"))
    networks.write_images(tmp_path / "own", networks.pixels(40, seed=1))
    (tmp_path / "test.txt").write_text("\n".join(f"{number:03}" for number in range(12)))
    config = lab_config(
        NETWORK | {"layers": ["stage1"], "preprocess": {"size": 8}},
        subjects=("m1", "m2"),
        bases=["model_pc"],
    )
    (lab,) = config["datasets"]
    config["datasets"].append(lab | {"name": "plain", "subjects": lab["subjects"][:1]})
    lab["test_images"], lab["subjects"][1]["images"] = "test.txt", "own"
    run(tmp_path, config, "tables", "predictions")

    results = tmp_path / "results"
    found = read_predictions(results / "lab/predictions/m2/net.h5", "stage1")
    assert found.observed.images == [f"own/{number:03}.png" for number in range(12)]
    assert found.values.shape == (1, 12, 6)
    sets = list(results.glob("lab/activations/net/*/*.h5"))
    first, second = SeedActivations(sets, ["stimuli/000.png", "own/000.png"])["stage1"]
    assert not np.allclose(first, second)
    pooled = read_table(results / "lab/pooled.tsv")
    assert set(pooled["replicates"]) == {"trials"}
    assert set(pooled["n_stimuli"]) == {12}
    assert read_table(results / "ranking.tsv")["dataset"].tolist() == [
        "all datasets",
        "lab",
        "plain",
    ]


@pytest.mark.slow
def test_a_baseline_joins_without_a_refit_and_python_gives_the_same_gains(tmp_path):
    write_lab(tmp_path, images=80, subjects=("m1", "m2"))
    config = lab_config(FEATURES, subjects=("m1", "m2"), bases=["channel", "cka"])
    run(tmp_path, config, "tables")
    assert read_table(tmp_path / "results/lab/added.tsv").empty
    scores = tmp_path / "results/lab/scores/m1/given/channel.h5"
    written = scores.stat().st_mtime_ns
    config["populations"].append({"name": "pixels", "architecture": "baseline/pixels"})
    run(tmp_path, config, "tables")
    assert scores.stat().st_mtime_ns == written

    expected = analyse_all(
        {
            "given": [np.load(path) for path in sorted(tmp_path.glob("features/*.npz"))],
            "pixels": [baseline_features("baseline/pixels", tmp_path / "stimuli")],
        },
        {name: np.load(tmp_path / f"{name}.npy") for name in ("m1", "m2")},
        2 * [f"{number:03}.png" for number in range(80)],
        stimuli=tmp_path / "stimuli",
        baselines=["pixels"],
        bases=config["bases"],
    ).added
    found = read_table(tmp_path / "results/lab/added.tsv")
    same = ["subject", "basis", "population", "beyond_is_baseline", "added", "added_high"]
    pd.testing.assert_frame_equal(found[same], expected[same], atol=1e-3, check_dtype=False)
    assert found["added"].max() > 0.3
