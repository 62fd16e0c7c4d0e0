"""A new basis is one module, its registration and its name in the schema."""

import shutil

import numpy as np
import pytest

from integrated_reliability.storage.tables import read_table
from tests.support.projects import FEATURES, copy_workflow, lab_config, write_lab
from tests.support.workflow import ROOT, run

REGISTRATION = """

def _mean_activity():
    from integrated_reliability.analysis.toy_basis import MeanActivity

    return MeanActivity


BASES["toy"] = BasisEntry("score_toy", _mean_activity, costs.score_channels, _mean_activity)
"""


@pytest.mark.slow
def test_a_toy_basis_runs_between_trials_and_between_subjects(tmp_path):
    checkout, lab = copy_workflow(tmp_path / "checkout"), tmp_path / "lab"
    analysis = checkout / "workflow/scripts/integrated_reliability/analysis"
    shutil.copy(ROOT / "tests/support/toy_basis.py", analysis)
    with (analysis / "registry.py").open("a") as registry:
        registry.write(REGISTRATION)
    schema = checkout / "workflow/schemas/config.schema.yaml"
    schema.write_text(schema.read_text().replace("enum: [channel,", "enum: [toy, channel,"))

    lab.mkdir()
    write_lab(lab, images=200, subjects=("m1", "m2"))
    rng = np.random.default_rng(1)
    signal = np.mean([np.load(path)["late"].mean(axis=1) for path in lab.glob("features/*")], 0)
    for name in ("m1", "m2"):
        np.save(lab / f"{name}.npy", np.tile(signal, 2)[:, None] + rng.normal(size=(400, 6)))
    config = lab_config(FEATURES, subjects=("m1", "m2"), bases=["toy"])
    run(lab, config, "results/lab/reliability.tsv", "results/lab/pooled.tsv", root=checkout)

    table = read_table(lab / "results/lab/reliability.tsv")
    assert table["replicates"].tolist() == ["trials", "trials", "subjects"]
    assert table["corrected"].between(0.9, 1.2).all()
    assert (read_table(lab / "results/lab/pooled.tsv")["control"] == 1).all()
