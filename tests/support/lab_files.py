"""Small synthetic recordings, saved as labs save them."""

from itertools import combinations
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
from PIL import Image

from integrated_reliability.datasets.files.responses import load_responses
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study

AFFINE = np.array([[-2.0, 0, 0, 40], [0, 2, 0, -60], [0, 0, 2.5, -10], [0, 0, 0, 1]])
FEATURES = {"name": "precomputed", "features": "seed*.npz"}


def recordings(images=30, repeats=3, channels=6, reliability=0.5, seed=0):
    """Values (repeats x images, channels) of a planted reliability, and each trial's image."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(images, channels))
    noise = rng.normal(size=(repeats, images, channels))
    values = np.sqrt(reliability) * signal + np.sqrt(1 - reliability) * noise
    names = [f"im{number:04}.png" for number in range(images)]
    return values.reshape(-1, channels).astype(np.float32), names * repeats


def pair_correlation(responses):
    """The mean correlation between repeats, by plain loops; all images have as many repeats."""
    order = np.argsort(responses.images, kind="stable")
    cube = responses.values[order].reshape(len(set(responses.images)), -1, len(responses.channels))
    return np.mean(
        [
            np.corrcoef(cube[:, first, channel], cube[:, second, channel])[0, 1]
            for first, second in combinations(range(cube.shape[1]), 2)
            for channel in range(cube.shape[2])
        ]
    )


def save(values, images, stem="m1", **columns):
    """Write the plain case into the working folder, and give the subject's config entry."""
    np.save(f"{stem}.npy", values)
    pd.DataFrame({"image": images, **columns}).to_csv(f"{stem}.csv", index=False)
    return {"name": stem, "responses": f"{stem}.npy", "trials": f"{stem}.csv"}


def save_images(names, folder="stimuli"):
    """Write a picture for each name, filled with its position."""
    for position, name in enumerate(dict.fromkeys(names)):
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (position % 256,) * 3).save(Path(folder, name))
    return str(folder)


def save_matlab_73(path, **arrays):
    """Write what MATLAB does: HDF5 behind a text header, with each array's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array.T, compression="gzip")
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_volume(path, volume, affine=AFFINE):
    nib.save(nib.Nifti1Image(volume, affine), path)
    return path


def config_of(*subjects, bases=None, populations=(FEATURES,), **keys):
    dataset = {"name": "lab", "kind": "files", "subjects": list(subjects), **keys}
    return {"datasets": [dataset], "populations": list(populations)} | (
        {"bases": bases} if bases else {}
    )


def dataset_of(*subjects, **keys):
    return Study.of(resolve(config_of(*subjects, **keys))).datasets[keys.get("name", "lab")]


def load(subject, **keys):
    """Read a subject as its job does, with the schema's checks and defaults."""
    return load_responses(dataset_of(subject, **keys).recording(subject["name"]))


def inspected(*subjects, **keys):
    study = Study.of(resolve(config_of(*subjects, **keys)))
    return study.datasets[keys.get("name", "lab")].inspect(study.needs)
