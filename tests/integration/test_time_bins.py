"""Synthetic responses with a time axis, through the jobs of a large dataset."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import analyse_all
from integrated_reliability.pipeline.layout import TABLES
from integrated_reliability.simulation.experiment import Experiment
from integrated_reliability.simulation.time_course import simulate_time_course
from integrated_reliability.storage.tables import read_table, write_table
from tests.support.workflow import run


@pytest.mark.slow
def test_the_workflow_gives_the_notebooks_tables(tmp_path):
    amplitude = np.repeat([0, 1, 0.5], 2)
    made = simulate_time_course(Experiment(90, 0, 5, 4, 2), amplitude, 0.5, 0, subjects=2)
    responses = dict(zip("ab", made.responses, strict=True))
    for number, seed in enumerate(made.features):
        np.savez(tmp_path / f"seed{number}.npz", **seed)
    for name, values in responses.items():
        np.save(tmp_path / f"{name}.npy", values)
    pd.DataFrame({"image": made.images}).to_csv(tmp_path / "trials.csv", index=False)
    axis = {"axes": ["trials", "channels", "time"], "times": {"start": -40, "step": 20}}
    options = {"bases": ["channel", "model_pc"], "verdicts": {"summary_window": [0, 40]}}
    keys = {"bin_width": 40, "synthetic": True}
    subjects = [{"name": n, "responses": f"{n}.npy", "trials": "trials.csv", **axis} for n in "ab"]
    config = {
        "datasets": [{"name": "eeg", "kind": "files", "subjects": subjects, **keys}],
        "populations": [{"name": "population", "features": "seed*.npz"}],
    }
    run(tmp_path, config | options, "tables", large=True)
    results = analyse_all(made.features, responses, made.images, **axis, **options, **keys)
    assert set(results.time_course["peak_time"]) == {20}
    assert set(results.ranking["window"]) == {"20 to 20 ms"}
    for name in TABLES:
        write_table(tmp_path / "notebook.tsv", getattr(results, name))
        tables = map(read_table, [tmp_path / f"results/eeg/{name}.tsv", tmp_path / "notebook.tsv"])
        pd.testing.assert_frame_equal(*tables, rtol=1e-3, atol=1e-4)
