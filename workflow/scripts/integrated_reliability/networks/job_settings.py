"""Each job's input files, and only those settings that shape its result."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from integrated_reliability.networks import plan
from integrated_reliability.networks import population as settings_of
from integrated_reliability.networks.catalogue import split_own
from integrated_reliability.networks.own_architecture import source_files
from integrated_reliability.networks.population import origin
from integrated_reliability.networks.zoo import find_checkpoint, member_checksum
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.fingerprint import fingerprint, members_sha256

# The keys of `preprocess` that act on resized pixels.
_NORMALISATION = ("mean", "std", "greyscale")


class Source(NamedTuple):
    """An input, and whether a rule makes it. If none does, its content decides about reruns."""

    path: str
    made: bool

    def fingerprint(self) -> str | None:
        """Hash a user's file, or the images in a folder."""
        if self.made:
            return None
        if os.path.isdir(self.path):
            return _images_fingerprint(os.path.abspath(self.path))
        return fingerprint(self.path)


@functools.cache
def _images_fingerprint(folder: str) -> str:
    """Leave out the other files, such as a trial table or a Thumbs.db, which no network sees."""
    from integrated_reliability.images.sources import list_images

    # A broken link has no content, and matters only if a trial uses it.
    names = [name for name in list_images(folder) if os.path.exists(os.path.join(folder, name))]
    return members_sha256(folder, names)


def _without(settings: Mapping[str, object], *keys: str) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


def training_source(population: Settings, downloads: str) -> Source:
    """Locate the labelled images. Whatever lies under results/ is a rule's output."""
    if fetched := plan.downloads(population, downloads):
        return Source(fetched[0], made=True)
    path = os.path.normpath(os.path.expanduser(population["train"]["images"]))
    return Source(path, made=Path(path).parts[:1] == ("results",))


def weights_source(population: Settings, seed: str, downloads: str) -> Source | None:
    """Locate a seed's checkpoint or features, or the zoo that holds it. Untrained, it has none."""
    found = origin(population)
    if found == "untrained":
        return None
    if found == "train":
        return Source(plan.CHECKPOINT.format(population=population["name"], seed=seed), made=True)
    if fetched := plan.downloads(population, downloads):
        return Source(fetched[0], made=True)
    if found == "zoo":
        return Source(os.path.expanduser(settings_of.zoo(population)["source"]), made=False)
    return Source(plan.seed_files(population)[seed], made=False)


def architecture_files(population: Settings) -> list[str]:
    """List the user's files that define the network."""
    own = split_own(population.get("architecture", ""))
    files = source_files(own[0]) if own else []
    if "architecture_files" in population:
        files += [file for file, _ in plan.files_under(population, "architecture_files")]
    return list(dict.fromkeys(files))


def published(population: Settings) -> Settings | None:
    """Give the torchvision or timm model whose preprocessing fills in the population's."""
    chosen = _without(settings_of.architecture(population), "arguments")
    return chosen if settings_of.from_a_library(population) else None


def resizing(population: Settings, source: Source) -> Settings:
    """Give the settings for resizing a set of stimuli."""
    return {
        "preprocess": _without(settings_of.preprocess(population), *_NORMALISATION),
        "published": published(population),
        "images": source.fingerprint(),
    }


def training_images(population: Settings, downloads: str) -> Settings:
    """Give the settings for storing the labelled images. A crop applies only to stimuli."""
    return {
        "preprocess": _without(settings_of.preprocess(population), "crop", *_NORMALISATION),
        "images": training_source(population, downloads).fingerprint(),
    }


def training(population: Settings, seed: str, device: str) -> Settings:
    """Give the settings for training one seed."""
    preprocess = settings_of.preprocess(population)
    return {
        "seed": plan.seed_number(seed),
        "recipe": _without(population["train"], "images"),
        "preprocess": {key: preprocess[key] for key in _NORMALISATION},
        "device": device,
    }


def accuracy(population: Settings) -> Settings:
    """Give the settings for the table of accuracies."""
    return {
        "population": population["name"],
        "seeds": plan.seeds(population),
        "synthetic": population["synthetic"],
    }


def _zoo_fingerprint(source: str, seed: int, epoch: int) -> str:
    """Fingerprint one seed, so that gigabytes of others are neither read nor a cause to rerun."""
    member = find_checkpoint(source, seed, epoch)
    if os.path.isdir(source):
        return fingerprint(os.path.join(source, member))
    return member_checksum(source, member)


def weights(population: Settings, seed: str) -> Settings:
    """Say how a seed's weights are taken from their source."""
    found = origin(population)
    chosen: Settings = {"origin": found}
    if found in ("untrained", "zoo"):
        chosen["seed"] = plan.seed_number(seed)
    if found == "zoo":
        chosen["epoch"] = settings_of.zoo(population)["epoch"]
    if "checkpoint_prefix" in population:
        chosen["prefix"] = population["checkpoint_prefix"]
    return chosen


def _identity(population: Settings, seed: str) -> Settings:
    return {"population": population["name"], "seed": seed, "synthetic": population["synthetic"]}


def extraction(population: Settings, seed: str, downloads: str, device: str) -> Settings:
    """Give the settings for one seed's activations."""
    chosen, source = weights(population, seed), weights_source(population, seed, downloads)
    if source and not source.made:
        chosen["file"] = (
            _zoo_fingerprint(source.path, chosen["seed"], chosen["epoch"])
            if chosen["origin"] == "zoo"
            else source.fingerprint()
        )
    return {
        **_identity(population, seed),
        "architecture": settings_of.architecture(population),
        "architecture_files": {file: fingerprint(file) for file in architecture_files(population)},
        "published": published(population),
        "weights": chosen,
        "layers": settings_of.layers(population),
        "pooling": settings_of.pooling(population),
        "preprocess": settings_of.preprocess(population),
        "device": device,
    }


def feature_import(population: Settings, seed: str) -> Settings:
    """Give the settings for importing one seed's features."""
    return {
        **_identity(population, seed),
        "layers": population.get("layers"),
        "features_sha256": fingerprint(plan.seed_files(population)[seed]),
    }
