from pathlib import Path

import h5py
import numpy as np
import pytest

from integrated_reliability.datasets.demo import plan
from integrated_reliability.datasets.demo.brain import write_anatomy, write_betas
from integrated_reliability.datasets.demo.experiment import write_experiment
from tests.support.nsd_steps import responses_of


def test_the_nsd_reader_recovers_what_the_demo_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"seed": 0, "own_images": 200, "shared_images": 100, "sessions": 2}
    settings |= {"voxels": 60, "subject": 2}

    def path(pattern):
        return pattern.format(dataset="demo", number=2)

    write_experiment(path(plan.DESIGN), path(plan.STIMULI), settings)
    latent = np.random.default_rng(0).normal(size=(700, 1))
    with h5py.File("latents.h5", "w") as file:
        file["fully_explained"] = file["partly_missed"] = latent
    folder = Path(path(plan.BETAS_FOLDER))
    atlases = {name: path(pattern) for name, pattern in plan.ATLASES.items()}
    write_anatomy({**atlases, "ncsnr": folder / "ncsnr.nii.gz"}, settings)
    for session in (1, 2):
        output = folder / f"betas_session0{session}.hdf5"
        write_betas(path(plan.DESIGN), "latents.h5", output, {**settings, "session": session})

    entry = {"name": "demo", "kind": "nsd", "source": path(plan.FOLDER), "subjects": [2]}
    entry |= {"sessions": 2, "regions": list(atlases), "betas": "betas_fithrf"}
    responses = responses_of(entry, "subj02")
    assert responses.metadata["dropped_channels"] == 4
    assert responses.is_test.sum() == 300
    signal = latent[list(map(int, responses.images)), 0]
    explained = [np.corrcoef(signal, voxel)[0, 1] ** 2 for voxel in responses.values.T]
    assert np.mean(explained) == pytest.approx(0.35, abs=0.05)
