"""Other subjects, the joint layer and folders of images, through the workflow."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import analyse_all, baseline_features
from integrated_reliability.storage.tables import read_table
from tests.support import networks
from tests.support.projects import FEATURES, lab_config, write_lab
from tests.support.workflow import run

OTHERS = {"name": "others", "architecture": "baseline/other-subjects"}
SUBJECTS = ("m1", "m2", "m3")
KEYS = ["population", "layer", "subject", "basis", "replicates", "ranks"]


@pytest.mark.slow
@pytest.mark.parametrize("large", [False, True])
def test_the_workflow_gives_the_numbers_of_python(tmp_path, large):
    write_lab(tmp_path, images=50, subjects=SUBJECTS)
    rng, blocks = np.random.default_rng(0), [f"block{number}" for number in range(50)]
    pixels = networks.pixels(100)
    for number, block in enumerate(blocks):
        networks.write_images(tmp_path / "blocks" / block, pixels[2 * number : 2 * number + 2])
    files = [f"{block}/{number:03}.png" for block in blocks for number in range(2)]
    seeds = []
    for path in sorted(tmp_path.glob("features/*.npz")):
        late = np.repeat(np.load(path)["late"], 2, axis=0) + rng.normal(size=(100, 5))
        seeds.append({"image": files, "late": late, "wide": rng.normal(size=(100, 70))})
        np.savez(path, **seeds[-1])
    for name in SUBJECTS:
        (tmp_path / f"{name}.csv").write_text("\n".join(["image", *blocks, *blocks]))
    baseline = {"name": "pixels", "architecture": "baseline/pixels"}
    bases = ["cka"] if large else ["channel", "model_pc"]
    config = lab_config(
        OTHERS, FEATURES | {"joint": True}, baseline, subjects=SUBJECTS, bases=bases
    )
    config["datasets"][0]["images"] = "blocks"
    run(tmp_path, config, "tables", large=large)
    pixels = baseline_features("baseline/pixels", tmp_path / "blocks")
    expected = analyse_all(
        {"others": OTHERS["architecture"], "given": seeds, "pixels": [pixels]},
        {name: np.load(tmp_path / f"{name}.npy") for name in SUBJECTS},
        2 * blocks,
        stimuli=tmp_path / "blocks",
        joint=True,
        bases=bases,
    ).pooled
    found = read_table(tmp_path / "results/lab/pooled.tsv")
    assert {"joint", "same region", "pixels"} < set(found["layer"])
    found, expected = (own.set_index(KEYS)["r_xy"] for own in (found, expected))
    pd.testing.assert_series_equal(found, expected, atol=1e-4, check_index_type=False)


@pytest.mark.slow
def test_one_subject_is_refused_before_any_job(tmp_path):
    printed = run(write_lab(tmp_path), lab_config(OTHERS), "tables", succeeds=False)
    assert "'m1' is its dataset's only one" in printed
    assert not (tmp_path / "results").exists()
