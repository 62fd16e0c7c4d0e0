import pytest
import torch
from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.blocks import main_blocks, thinned
from integrated_reliability.networks.extractor import Extractor
from integrated_reliability.networks.taps import survey
from tests.support.networks import PREPROCESS, lab_network


def numbered(prefix, *numbers):
    return [f"{prefix}{number}" for number in numbers]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("resnet18", ["maxpool", *numbered("layer", 1, 2, 3, 4)]),
        ("resnet50", ["maxpool", *numbered("layer", 1, 2, 3, 4)]),
        ("timm/resnet18", ["maxpool", *numbered("layer", 1, 2, 3, 4)]),
        ("alexnet", [*numbered("features.", 2, 5, 7, 9), "avgpool"]),
        ("timm/convnext_tiny", ["stem", *numbered("stages.", 0, 1, 2, 3)]),
        ("timm/vit_base_patch16_224", ["patch_embed", *numbered("blocks.", *range(1, 12, 2))]),
    ],
)
def test_published_networks_give_their_stages(name, expected):
    with torch.device("meta"):
        network = build({"name": name, "arguments": {}})
        inputs = torch.empty(3, 3, 224, 224)
        layers = survey(network, inputs)
    assert thinned(main_blocks(network, layers, inputs)) == expected


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        (lab_network(1), ["stage1", "stage2"]),
        (nn.Sequential(lab_network(1)), ["0.stage1", "0.stage2"]),
        (nn.Sequential(nn.Flatten(), nn.Linear(192, 9), nn.ReLU(), nn.Linear(9, 2)), ["2"]),
    ],
    ids=["plain", "wrapped", "no maps"],
)
def test_a_users_network_gives_its_blocks_without_the_classifier(network, expected):
    pooling = {"channel_axis": "first"}
    assert list(Extractor(network, [], pooling, PREPROCESS).poolers) == expected


def test_a_network_without_blocks_asks_for_layers():
    with pytest.raises(InputError, match="give `layers`"):
        Extractor(nn.Sequential(nn.Flatten()), [], {}, PREPROCESS)
