"""What a population's keys mean together, with the defaults that depend on other keys."""

import re
from typing import Literal

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks import catalogue
from integrated_reliability.networks.catalogue import SMALL_RESNET, ZOOS, split_own
from integrated_reliability.pipeline.config import Settings, schema, with_defaults

Origin = Literal["features", "train", "checkpoints", "untrained", "zoo", "pretrained"]

_ANY_NETWORK = ("layers", "pooling", "preprocess")
_BUILT = ("architecture", "architecture_files", "arguments", *_ANY_NETWORK)
# For each origin of the weights: how a message describes it, and the keys that it uses.
_USES: dict[Origin, tuple[str, tuple[str, ...]]] = {
    "features": ("brings `features`", ("features", "layers")),
    "train": ("has `train`", ("train", "seeds", *_ANY_NETWORK)),
    "checkpoints": ("has `checkpoints`", ("checkpoints", "checkpoint_prefix", *_BUILT)),
    "untrained": ("is untrained", ("pretrained", "seeds", *_BUILT)),
    "zoo": ("comes from a zoo", ("architecture", "pretrained", "zoo", "seeds", *_ANY_NETWORK)),
    "pretrained": (
        "is a single pretrained network (`pretrained: false` gives untrained seeds)",
        ("architecture", "arguments", "pretrained", *_ANY_NETWORK),
    ),
}


def refusal(population: Settings, sentence: str) -> InputError:
    """Make an error about a population."""
    return InputError(f"The population {population['name']!r} {sentence}")


def _implied_origin(population: Settings) -> Origin:
    if "features" in population:
        return "features"
    if "train" in population:
        return "train"
    if "architecture" not in population:
        raise refusal(population, "needs `architecture`, `train` or `features`.")
    architecture = population["architecture"]
    if architecture.startswith("zoo/") and architecture not in ZOOS:
        raise refusal(population, f"names an unknown zoo. {suggestion(architecture, ZOOS)}")
    if architecture.endswith(".py"):
        raise refusal(population, f"must name a class or function, as in {architecture}:MyNet.")
    if "checkpoints" in population:
        return "checkpoints"
    if population.get("pretrained") is False:
        return "untrained"
    if split_own(architecture) or architecture == SMALL_RESNET:
        raise refusal(
            population,
            "has no weights. Give `checkpoints`, or `pretrained: false` for untrained seeds.",
        )
    return "zoo" if architecture in ZOOS else "pretrained"


def origin(population: Settings) -> Origin:
    """Say where the weights come from. A key that would be ignored is refused."""
    found = _implied_origin(population)
    description, keys = _USES[found]
    unused = set(population) - {"name", "synthetic", *keys}
    if found == "zoo" and isinstance(population.get("pretrained"), str):
        unused.add("pretrained")
    if unused:
        raise refusal(
            population, f"{description}, so it has no use for {listing(sorted(unused))}. Remove it."
        )
    return found


def architecture(population: Settings) -> Settings:
    """Give the `name` and `arguments` to build, and the name of any published `weights`."""
    found = origin(population)
    if found == "train":
        arguments = {key: population["train"][key] for key in ("widths", "blocks")}
        arguments["in_channels"] = 1 if _filled(population, "preprocess")["greyscale"] else 3
        return {"name": SMALL_RESNET, "arguments": arguments}
    chosen = {"name": population["architecture"], "arguments": population.get("arguments", {})}
    if found == "pretrained":
        named = population.get("pretrained")
        chosen["weights"] = named if isinstance(named, str) else "DEFAULT"
    return chosen


def layers(population: Settings) -> list[str]:
    """Name the layers to record from a network."""
    chosen = architecture(population)
    if "layers" in population:
        return list(population["layers"])
    if chosen["name"] in ZOOS:
        return list(catalogue.ZOO_LAYERS)
    if chosen["name"] == SMALL_RESNET:
        widths = chosen["arguments"].get("widths", catalogue.SMALL_RESNET_WIDTHS)
        return ["stem", *(f"stage{number}" for number in range(1, len(widths)))]
    raise refusal(
        population, f"needs `layers`. `integrated-reliability layers {chosen['name']}` lists them."
    )


def _filled(population: Settings, key: str) -> Settings:
    return dict(with_defaults(population.get(key, {}), schema("population")["properties"][key]))


def pooling(population: Settings) -> Settings:
    """Give the pooling, with every default."""
    kind = "max" if population.get("architecture") in ZOOS else "mean"
    return {"kind": kind, **_filled(population, "pooling")}


def from_a_library(population: Settings) -> bool:
    """Whether the architecture is torchvision's or timm's."""
    return catalogue.is_from_a_library(architecture(population)["name"])


def preprocess(population: Settings) -> Settings:
    """Give the preprocessing, short of what only torchvision or timm can fill in."""
    given = _filled(population, "preprocess")
    for key in ("mean", "std"):
        if len(given.get(key, [0])) not in ((1,) if given["greyscale"] else (1, 3)):
            raise refusal(population, f"needs one value for each channel in `preprocess.{key}`.")
    if given["greyscale"] and not {"mean", "std"} <= set(given):
        raise refusal(population, "is greyscale, so it needs `preprocess.mean` and `std`.")
    if from_a_library(population):
        return given
    if given.get("crop") == "own":
        raise refusal(population, "has no crop of its own. Give `preprocess.crop` a number.")
    name = architecture(population)["name"]
    if name in ZOOS:
        given = {**ZOOS[name].preprocess, **given}
    elif name == SMALL_RESNET:
        given = {**catalogue.SMALL_RESNET_INPUT, **given}
    if missing := [key for key in ("size", "mean", "std") if key not in given]:
        raise refusal(
            population,
            f"needs {listing(missing)} under `preprocess`, as in the network's training. "
            "For pixels from 0 to 1, give `mean: [0]` and `std: [1]`.",
        )
    return {"interpolation": "bilinear", **given}


def zoo(population: Settings) -> Settings:
    """Give the `source` and `epoch` of a zoo, and any `sha256`."""
    known = ZOOS[population["architecture"]]
    chosen = {"source": known.url, "epoch": known.last_epoch, **population.get("zoo", {})}
    if chosen["source"] is None:
        raise refusal(population, "needs `zoo.source`: the URL, zip, tar or folder of that zoo.")
    if re.search(r"\.(tgz|tar\.(gz|bz2|xz|zst))($|\?)", chosen["source"]):
        raise refusal(
            population,
            f"has `zoo.source: {chosen['source']}`, but one seed cannot be read from a compressed "
            "tar without all the others. Unpack it, and give the folder.",
        )
    if "sha256" in chosen and not is_url(chosen["source"]):
        raise refusal(population, "downloads nothing, so it has no use for `zoo.sha256`.")
    return chosen


def is_url(source: str) -> bool:
    """Whether a source has to be downloaded."""
    return source.startswith(("http://", "https://"))
