"""What the workflow asks of a population before any job has run. Quick, and free of torch."""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.catalogue import ZOO_SEEDS
from integrated_reliability.networks.patterns import matching_files, passed_over
from integrated_reliability.networks.population import is_url, origin, refusal
from integrated_reliability.pipeline import layout
from integrated_reliability.pipeline.config import Settings

RESIZED = "results/{dataset}/resized/{population}/{stimulus_set}.h5"
TRAINING_IMAGES = "results/networks/{population}/training-images.h5"
CHECKPOINT = "results/networks/{population}/checkpoints/{seed}.safetensors"
ACCURACY = "results/networks/{population}/accuracy.tsv"
# The one stimulus set of precomputed features.
ALL_IMAGES = "all"
MOST_SEEDS = 1000

# These lie in the folder for downloads.
CIFAR10 = "networks/cifar-10-python.tar.gz"
ZOO_ARCHIVE = "networks/zoo/{source}.zip"
PRETRAINED = "networks/pretrained/{model}/{weights}.safetensors"
PUBLISHED_NAME = r"(?:timm/|torchvision/)?\w[\w.-]*"
CIFAR10_URL = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
CIFAR10_MD5 = "c58f30108f718f92721af3b95e74349a"
CIFAR10_DOWNLOAD = [
    *("--md5", CIFAR10_MD5),
    *("--by-hand", "give a copy of cifar-10-python.tar.gz from anywhere as `train.images`"),
    CIFAR10_URL,
]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def _seed_name(file: str, pattern: str) -> str:
    """Name a seed by its path from the first wildcard on, which no other file affects."""
    start = next((n for n, part in enumerate(Path(pattern).parts) if re.search(r"[*?[]", part)), 0)
    parts = Path(os.path.splitext(file)[0]).parts[start:]
    name = re.sub(r"[^\w.=-]+", "_", "_".join(parts)).strip("._-")
    return name if 0 < len(name.encode()) <= 100 else _digest(name) + name[-40:]


def files_under(population: Settings, key: str) -> Iterator[tuple[str, str]]:
    """Yield each file that a key's patterns match, with its pattern."""
    for written in [population[key]] if isinstance(population[key], str) else population[key]:
        pattern = os.path.expanduser(written)
        for path, fault in passed_over(pattern).items():
            raise refusal(
                population,
                f"has `{key}: {written}`, but {path} {fault}. Restore it, or narrow the pattern.",
            )
        if not (files := matching_files(pattern)):
            raise refusal(
                population,
                f"has `{key}: {written}`, which matches no file. "
                f"Correct it; relative paths start at {os.getcwd()}.",
            )
        yield from ((file, pattern) for file in files)


def seed_files(population: Settings) -> dict[str, str]:
    """Map each seed's name to the user's checkpoint or features."""
    key = origin(population)
    files: dict[str, str] = {}
    taken: dict[str, str] = {}
    for file, pattern in files_under(population, key):
        name = _seed_name(file, pattern)
        # Some disks ignore case.
        if name.lower() in taken:
            raise refusal(
                population,
                f"would take both {taken[name.lower()]} and {file} as the seed {name!r}. "
                f"Narrow `{key}`, or rename one file.",
            )
        files[name] = taken[name.lower()] = file
    if len(files) > MOST_SEEDS:
        raise refusal(
            population, f"has {len(files):,} seeds; the limit is {MOST_SEEDS:,}. Narrow `{key}`."
        )
    return {name: files[name] for name in sorted(files, key=_natural_order)}


def seeds(population: Settings) -> list[str]:
    """Name the seeds, in natural order. Adding a seed renames no other."""
    found = origin(population)
    if found in ("checkpoints", "features"):
        return list(seed_files(population))
    if found == "pretrained":
        return ["pretrained"]
    numbers = population.get("seeds", ZOO_SEEDS if found == "zoo" else range(1, 6))
    return [f"seed{int(number)}" for number in sorted(numbers)]


def seed_number(seed: str) -> int:
    """Give the number of a trained, untrained or zoo seed."""
    return int(seed.removeprefix("seed"))


def activation_files(
    dataset_name: str, population: Settings, seed: str, stimulus_sets: Sequence[str]
) -> list[str]:
    """List the files that together hold a seed's activations for these sets of images."""
    return [
        layout.ACTIVATIONS.format(
            dataset=dataset_name, population=population["name"], stimulus_set=name, seed=seed
        )
        for name in ([ALL_IMAGES] if origin(population) == "features" else stimulus_sets)
    ]


def zoo_key(population: Settings) -> str:
    """Name a zoo's download after its address and checksum."""
    zoo = settings_of.zoo(population)
    return _digest(zoo["source"] + zoo.get("sha256", ""))


def zoo_download(populations: Iterable[Settings], key: str) -> list[str]:
    """Give the downloader's arguments for the zoo with this key."""
    zoo = next(
        settings_of.zoo(population)
        for population in populations
        if origin(population) == "zoo" and zoo_key(population) == key
    )
    checksum = ["--sha256", zoo["sha256"]] if "sha256" in zoo else []
    by_hand = "fetch it with a browser, and give the file as the population's `zoo.source`"
    return [*checksum, "--by-hand", by_hand, zoo["source"]]


def downloads(population: Settings, folder: str) -> list[str]:
    """List the outputs whose jobs need the network: at most one."""
    found = origin(population)
    if found == "train" and population["train"]["images"] == "cifar10":
        return [f"{folder}/{CIFAR10}"]
    if found == "zoo" and is_url(settings_of.zoo(population)["source"]):
        return [f"{folder}/{ZOO_ARCHIVE.format(source=zoo_key(population))}"]
    if found == "pretrained":
        chosen = settings_of.architecture(population)
        if not re.fullmatch(PUBLISHED_NAME, chosen["name"]):
            raise refusal(
                population,
                f"has the architecture {chosen['name']!r}, which is none of FILE.py:NAME, "
                "torchvision/NAME, timm/NAME and zoo/NAME.",
            )
        return [f"{folder}/{PRETRAINED.format(model=chosen['name'], weights=chosen['weights'])}"]
    return []


def extra_targets(population: Settings) -> list[str]:
    """List the outputs beside the activations: the accuracy of seeds that are trained here."""
    trained = origin(population) == "train"
    return [ACCURACY.format(population=population["name"])] if trained else []


def layer_count(population: Settings) -> int:
    """Count the layers, for sizing jobs."""
    if origin(population) != "features":
        return len(settings_of.layers(population))
    if "layers" in population:
        return len(population["layers"])
    file = next(iter(seed_files(population).values()))
    if not zipfile.is_zipfile(file):
        raise refusal(population, f"needs .npz files, and {file} is not one. Use numpy.savez.")
    with zipfile.ZipFile(file) as archive:
        return max(len(archive.namelist()) - 1, 1)
