"""Build and run a population's networks before any job, from the params of those jobs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import InputError, listing
from integrated_reliability.guards.copies import find_originals
from integrated_reliability.networks.checkpoints import weights_sha256
from integrated_reliability.networks.extractor import Activations, Extractor, probe_pixels
from integrated_reliability.networks.published import complete_preprocess, implied_arguments

# The fewest that the check for copies takes.
_IMAGES = 16
# A map of more units is kept as its channels' means, so that all seeds fit in memory.
_MOST_UNITS = 2048


def describe(network: nn.Module, job: Mapping[str, Any], found: Inspection) -> Extractor:
    """Report a network's input and layers, and give what records them."""
    preprocess = complete_preprocess(job["preprocess"], job["published"])
    crop = preprocess.get("crop")
    part = f"the centre (crop: {crop})" if crop else f"the whole image (fit: {preprocess['fit']})"
    mean, std = ([round(value, 4) for value in preprocess[key]] for key in ("mean", "std"))
    notes = found.findings
    notes.append(f"Input: {part} at {preprocess['size']} px, with mean {mean} and std {std}.")
    if "act_layer" in implied_arguments(job["architecture"]):
        notes.append("These weights were trained with QuickGELU, so it replaces timm's GELU.")
    try:
        extractor = Extractor(network, job["layers"], job["pooling"], preprocess)
    except InputError as error:
        name = job["population"]
        raise InputError(f"The population {name!r} cannot be recorded. {error}") from error
    if not job["layers"]:
        notes.append("No `layers` are given, so these main blocks are recorded.")
    notes += [f"{layer}: {pooler.description}." for layer, pooler in extractor.poolers.items()]
    if extractor.passed_over:
        notes.append(f"Passed over, as `pooling` does not apply: {listing(extractor.passed_over)}.")
    found.units = extractor.units
    return extractor


def _probe(extractor: Extractor) -> Activations:
    extractor.batch_size = min(extractor.batch_size, _IMAGES)
    parts: dict[str, list[np.ndarray]] = {layer: [] for layer in extractor.poolers}
    for batch in extractor.batches(probe_pixels(_IMAGES, extractor.input_size)):
        for layer, values in batch.items():
            if values.shape[1] > _MOST_UNITS:
                values = values.reshape(len(values), extractor.poolers[layer].shape[0], -1).mean(2)
            parts[layer].append(values)
    return {layer: np.concatenate(values) for layer, values in parts.items()}


def compare_seeds(
    extractor: Extractor | None,
    load: Callable[[str], nn.Module],
    files: Mapping[str, str],
    found: Inspection,
) -> tuple[list[str], dict[str, list[int]]]:
    """Load each seed, and run it if its layers can be recorded.

    `files` has each seed's weights, or "". Gives the sound seeds, and each layer's
    `find_originals` among them.
    """
    probes: dict[str, Activations] = {}
    by_hash: dict[str, Activations] = {}
    for seed, file in files.items():
        with found.collecting():
            network = load(seed)
            if extractor is None:
                continue
            try:
                probe = _probe(extractor.of_seed(network))
            except InputError as error:
                raise InputError(f"{file or seed}: {error}") from error
            # Deep layers magnify the rounding of a copy in half precision to a seeming difference.
            for half in (torch.float16, torch.bfloat16) if file else ():
                probe = by_hash.setdefault(weights_sha256(network, half), probe)
            probes[seed] = probe
    layers = next(iter(probes.values()), {})
    originals = {name: find_originals([one[name] for one in probes.values()]) for name in layers}
    return list(probes), originals
