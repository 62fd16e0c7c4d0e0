"""Two datasets, one with a test set and each subject's own images, ranked and predicted."""

import numpy as np
import pytest

from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.predictions import read_predictions
from integrated_reliability.storage.tables import read_table
from tests.support import networks
from tests.support.projects import lab_config, write_lab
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
