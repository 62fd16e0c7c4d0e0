"""Show each seed fixed images, to find faulty seeds and copies before any job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from integrated_reliability.guards.copies import find_originals
from integrated_reliability.networks.checkpoints import weights_sha256
from integrated_reliability.networks.extractor import Activations, Extractor

# The fewest that the check for copies takes.
_IMAGES = 16
# A map of more units is kept as its channels' means, so that all seeds fit in memory.
_MOST_UNITS = 2048


class Probe(NamedTuple):
    """A seed's activations (images, units), and the hashes of its weights in half precision."""

    activations: Activations
    hashes: set[str]


def _varied_pixels(count: int, size: int) -> np.ndarray:
    """Make fixed images, uint8 (count, size, size, 3), of many colours, grains and contrasts."""
    generator, pictures = np.random.default_rng(0), []
    for _ in range(count):
        down, right = np.arange(size) * 2 ** generator.integers(1, 7, (2, 1)) // size
        checks = generator.normal(size=(64, 64, 3))[down][:, right]
        pictures.append(generator.uniform(50, 205, 3) + checks @ generator.normal(0, 30, (3, 3)))
    return np.clip(pictures, 0, 255).astype(np.uint8)


def probe(extractor: Extractor, loaded: nn.Module | None) -> Probe:
    """Run a seed on the fixed images. `loaded` is its network, if its weights are from a file."""
    extractor.batch_size = min(extractor.batch_size, _IMAGES)
    parts: dict[str, list[np.ndarray]] = {layer: [] for layer in extractor.poolers}
    for batch in extractor.batches(_varied_pixels(_IMAGES, extractor.input_size)):
        for layer, values in batch.items():
            if values.shape[1] > _MOST_UNITS:
                values = values.reshape(len(values), extractor.poolers[layer].shape[0], -1).mean(2)
            parts[layer].append(values)
    halves = (torch.float16, torch.bfloat16)
    hashes = set() if loaded is None else {weights_sha256(loaded, half) for half in halves}
    return Probe({layer: np.concatenate(values) for layer, values in parts.items()}, hashes)


def find_seed_originals(probes: Sequence[Probe]) -> dict[str, list[int]]:
    """Give each layer's `find_originals`."""
    # Deep layers magnify the rounding of half-precision weights until it passes for a difference.
    seeds = [next((each for each in probes if each.hashes & seed.hashes), seed) for seed in probes]
    return {
        layer: find_originals([seed.activations[layer] for seed in seeds])
        for layer in probes[0].activations
    }
