import h5py
import numpy as np
import pytest

from integrated_reliability.datasets.demo.brain import write_anatomy, write_betas
from integrated_reliability.datasets.demo.pictures import write_experiment
from integrated_reliability.datasets.nsd import release
from tests.support.nsd_steps import dataset_of, responses_of


def test_the_nsd_reader_recovers_what_the_demo_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = {"name": "demo", "kind": "demo", "subjects": [2], "sessions": 2}
    demo = dataset_of(entry)
    design = demo.path(release.DESIGN)
    write_experiment(design, demo.path(release.STIMULI), seed=0, shared=100, own=200)
    latent = np.random.default_rng(0).normal(size=(700, 1))
    with h5py.File("latents.h5", "w") as file:
        file["fully_explained"] = file["partly_missed"] = latent
    maps = [file.path for file in demo.region_files("subj02") + demo.ncsnr_files("subj02")]
    write_anatomy(dict(zip([*demo.regions, "ncsnr"], maps, strict=True)), subject=2, voxels=60)
    for session in (1, 2):
        output = demo.betas_files("subj02", session)[0].path
        write_betas(
            design, "latents.h5", output, seed=0, voxels=60, sessions=2, subject=2, session=session
        )

    responses = responses_of(entry, "subj02")
    assert responses.metadata["dropped_channels"] == 4
    assert responses.is_test.sum() == 300
    signal = latent[list(map(int, responses.images)), 0]
    explained = [np.corrcoef(signal, voxel)[0, 1] ** 2 for voxel in responses.values.T]
    assert np.mean(explained) == pytest.approx(0.35, abs=0.05)
