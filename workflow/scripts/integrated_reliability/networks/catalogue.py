"""The architectures that this project names itself, and what goes with each."""

from typing import Any, NamedTuple

# The most units that the default pooling leaves a layer. docs/models.md has the evidence.
UNIT_BUDGET = 32_768
# The most main blocks that are recorded when a population names no layers.
MOST_BLOCKS = 8
# ITU-R 601, as in Pillow and torchvision.
LUMINANCE = (0.299, 0.587, 0.114)
SMALL_RESNET = "small-resnet"
SMALL_RESNET_WIDTHS = (16, 32, 64)


class PublishedZoo(NamedTuple):
    """A zoo of ResNet-18 seeds (Schürholt et al. 2022), and the input that it was trained on."""

    classes: int
    last_epoch: int
    preprocess: dict[str, Any]
    url: str | None = None


ZOOS = {
    "zoo/tiny-imagenet-resnet18": PublishedZoo(
        classes=200,
        last_epoch=60,
        preprocess={"size": 64, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
        url="https://zenodo.org/records/7023278/files/tiny-imagenet_resnet18_subset.zip?download=1",
    ),
    "zoo/cifar100-resnet18": PublishedZoo(
        classes=100,
        last_epoch=60,
        preprocess={"size": 32, "mean": [0.5071, 0.4867, 0.4408], "std": [0.2675, 0.2565, 0.2761]},
    ),
    "zoo/cifar10-resnet18": PublishedZoo(
        classes=10,
        last_epoch=50,
        preprocess={
            "size": 32,
            "mean": [value / 255 for value in (125.3, 123.0, 113.9)],
            "std": [value / 255 for value in (63.0, 62.1, 66.7)],
        },
    ),
}
# The side of each baseline's input, and the keys of `preprocess` that it takes.
BASELINES = {"baseline/pixels": 64, "baseline/gabor": 128}
OTHER_SUBJECTS = "baseline/other-subjects"
BASELINE_KEYS = ("crop", "fit", "background")
# The input of each architecture that is named here.
INPUTS = {
    SMALL_RESNET: {"size": 32, "mean": [0.5] * 3, "std": [0.25] * 3},
    **{name: zoo.preprocess for name, zoo in ZOOS.items()},
    **{
        name: {"size": size, "mean": [0], "std": [1], "interpolation": "bilinear"}
        for name, size in BASELINES.items()
    },
}
# The 20 seeds of the paper's population.
ZOO_SEEDS = range(1, 97, 5)
ZOO_POOLING = {"kind": "max", "grid": 1}
# A block calls its ReLU twice. The authors record the first call, in the middle of the block.
ZOO_LAYERS = ["relu", *(f"layer{stage}.{block}.relu@1" for stage in "1234" for block in "01")]


def split_own(architecture: str) -> tuple[str, str] | None:
    """Give the file and the name in it of a user's architecture, or None for a named one."""
    file, separator, name = architecture.rpartition(".py:")
    return (f"{file}.py", name.strip()) if separator else None


def hub_repository(architecture: str) -> str | None:
    """Give the OWNER/NAME[@REVISION] of a Hugging Face model, or None for any other."""
    is_on_hub = architecture.startswith("hf/") and not split_own(architecture)
    return architecture.removeprefix("hf/") if is_on_hub else None
