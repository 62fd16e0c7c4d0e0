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
    files = {"design": demo.path(release.DESIGN), "stimuli": demo.path(release.STIMULI)}
    write_experiment(files, seed=0, shared_images=100, own_images=200)
    latent = np.random.default_rng(0).normal(size=(700, 1))
    with h5py.File("latents.h5", "w") as file:
        file["fully_explained"] = file["partly_missed"] = latent
    maps = map(demo.path, demo.region_keys("subj02") + release.ncsnr(demo.where("subj02")))
    names = [*demo.entry["regions"], "ncsnr"]
    write_anatomy(dict(zip(names, maps, strict=True)), subject=2, voxels=60)
    for session in (1, 2):
        files |= {"latents": "latents.h5", "betas": demo.path(*demo.betas_keys("subj02", session))}
        write_betas(files, seed=0, voxels=60, sessions=2, subject=2, session=session)

    responses = responses_of(entry, "subj02")
    assert responses.metadata["dropped_channels"] == 4
    assert responses.is_test.sum() == 300
    signal = latent[list(map(int, responses.images)), 0]
    explained = [np.corrcoef(signal, voxel)[0, 1] ** 2 for voxel in responses.values.T]
    assert np.mean(explained) == pytest.approx(0.35, abs=0.05)
