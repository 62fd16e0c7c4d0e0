"""Train the teacher networks, and store the brain's latent signals for every stimulus."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from integrated_reliability.common.progress import progress
from integrated_reliability.datasets.demo.design import SIMILARITY
from integrated_reliability.datasets.demo.truth import diluted, shared_latents
from integrated_reliability.images.resizing import resize_picture
from integrated_reliability.networks.checkpoints import load_trained
from integrated_reliability.networks.extractor import pooled_activations
from integrated_reliability.networks.runtime import one_thread
from integrated_reliability.networks.training import train_checkpoint
from integrated_reliability.networks.training_images import store_training_images
from integrated_reliability.storage import container

FORMAT_VERSION = 1
# Far from the seeds that people give their populations.
_FIRST_SEED = 1_000_001


def write_latents(labelled: str, brick: str, output: str, settings: Mapping[str, Any]) -> None:
    """Store (images, latents) for each region; an image's row is its nsdId."""
    preprocess, layer = settings["preprocess"], settings["layer"]
    with h5py.File(brick, "r", locking=False) as file:
        stimuli = np.stack(
            [resize_picture(Image.fromarray(each), preprocess) for each in file["imgBrick"][()]]
        )
    features = []
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        images, weights = str(Path(scratch, "images.h5")), str(Path(scratch, "seed.safetensors"))
        store_training_images(labelled, images, {**preprocess, "crop": None})
        for seed in progress(range(_FIRST_SEED, _FIRST_SEED + settings["teachers"]), "teachers"):
            logging.info("Teacher with seed %d", seed)
            training = {"recipe": settings["recipe"], "preprocess": preprocess, "device": "cpu"}
            train_checkpoint(images, weights, {**training, "seed": seed})
            network = load_trained(settings["architecture"], weights)
            found = pooled_activations(network, stimuli, [layer], settings["pooling"], preprocess)
            features.append(found[layer])
    latents = shared_latents(features)
    random = np.random.default_rng([settings["seed"], 3])
    about = {**settings, "synthetic": True, "similarity": SIMILARITY}
    with container.create(output, "demo latents", FORMAT_VERSION, about) as file:
        for region, similarity in SIMILARITY.items():
            file[region] = diluted(latents, similarity, random).astype(np.float32)
