"""The network and its optimiser give what torchvision's and PyTorch's own classes give."""

import copy
import subprocess
import sys

import pytest
import torch
from torchvision.models.resnet import BasicBlock

from integrated_reliability.networks.one_cycle import OneCycleSGD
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


@pytest.mark.parametrize("steps", [1, 2, 4, 10, 33])
def test_the_steps_are_those_of_sgd_with_one_cycle_lr(steps):
    with seeded(0):
        ours, inputs = SmallResNet([4, 8]), torch.randn(6, 3, 8, 8)
    theirs, labels = copy.deepcopy(ours), torch.arange(6)
    optimiser = OneCycleSGD(ours.parameters(), steps, 0.1, 0.01)
    expected = torch.optim.SGD(theirs.parameters(), momentum=0.9, nesterov=True, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(expected, 0.1, total_steps=steps)
    for _ in range(steps):
        optimiser.step(torch.nn.functional.cross_entropy(ours(inputs), labels))
        expected.zero_grad()
        torch.nn.functional.cross_entropy(theirs(inputs), labels).backward()
        expected.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)


def test_training_imports_neither_torchvision_nor_the_compiler():
    program = """
import sys, numpy as np
from integrated_reliability.networks.training import train_seed
recipe = dict(widths=[2, 4], blocks=1, epochs=1, batch_size=4, flip=True)
recipe |= dict(learning_rate=0.1, weight_decay=0)
train_seed(np.ones((4, 8, 8, 3), np.uint8), np.arange(4), 0, recipe, dict(mean=0, std=1))
assert not {"torchvision", "torch._dynamo"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
