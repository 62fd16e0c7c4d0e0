"""The demo's stimuli and trial order, written as NSD writes its own."""

from collections.abc import Mapping

import h5py
import numpy as np
from scipy.io import savemat

from integrated_reliability.datasets.demo.pictures import SHAPES, draw_picture
from integrated_reliability.storage.atomic import atomic_path

SUBJECTS = 3
REPEATS = 3


def write_experiment(design: str, brick: str, settings: Mapping[str, int]) -> None:
    """Write nsd_expdesign.mat, which counts from 1, and nsd_stimuli.hdf5."""
    random = np.random.default_rng([settings["seed"], 2])
    shared, own = settings["shared_images"], settings["own_images"]
    numbers = 1 + random.permutation(shared + SUBJECTS * own)
    sharedix = np.sort(numbers[:shared])
    own_numbers = numbers[shared:].reshape(SUBJECTS, own)
    fields = {
        "sharedix": sharedix,
        "subjectim": np.hstack([np.tile(sharedix, (SUBJECTS, 1)), own_numbers]),
        "masterordering": 1 + random.permutation(np.repeat(np.arange(shared + own), REPEATS)),
    }
    with atomic_path(design) as partial:
        savemat(partial, fields)
    with atomic_path(brick) as partial, h5py.File(partial, "w", locking=False) as file:
        shapes = random.choice(list(SHAPES), len(numbers))
        file["imgBrick"] = np.stack([draw_picture(shape, random) for shape in shapes])
