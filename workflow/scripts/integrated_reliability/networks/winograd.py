"""Wide 3 x 3 convolutions with a quarter of the multiplications: Winograd's F(4 x 4, 3 x 3).

A folded ResNet spends nearly all its time in convolutions that already run at the CPU's peak, so
only fewer operations make it faster.
"""

import numpy as np
import torch
from torch import nn

# With fewer channels or tiles, the transforms cost more than they save.
_FEWEST_CHANNELS = 256
_FEWEST_TILES = 16
_POINTS = (0, 1, -1, 2, -0.5)


def _evaluation(terms: int) -> np.ndarray:
    """Give the (6, terms) matrix that evaluates a polynomial at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _on_both_axes(matrix: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.kron(matrix, matrix))


def suits(module: nn.Module) -> bool:
    """Whether a module is a plain, wide 3 x 3 convolution on the CPU."""
    return (
        type(module) is nn.Conv2d
        and (module.kernel_size, module.stride, module.dilation) == ((3, 3), (1, 1), (1, 1))
        and (module.padding, module.padding_mode, module.groups) == ((1, 1), "zeros", 1)
        and min(module.in_channels, module.out_channels) >= _FEWEST_CHANNELS
        and module.weight.device.type == "cpu"
    )


class WinogradConv2d(nn.Module):
    """Gives the result of a convolution that `suits`, to about 3e-6 of its largest value."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution
        kernels = convolution.weight.detach().double().flatten(2).permute(2, 1, 0)
        # (36, in channels, out channels)
        self._kernels = torch.tensordot(_on_both_axes(_evaluation(3)), kernels, 1).float()
        self._to_points = _on_both_axes(np.linalg.inv(_evaluation(6)).T).float()
        self._from_points = _on_both_axes(_evaluation(4).T).float()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Convolve (images, channels, height, width) in overlapping tiles of 6 x 6."""
        images, channels, height, width = maps.shape
        if height % 4 or width % 4 or images * height * width < 16 * _FEWEST_TILES:
            return self.convolution(maps)
        padded = nn.functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
        products = torch.bmm((self._to_points @ tiles).view(36, -1, channels), self._kernels)
        tiles = self._from_points @ products.view(36, -1)
        tiles = tiles.view(4, 4, images, height // 4, width // 4, -1)
        result = tiles.permute(2, 3, 0, 4, 1, 5).reshape(images, height, width, -1)
        if self.convolution.bias is not None:
            result += self.convolution.bias
        return result.permute(0, 3, 1, 2)
