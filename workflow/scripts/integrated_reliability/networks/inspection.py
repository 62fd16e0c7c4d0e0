"""A quick look at a population, before any long job."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from integrated_reliability.errors import InputError, listing
from integrated_reliability.images.sources import list_images, unreadable
from integrated_reliability.networks import job_settings, plan
from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.features import open_features
from integrated_reliability.networks.published import complete_preprocess
from integrated_reliability.networks.training_images import (
    is_cifar10,
    refuse_broken_links,
    split_by_class,
)
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection
from integrated_reliability.pipeline.kinds import plan_of
from integrated_reliability.storage.copies import copied_seeds, evenly, find_originals

if TYPE_CHECKING:
    from integrated_reliability.networks.seed_probes import Recording

# Of features larger than this in all, only the last layers are read; importing checks the others.
_QUICK_BYTES = 500_000_000
_TRAINING_IMAGES_TRIED = 200
# The images on which features are compared, and the fewest on which a match is no accident.
_COMPARED_IMAGES = 64
_FEWEST_COMPARED = 16


def _note_copies(
    seeds: Sequence[str], originals: Mapping[str, list[int]], found: Inspection
) -> None:
    copies = list(copied_seeds(seeds, originals))
    found.problems += copies
    shared = [layer for layer, each in originals.items() if len(set(each)) < len(seeds)]
    if shared and not copies:
        found.findings.append(
            f"Some seeds share {listing(shared)} and count once there; with one left, r_xx is "
            "unknown."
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


def _compare_features(files: Mapping[str, str], layers: Sequence[str], found: Inspection) -> None:
    """Read the seeds layer by layer. Large files are read only until all seeds have differed."""
    thorough = sum(map(os.path.getsize, files.values())) < _QUICK_BYTES
    common = sorted(set.intersection(*(set(found.images[path]) for path in files.values())))
    compared = [common[row] for row in evenly(len(common), _COMPARED_IMAGES)]
    originals: dict[str, list[int]] = {}
    # A frozen layer is most often an early one.
    for layer in reversed(layers):
        samples = []
        for path in files.values():
            with found.collecting(), open_features(path, [layer]) as file:
                rows = {name: row for row, name in enumerate(file.images)}
                samples.append(file.read(layer)[[rows[name] for name in compared]])
        if len(samples) < len(files):
            return
        if len(compared) >= _FEWEST_COMPARED:
            originals[layer] = find_originals(samples)
        if not (thorough or any(copied_seeds(list(files), originals))):
            break
    _note_copies(list(files), originals, found)


def _inspect_features(population: Settings, config: Settings, found: Inspection) -> None:
    files = plan.seed_files(population)
    units: dict[str, dict[str, int]] = {}
    for path in files.values():
        with found.collecting(), open_features(path, population.get("layers")) as file:
            found.images[path], units[path] = file.images, file.units
    if not units:
        return
    first = next(iter(units))
    alike = [path for path in units if set(units[path]) == set(units[first])]
    found.problems += [
        f"{path} has the layers {listing(units[path])}, but {first} has {listing(units[first])}. "
        "Save the same ones for every seed, or choose with `layers`."
        for path in units
        if path not in alike
    ]
    comparable = {seed: path for seed, path in files.items() if path in alike}
    _compare_features(comparable, list(units[first]), found)
    _note_size(units[first], len(files), config, found)


def _inspect_training_images(population: Settings, config: Settings, found: Inspection) -> None:
    source = job_settings.training_source(population, config["downloads"])
    if source.made:
        return
    if is_cifar10(source.path):
        source.fingerprint()
        return
    refuse_broken_links(source.path)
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


def _compare_networks(
    population: Settings, config: Settings, recording: "Recording | None", found: Inspection
) -> None:
    from integrated_reliability.networks.seed_probes import Probe, find_seed_originals, probe_seed

    probes: dict[str, Probe] = {}
    for seed in plan.seeds(population):
        source = job_settings.weights_source(population, seed, config["downloads"])
        if source and source.made and not os.path.exists(source.path):
            found.findings.append("The weights are not downloaded yet, so they are not checked.")
            break
        with found.collecting():
            path = source.path if source else None
            if probe := probe_seed(population, seed, path, recording, rebuild=not probes):
                probes[seed] = probe
    if len(probes) > 1:
        _note_copies(list(probes), find_seed_originals(list(probes.values())), found)


def _inspect_networks(population: Settings, config: Settings, found: Inspection) -> None:
    # A population of features is checked without importing torch.
    from integrated_reliability.networks.architectures import build, require_known_imports
    from integrated_reliability.networks.extractor import Extractor
    from integrated_reliability.networks.seed_probes import Recording

    architecture = settings_of.architecture(population)
    network = build(architecture)
    with found.collecting():
        require_known_imports(architecture, job_settings.architecture_files(population))
    preprocess, layers, recording = None, None, None
    with found.collecting():
        given = settings_of.preprocess(population)
        preprocess = complete_preprocess(given, job_settings.published(population))
        found.findings.append(_describe_input(preprocess))
    with found.collecting():
        layers = settings_of.layers(population)
    if preprocess and layers:
        with found.collecting():
            wanted = Recording(layers, settings_of.pooling(population), preprocess)
            units = {key: each.units for key, each in Extractor(network, *wanted).poolers.items()}
            _note_size(units, len(plan.seeds(population)), config, found)
            recording = wanted
    if settings_of.origin(population) != "train":
        _compare_networks(population, config, recording, found)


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
