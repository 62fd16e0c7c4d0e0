"""The small ResNet that the workflow trains."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torchvision.models.resnet import BasicBlock, conv1x1, conv3x3


class _Shortcut(nn.Sequential):
    """A 1 x 1 convolution of stride 2, and its batch norm."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__(conv1x1(before, after), nn.BatchNorm2d(after))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Take every other row and column, then convolve."""
        # Given the stride, oneDNN's AVX2 kernel writes past its buffer in the backward pass of a
        # narrow channels-last convolution. A pool of one pixel skips the same positions.
        return super().forward(nn.functional.avg_pool2d(maps, kernel_size=1, stride=2))


class SmallResNet(nn.Module):
    """A `stem`, then `stage1`, `stage2`, ..., which each halve the resolution, then `fc`."""

    def __init__(
        self,
        widths: Sequence[int] = (16, 32, 64),
        blocks: int = 1,
        num_classes: int = 10,
        in_channels: int = 3,
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            conv3x3(in_channels, widths[0]), nn.BatchNorm2d(widths[0]), nn.ReLU(inplace=True)
        )
        for number, (before, width) in enumerate(pairwise(widths), start=1):
            stage = nn.Sequential(
                BasicBlock(before, width, stride=2, downsample=_Shortcut(before, width)),
                *(BasicBlock(width, width) for _ in range(blocks - 1)),
            )
            self.add_module(f"stage{number}", stage)
        self.fc = nn.Linear(widths[-1], num_classes)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Score each class: (images, channels, height, width) to (images, classes)."""
        *stages, _ = self.children()
        for stage in stages:
            inputs = stage(inputs)
        # Adaptive pooling has no deterministic gradient on a GPU.
        return self.fc(inputs.mean((2, 3)))
