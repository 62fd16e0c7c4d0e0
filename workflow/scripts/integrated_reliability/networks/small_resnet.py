"""The small ResNet that the workflow trains."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn


def _convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(before, after, size, stride, padding=size // 2, bias=False)


class _Shortcut(nn.Sequential):
    """A 1 x 1 convolution of stride 2, and its batch norm."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__(_convolution(before, after, size=1), nn.BatchNorm2d(after))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Take every other row and column, then convolve."""
        # Given the stride, oneDNN's AVX2 kernel writes past its buffer in the backward pass of a
        # narrow channels-last convolution. A pool of one pixel skips the same positions.
        return super().forward(nn.functional.avg_pool2d(maps, kernel_size=1, stride=2))


class _Block(nn.Module):
    """A residual block with the names of torchvision's, whose import would double a short job."""

    def __init__(self, before: int, after: int, downsample: _Shortcut | None = None) -> None:
        super().__init__()
        self.conv1 = _convolution(before, after, stride=1 if downsample is None else 2)
        self.bn1 = nn.BatchNorm2d(after)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = _convolution(after, after)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample = downsample

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Add two convolutions of the maps to the maps themselves."""
        change = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(maps)))))
        change += maps if self.downsample is None else self.downsample(maps)
        return self.relu(change)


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
            _convolution(in_channels, widths[0]), nn.BatchNorm2d(widths[0]), nn.ReLU(inplace=True)
        )
        for number, (before, width) in enumerate(pairwise(widths), start=1):
            stage = nn.Sequential(
                _Block(before, width, _Shortcut(before, width)),
                *(_Block(width, width) for _ in range(blocks - 1)),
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
