"""A quick look at a population, before any long job."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from integrated_reliability.errors import InputError, listing
from integrated_reliability.images.sources import list_images, unreadable
from integrated_reliability.networks import job_settings, plan
from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.features import open_features
from integrated_reliability.networks.published import complete_preprocess
from integrated_reliability.networks.training_images import is_cifar10, split_by_class
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection
from integrated_reliability.pipeline.kinds import plan_of

# Of features larger than this in all, only one layer is read; importing checks the others.
_QUICK_BYTES = 500_000_000
_TRAINING_IMAGES_TRIED = 200

# For each seed, a hash of each layer's activations.
Digests = dict[str, dict[str, str]]


def _note_identical_seeds(digests: Digests, found: Inspection) -> None:
    twins = defaultdict(list)
    for seed, layers in digests.items():
        twins[tuple(sorted(layers.items()))].append(seed)
    for seeds in twins.values():
        if len(seeds) > 1:
            found.problems.append(
                f"The seeds {listing(seeds)} are identical in the chosen layers, which would give "
                "r_xx = 1. Remove the copies, or check that the seed reached the training."
            )
    distinct = [digests[seeds[0]] for seeds in twins.values()]
    for layer in dict.fromkeys(layer for layers in distinct for layer in layers):
        hashes = [layers[layer] for layers in distinct if layer in layers]
        if len(set(hashes)) < len(hashes):
            found.findings.append(
                f"Some seeds share the layer {layer!r}, so its r_xx is not a measure of training."
            )


def _note_size(units: Mapping[str, int], seeds: int, config: Settings, found: Inspection) -> None:
    found.findings.append(
        "Units: " + ", ".join(f"{layer} {count:,}" for layer, count in units.items()) + "."
    )
    for dataset in config["datasets"]:
        try:
            kind = plan_of(dataset)
            images = max(kind.size(dataset, name).images for name in kind.subjects(dataset))
        except (InputError, OSError):
            continue  # The dataset's own inspection says why.
        megabytes = 4e-6 * seeds * images * sum(units.values())
        found.findings.append(
            f"Activations for a subject of {dataset['name']!r}: about {megabytes:,.1f} MB."
        )


def _inspect_features(population: Settings, config: Settings, found: Inspection) -> None:
    files = plan.seed_files(population)
    thorough = sum(map(os.path.getsize, files.values())) < _QUICK_BYTES
    digests: Digests = {}
    layers: dict[str, list[str]] = {}
    units: dict[str, int] = {}
    for seed, path in files.items():
        with found.collecting(), open_features(path, population.get("layers")) as file:
            found.images[path], layers[path] = file.images, sorted(file.layers)
            hashes = {}
            for layer in file.layers if thorough or not units else layers[path][-1:]:
                values = file.read(layer)
                hashes[layer] = file.digest(values)
                units.setdefault(layer, values.shape[1])
            digests[seed] = hashes if thorough else {max(hashes): hashes[max(hashes)]}
    first = next(iter(layers), "")
    for path in (path for path in layers if layers[path] != layers[first]):
        found.problems.append(
            f"{path} has the layers {listing(layers[path])}, but {first} has "
            f"{listing(layers[first])}. Save the same ones for every seed, or choose with `layers`."
        )
    _note_identical_seeds(digests, found)
    if units:
        _note_size(units, len(files), config, found)


def _inspect_training_images(population: Settings, config: Settings, found: Inspection) -> None:
    source = job_settings.training_source(population, config["downloads"])
    if source.made:
        return
    if is_cifar10(source.path):
        source.fingerprint()
        return
    names = list_images(source.path)
    splits = split_by_class(names, source.path)
    train, test = (sum(map(len, splits[split].values())) for split in ("train", "test"))
    found.findings.append(
        f"Training on {train:,} images of {len(splits['train']):,} classes; {test:,} for testing."
    )
    tried = names[:: max(len(names) // _TRAINING_IMAGES_TRIED, 1)]
    found.problems += unreadable(source.path, tried)[:5]


def _describe_input(preprocess: Settings) -> str:
    crop = preprocess.get("crop")
    part = f"the centre (crop: {crop})" if crop else f"the whole image (fit: {preprocess['fit']})"
    mean, std = (np.round(preprocess[key], 4).tolist() for key in ("mean", "std"))
    return f"Input: {part} at {preprocess['size']} px, with mean {mean} and std {std}."


def _inspect_networks(population: Settings, config: Settings, found: Inspection) -> None:
    # A population of features is checked without importing torch.
    from integrated_reliability.networks.architectures import build
    from integrated_reliability.networks.extractor import Extractor, agree
    from integrated_reliability.networks.loading import load_network

    architecture, origin = settings_of.architecture(population), settings_of.origin(population)
    network = build(architecture)
    preprocess, layers = None, None
    with found.collecting():
        given = settings_of.preprocess(population)
        preprocess = complete_preprocess(given, job_settings.published(population))
        found.findings.append(_describe_input(preprocess))
    with found.collecting():
        layers = settings_of.layers(population)
    pooling, seeds = settings_of.pooling(population), plan.seeds(population)
    usable = False
    if preprocess and layers:
        with found.collecting():
            poolers = Extractor(network, layers, pooling, preprocess).poolers
            _note_size(
                {key: each.units for key, each in poolers.items()}, len(seeds), config, found
            )
            usable = True
    if origin == "train":
        return
    digests: Digests = {}
    for seed in seeds:
        source = job_settings.weights_source(population, seed, config["downloads"])
        if source and source.made and not os.path.exists(source.path):
            found.findings.append("The weights are not downloaded yet, so they are not checked.")
            break
        weights, path = job_settings.weights(population, seed), source.path if source else None
        with found.collecting():
            network = load_network(architecture, weights, path)
            if not (usable and preprocess and layers):
                continue
            try:
                probe = Extractor(network, layers, pooling, preprocess).probe()
            except InputError as error:
                raise InputError(f"{path or seed}: {error}") from error
            if origin == "checkpoints" and not digests:
                rebuilt = load_network(architecture, weights, path, seed=1)
                again = Extractor(rebuilt, layers, pooling, preprocess).probe()
                if not all(agree(probe[layer], again[layer], 1e-5) for layer in layers):
                    raise InputError(
                        f"{architecture['name']} draws random values that its checkpoints do not "
                        "hold. Register them as buffers, and save the checkpoints again."
                    )
            digests[seed] = {
                layer: hashlib.sha256(values.tobytes()).hexdigest()
                for layer, values in probe.items()
            }
    _note_identical_seeds(digests, found)


def inspect(population: Settings, config: Settings) -> Inspection:
    """Count a population's seeds and units, and find all that would stop its jobs."""
    found = Inspection()
    with found.collecting():
        origin, seeds = settings_of.origin(population), plan.seeds(population)
        plan.downloads(population, config["downloads"])
        found.findings.append(
            f"{len(seeds):,} seeds: {listing(seeds)}."
            if len(seeds) > 1
            else "One network: r_xx is unknown, so only the brain's ceiling applies."
        )
        if origin == "train":
            with found.collecting():
                _inspect_training_images(population, config, found)
        (_inspect_features if origin == "features" else _inspect_networks)(
            population, config, found
        )
    found.problems = list(dict.fromkeys(found.problems))
    return found
