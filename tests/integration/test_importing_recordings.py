"""The rules that store a lab's recordings and the V4 recordings."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from integrated_reliability.datasets.v4 import FILES
from integrated_reliability.storage.responses import read_responses
from tests.support.lab_files import FEATURES, config_of, recordings, save, save_images
from tests.support.server import serve
from tests.support.workflow import planned, real_data, run

pytestmark = pytest.mark.slow
VALUES, IMAGES = recordings()
FIRST, SECOND = (f"results/lab/responses/{name}.h5" for name in ("m1", "m2"))
V4 = "results/v4/responses/monkey.h5"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    project = tmp_path / "my project"
    project.mkdir()
    monkeypatch.chdir(project)
    names = sorted({*IMAGES, *(f"image{number:04}.jpg" for number in range(1, 641))})
    for seed in (1, 2):
        layer = np.random.default_rng(seed).normal(size=(len(names), 4))
        np.savez(f"seed{seed}.npz", image=names, layer=layer)
    return project


def test_a_subject_is_read_again_only_when_its_own_files_or_keys_change(folder):
    first, second = save(VALUES, IMAGES), save(-VALUES, IMAGES, "m2")
    images = save_images(IMAGES)
    run(folder, config_of(first, images=images), FIRST)
    np.testing.assert_array_equal(read_responses(FIRST).values, VALUES)

    Path("m1.npy").touch()
    save_images(["spare.png"])
    assert not planned(folder, config_of(first, images=images), FIRST)
    both = config_of(first, second, images=images)
    assert planned(folder, both, FIRST, SECOND, large=True) == {"import_responses": 1}
    assert planned(folder, config_of(first, images=images, synthetic=True), FIRST)
    save(VALUES, IMAGES[::-1])
    os.utime("m1.csv", (0, 0))
    for config in (both, config_of(first, images=images)):
        assert planned(folder, config, FIRST) == {"import_responses": 1}


def test_an_unknown_image_is_named_and_leaves_no_output(folder):
    config = config_of(save(VALUES, IMAGES), images=save_images(IMAGES[:29]))
    assert "are not in stimuli: 'im0029.png'" in run(folder, config, FIRST, succeeds=False)
    assert not list(folder.glob("results/**/*.h5"))


def v4_config(source):
    return {"datasets": [{"name": "v4", "kind": "v4", "source": source}], "populations": [FEATURES]}


def test_v4_is_downloaded_once(folder, tmp_path):
    for file in FILES:
        (tmp_path / file.folder).mkdir()
        shutil.copy(real_data("v4") / file.name, tmp_path / file.folder)
    with serve(tmp_path) as server:
        run(folder, v4_config(server.url), V4)
        assert read_responses(V4).values.shape == (4840, 50)
        Path(V4).unlink()
        assert planned(folder, v4_config(server.url), V4) == {"import_responses": 1}


def test_a_v4_download_with_another_checksum_is_not_kept(folder, tmp_path):
    for file in FILES:
        (tmp_path / file.folder).mkdir()
        (tmp_path / file.folder / file.name).write_bytes(bytes(1000))
    with serve(tmp_path) as server:
        printed = run(folder, v4_config(server.url), V4, succeeds=False)
    assert "Error: " in printed
    assert any(file.sha256 in printed.partition("Error: ")[2].splitlines()[0] for file in FILES)
    assert not list(folder.glob("resources/v4/[!.]*"))
