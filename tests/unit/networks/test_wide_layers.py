import shutil
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks import npz
from integrated_reliability.networks.extraction import extract_activations
from integrated_reliability.networks.features import import_features, open_features
from integrated_reliability.pipeline.check import check
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.plan import Plan
from integrated_reliability.pipeline.study import Study
from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.stimuli import write_stimuli
from tests.support.networks import normalised, pixels, source, write_images


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_layer_of_a_million_units_is_stored_in_tall_tiles():
    names, images = [str(number) for number in range(5)], pixels(5, 64)
    write_stimuli("images.h5", names, images, {"images_sha256": None, "left_out": []})
    keys = {"layers": ["0"], "pooling": {"kind": "none"}, "preprocess": {"size": 64}}
    job = source(architecture="small-resnet", pretrained=False, **keys).extraction_job("seed1", 5)
    network = nn.Sequential(nn.Conv2d(3, 256, 1))
    extract_activations(lambda *_: network, "", "images.h5", "out.h5", job.params)
    expected = network(normalised(images, job.params["preprocess"])).flatten(1).detach().numpy()
    assert np.abs(SeedActivations(["out.h5"], names)["0"] - expected).max() < 1e-5
    with h5py.File("out.h5") as file:
        assert file["layers/0"].chunks[0] == len(names)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "u1", "?"])
def test_features_are_read_in_parts_however_they_were_saved(monkeypatch, save, order, dtype):
    monkeypatch.setattr(npz, "_MAPPED_BYTES", 1000)
    values = np.random.default_rng(0).integers(0, 9, (70, 30)).astype(dtype, order=order)
    save("f.npz", image=np.arange(70), late=values)
    import_features("f.npz", "f.h5", {"layers": None})
    np.testing.assert_array_equal(SeedActivations(["f.h5"], [*map(str, range(70))])["late"], values)
    with open_features("f.npz", None) as file:
        rows = np.array([69, 3, 40])
        np.testing.assert_array_equal(file.read("late")[rows, 5:20], values[rows, 5:20])


def test_a_damaged_value_is_noticed():
    np.savez("f.npz", image=np.arange(100), late=np.ones((100, 100)))
    content = bytearray(Path("f.npz").read_bytes())
    content[50_000] ^= 1
    Path("f.npz").write_bytes(content)
    with pytest.raises(InputError, match="CRC"):
        import_features("f.npz", "f.h5", {"layers": None})


def test_importing_takes_memory_that_does_not_grow_with_the_images():
    def peak(count):
        np.savez("f.npz", image=np.arange(count), late=np.ones((count, 5000)))
        tracemalloc.start()
        import_features("f.npz", "f.h5", {"layers": None})
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(1500) < 1.2 * peak(150)


def test_a_disk_without_room_is_refused_by_the_check_and_by_the_job(monkeypatch):
    def problems(free):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
        return check(Plan(Study.of(resolve(config)))).problems

    names = [f"{number:03}.png" for number in range(30)]
    write_images(Path("stimuli"), pixels(30))
    Path("m1.csv").write_text("\n".join(["image", *names, *names]))
    np.save("m1.npy", np.random.default_rng(0).normal(size=(60, 4)))
    np.savez("f.npz", image=names, late=pixels(30))
    subject = {"name": "m1", "responses": "m1.npy", "trials": "m1.csv"}
    nets = {"name": "nets", "architecture": "small-resnet", "pretrained": False, "layers": ["stem"]}
    config = {
        "datasets": [{"name": "lab", "kind": "files", "images": "stimuli", "subjects": [subject]}],
        "populations": [nets, {"name": "given", "features": "f.npz"}],
    }
    needed = 4 * 30 * (5 * 16 * 32 * 32 + 192)
    assert problems(needed + 1) == []
    assert "The activations need" in problems(needed - 1)[0]
    assert problems(1000)
    with pytest.raises(InputError, match="free some space"):
        import_features("f.npz", "f.h5", {"layers": None})
    assert not Path("f.h5").exists()
