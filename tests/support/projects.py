"""Small synthetic projects, and what their runs leave behind."""

import shutil

import numpy as np

from tests.support import networks
from tests.support.workflow import ROOT

SMALLEST_DEMO = {
    "datasets": [
        {"name": "demo", "kind": "demo", "subjects": [1], "sessions": 2, "voxels": 10}
        | {"own_images": 60, "shared_images": 30, "training_images": 64, "teachers": 2}
    ],
    "populations": [
        {
            "name": "small-resnet",
            "synthetic": True,
            "seeds": [1, 2],
            "train": {
                "images": "results/demo/synthetic/training-images.zip",
                "widths": [8, 16],
                "epochs": 1,
                "batch_size": 32,
            },
            "layers": ["stage1"],
            "pooling": {"grid": 1},
        }
    ],
    "analysis": {"components": 5},
    "simulation": {"stimuli": 50, "dimensions": 10},
    "figures": {"dpi": 50},
}
FEATURES = {"name": "given", "features": "features/seed*.npz"}
TRAINED = {
    "name": "trained",
    "seeds": [1, 2],
    "train": {"images": "classes", "widths": [4, 8], "epochs": 2, "batch_size": 8},
    "preprocess": {"size": 8},
}


def subject(name):
    return {"name": name, "responses": f"{name}.npy", "trials": f"{name}.csv"}


def lab_config(*populations, subjects=("m1",), **more):
    dataset = {"name": "lab", "kind": "files", "images": "stimuli", "synthetic": True}
    dataset["subjects"] = list(map(subject, subjects))
    return {"datasets": [dataset], "populations": list(populations), **more}


def write_lab(folder, images=40, channels=6, units=5, subjects=("m1",), seeds=(1, 2)):
    """Stimuli, responses to two trials of each, `FEATURES` that explain them, and classes."""
    random = np.random.default_rng(0)
    names = [f"{number:03}.png" for number in range(images)]
    networks.write_images(folder / "stimuli", networks.pixels(images))
    networks.write_classes(folder / "classes")
    shared = random.normal(size=(images, units))
    for name in subjects:
        signal = np.tile(shared @ random.normal(size=(units, channels)) / units**0.5, (2, 1))
        np.save(folder / f"{name}.npy", signal + random.normal(size=signal.shape))
        (folder / f"{name}.csv").write_text("\n".join(["image", *names, *names]))
    (folder / "features").mkdir()
    for seed in seeds:
        late = shared + 0.5 * random.normal(size=shared.shape)
        np.savez(folder / "features" / f"seed{seed}.npz", image=names, late=late)
    return folder


def copy_workflow(folder):
    """A checkout that a test may edit, with new dates on all its files."""
    for name in ("workflow", "profiles", "envs"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=skipped, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


def tables_of(folder, dataset="lab"):
    """The bytes of a dataset's result tables."""
    tables = {path.name: path.read_bytes() for path in (folder / "results" / dataset).glob("*.tsv")}
    assert "reliability.tsv" in tables
    return tables
