"""The network's blocks give what torchvision's give."""

import copy

import torch
from torchvision.models.resnet import BasicBlock

from integrated_reliability.networks.runtime import seeded
from integrated_reliability.networks.small_resnet import SmallResNet


def test_the_blocks_have_torchvisions_names_and_outputs():
    with seeded(0):
        first, second = SmallResNet([4, 8], blocks=2).stage1
        maps = torch.randn(3, 4, 8, 8)
    theirs = [BasicBlock(4, 8, 2, copy.deepcopy(first.downsample)), BasicBlock(8, 8)]
    for block, expected in zip((first, second), theirs, strict=True):
        expected.load_state_dict(block.state_dict())
        assert list(dict(block.named_modules())) == list(dict(expected.named_modules()))
        assert torch.equal(block(maps), expected(maps))
        maps = block(maps)
