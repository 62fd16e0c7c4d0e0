"""Populations through the real rules, from their files to their activations."""

import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from integrated_reliability.networks.extractor import pooled_activations
from integrated_reliability.storage.activations import SeedActivations, read_metadata
from integrated_reliability.storage.tables import read_table
from tests.support import hub, networks
from tests.support.server import serve
from tests.support.workflow import planned, run

pytestmark = pytest.mark.slow
IMAGES = networks.pixels(30)
NAMES = [f"{number:03}.png" for number in range(len(IMAGES))]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my project"
    networks.write_images(folder / "stimuli", IMAGES)
    (folder / "trials.csv").write_text("\n".join(["image", *NAMES, *NAMES]))
    np.save(folder / "responses.npy", np.random.default_rng(0).normal(size=(2 * len(NAMES), 4)))
    return folder


def config(*populations):
    subject = {"name": "m1", "responses": "responses.npy", "trials": "trials.csv"}
    dataset = {"name": "mine", "kind": "files", "images": "stimuli", "subjects": [subject]}
    return {"datasets": [dataset], "populations": list(populations)}


def activations(population, *seeds, stimulus_set="images"):
    return [f"results/mine/activations/{population}/{stimulus_set}/{seed}.h5" for seed in seeds]


def test_a_labs_checkpoints_are_extracted_and_rerun_exactly(folder):
    networks.write_lab(folder)
    (folder / "stimuli" / "unused.png").write_text("damaged")
    lab, targets = networks.LAB_POPULATION, activations("lab", "seed1", "seed2")
    run(folder, config(lab), *targets)

    reference = networks.lab_network(2)
    expected = reference.stage2(reference.stage1(networks.normalised(IMAGES))).flatten(1)
    found = SeedActivations([folder / targets[1]], NAMES)["stage2"]
    np.testing.assert_allclose(found, expected.detach(), atol=1e-5)
    first, second = (read_metadata(folder / target) for target in targets)
    assert (first["population"], first["seed"], first["synthetic"]) == ("lab", "seed1", False)
    assert first["weights_sha256"] != second["weights_sha256"]
    assert first["left_out"] == ["unused.png"]

    def jobs():
        return planned(folder, config(lab), *targets)

    for name in ("labnet.py", "seeds/seed1.pt", "stimuli/000.png", "stimuli"):
        os.utime(folder / name)
    networks.write_lab(folder, seeds=[3])
    assert jobs() == {}
    torch.save(networks.lab_network(9).state_dict(), folder / "seeds" / "seed2.pt")
    os.utime(folder / "seeds" / "seed2.pt", (0, 0))
    assert jobs() == {"extract_activations": 1}
    (folder / "lab_blocks.py").write_text(networks.LAB_BLOCKS.replace("Tanh", "ReLU"))
    assert jobs() == {"extract_activations": 2}
    Image.fromarray(255 - IMAGES[0]).save(folder / "stimuli" / "000.png")
    assert jobs() == {"resize_images": 1, "extract_activations": 2}


def test_seeds_are_trained_and_features_imported(folder):
    networks.write_classes(folder / "classes")
    np.savez(folder / "stimuli.npz", pixels=IMAGES[::-1], names=NAMES[::-1])
    recipe = {"images": "classes", "widths": [4, 8], "epochs": 15, "batch_size": 8}
    trained = {"name": "small", "train": recipe, "seeds": [3], "preprocess": {"size": 8}}
    np.savez(folder / "f1.npz", image=NAMES, late=IMAGES[:, 0, 0])
    both = config(trained, {"name": "given", "features": "f*.npz", "synthetic": True})
    both["datasets"][0]["images"] = "stimuli.npz"
    (network,) = activations("small", "seed3")
    (features,) = activations("given", "f1", stimulus_set="all")
    run(folder, both, "results/networks/small/accuracy.tsv", network, features)

    row = read_table(folder / "results/networks/small/accuracy.tsv").iloc[0]
    assert (row.seed, row.accuracy, row.training_images, row.test_images) == ("seed3", 1, 36, 4)
    assert read_metadata(folder / network)["units"] == {"stem": 256, "stage1": 128}
    np.testing.assert_array_equal(
        SeedActivations([folder / features], NAMES)["late"], IMAGES[:, 0, 0]
    )
    assert read_metadata(folder / features)["synthetic"]


def test_a_zoo_is_downloaded_once_and_then_needs_no_server(folder, tmp_path):
    reference = networks.zoo_network(6)
    (tmp_path / "served").mkdir()
    members = {networks.zoo_member(6): networks.saved(reference.state_dict())}
    networks.write_zip(tmp_path / "served" / "zoo.zip", members)
    zoo = {"name": "zoo", "architecture": networks.ZOO, "seeds": [6], "preprocess": {"size": 8}}
    with serve(tmp_path / "served") as server:
        zoo["zoo"] = {"source": f"{server.url}/zoo.zip?download=1"}
        run(folder, config(zoo), "download")
    shutil.rmtree(tmp_path / "served")
    (target,) = activations("zoo", "seed6")
    run(folder, config(zoo), target)

    imagenet = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    found = SeedActivations([folder / target], NAMES)
    authors = {"kind": "max", "grid": 1}
    expected = pooled_activations(reference, IMAGES, list(found), authors, imagenet)
    assert len(found) == 9
    for layer, values in expected.items():
        np.testing.assert_allclose(found[layer], values, atol=1e-5)


def test_download_covers_training_images_and_pretrained_weights(folder):
    pretrained = {"name": "timm", "architecture": "timm/resnet18.a1_in1k", "layers": ["layer4"]}
    jobs = planned(folder, config(pretrained, {"name": "cifar", "train": {}}), "download")
    assert (jobs["download_weights"], jobs["download_cifar10"]) == (1, 1)


def test_a_hugging_face_model_runs_offline_after_its_download(folder, tmp_path, monkeypatch):
    reference = hub.save_vit(tmp_path / "hub" / "lab" / "tiny")
    model = {"name": "vit", "architecture": "hf/lab/tiny", "pooling": {"tokens": "class"}}
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    with hub.serve_hub(tmp_path / "hub") as (url, _):
        monkeypatch.setenv("HF_ENDPOINT", url)
        run(folder, config(model), "download")
    shutil.rmtree(tmp_path / "cache")
    (target,) = activations("vit", "pretrained")
    run(folder, config(model), target)

    resized = [Image.fromarray(each).resize((16, 16), Image.Resampling.BILINEAR) for each in IMAGES]
    inputs = networks.normalised(resized, {"mean": [0.5], "std": [0.5]})
    states = reference(inputs, output_hidden_states=True).hidden_states[1:]
    for found, state in zip(
        SeedActivations([folder / target], NAMES).values(), states, strict=True
    ):
        np.testing.assert_allclose(found, state[:, 0].detach(), atol=1e-5)
    assert read_metadata(folder / target)["published"] == f"hf/lab/tiny@{hub.COMMIT}"
