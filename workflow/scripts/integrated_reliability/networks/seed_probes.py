"""Load each seed and show it fixed images, to find faulty seeds and copies before any job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks import job_settings, plan
from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.checkpoints import equal_but_for_rounding, sample_weights
from integrated_reliability.networks.extractor import Activations, Extractor, agree
from integrated_reliability.networks.loading import load_network
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.storage.copies import find_originals

_IMAGES = 16


class Recording(NamedTuple):
    """What an Extractor needs beside the network."""

    layers: Sequence[str]
    pooling: Settings
    preprocess: Settings


class Probe(NamedTuple):
    """A seed's activations (images, units), and some of its weights if they came from a file."""

    activations: Activations
    weights: torch.Tensor | None


def _varied_pixels(count: int, size: int) -> np.ndarray:
    """Make fixed images, uint8 (count, size, size, 3), of many colours, grains and contrasts."""
    generator, pictures = np.random.default_rng(0), []
    for _ in range(count):
        down, right = np.arange(size) * 2 ** generator.integers(1, 7, (2, 1)) // size
        checks = generator.normal(size=(64, 64, 3))[down][:, right]
        pictures.append(generator.uniform(50, 205, 3) + checks @ generator.normal(0, 30, (3, 3)))
    return np.clip(pictures, 0, 255).astype(np.uint8)


def probe_seed(
    population: Settings, seed: str, path: str | None, recording: Recording | None, *, rebuild: bool
) -> Probe | None:
    """Load a seed, and run it if `recording` is known. `rebuild` tries its architecture too."""
    architecture = settings_of.architecture(population)
    weights = job_settings.weights(population, seed)
    network = load_network(architecture, weights, path)
    if recording is None:
        return None
    try:
        extractor = Extractor(network, *recording)
    except InputError as error:
        raise InputError(f"{path or seed}: {error}") from error
    if rebuild and weights["origin"] == "checkpoints":
        again = Extractor(load_network(architecture, weights, path, seed=1), *recording).probe()
        if not all(agree(values, again[key], 1e-5) for key, values in extractor.probe().items()):
            raise InputError(
                f"{architecture['name']} draws random values that its checkpoints do not hold. "
                "Register them as buffers, and save the checkpoints again."
            )
    if len(plan.seeds(population)) == 1:
        return None
    extractor.batch_size = min(extractor.batch_size, _IMAGES)
    batches = list(extractor.batches(_varied_pixels(_IMAGES, recording.preprocess["size"])))
    activations = {key: np.concatenate([each[key] for each in batches]) for key in batches[0]}
    return Probe(activations, sample_weights(network) if path else None)


def find_seed_originals(probes: Sequence[Probe]) -> dict[str, list[int]]:
    """Give each layer's `find_originals`."""
    # Deep layers magnify the rounding of half-precision weights until it passes for a difference.
    distinct: list[Probe] = []
    for probe in probes:
        distinct.append(next((each for each in distinct if _same_weights(each, probe)), probe))
    return {
        layer: find_originals([probe.activations[layer] for probe in distinct])
        for layer in probes[0].activations
    }


def _same_weights(first: Probe, second: Probe) -> bool:
    if first.weights is None or second.weights is None:
        return False
    return equal_but_for_rounding(first.weights, second.weights)
