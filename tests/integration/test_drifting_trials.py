import numpy as np
import pandas as pd
import pytest

from integrated_reliability.notebook import analyse_all
from tests.support.drifting import recording
from tests.support.projects import FEATURES, subject
from tests.support.workflow import run


@pytest.mark.slow
def test_the_workflow_removes_drift_as_the_library_does_if_trials_have_an_order(tmp_path):
    features, values, images = recording(0, order="named", repeats=6)
    (tmp_path / "features").mkdir()
    for number, seed in enumerate(features):
        np.savez(tmp_path / "features" / f"seed{number}.npz", **seed)
    np.save(tmp_path / "listed.npy", values)
    (tmp_path / "listed.csv").write_text("\n".join(["image", *images]))
    np.save(tmp_path / "stacked.npy", values.reshape(400, 6, 30))
    (tmp_path / "stacked.csv").write_text("\n".join(["image", *images[::6]]))
    stacked = {"name": "stacked", "responses": "stacked.npy", "image_table": "stacked.csv"}
    stacked["axes"] = ["images", "repeats", "channels"]
    datasets = [
        {"name": one["name"], "kind": "files", "synthetic": True, "subjects": [one]}
        for one in (subject("listed"), stacked)
    ]
    datasets[0]["drift"] = "remove"
    options = {"bases": ["channel", "brain_pc", "model_pc"]}
    tables = [f"results/{name}/pooled.tsv" for name in ("listed", "stacked")]
    run(tmp_path, {"datasets": datasets, "populations": [FEATURES], **options}, *tables)

    listed, unordered = (pd.read_csv(tmp_path / table, sep="\t") for table in tables)
    expected = analyse_all(
        features, values, images, synthetic=True, drift="remove", **options
    ).pooled
    columns = ["drift", "r_yy", "r_yy_high", "asymptote", "asymptote_low"]
    np.testing.assert_allclose(listed[columns], expected[columns], atol=1e-3)
    assert (listed.query("ranks == 'all'").drift > 0.1).all()
    assert (unordered.drift == 0).all()
