"""Measure where in the image each token of a layer looks. Its shape does not tell.

Noise is added to an image three times: evenly, growing downwards, and growing to the right. A token
that looks at one place answers the last two like the first, scaled by its row and by its column. A
class token looks everywhere, so no scale fits it.
"""

import copy
import functools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from integrated_reliability.networks.library_maps import library_token_orders
from integrated_reliability.networks.taps import TappedLayer, watching_layers

# The standard deviation of a field, in image sides: 0.29 for the whole image, 0.14 for a quarter.
_WIDEST_PATCH = 0.2
# Channels times draws of noise, over which a token's place is averaged.
_SAMPLES = 128
# Weak enough that a deep stem answers in proportion, and far above the rounding of float32.
_NOISE = 0.001


class TokenMap(NamedTuple):
    """The `length` tokens along `axis` of a layer, and its `patches` among them, row by row."""

    axis: int
    length: int
    patches: tuple[int, ...]


def _with_weak_weights(network: nn.Module) -> nn.Module:
    """Copy a network so that attention moves little between tokens, whatever it has learnt."""
    blank, generator = copy.deepcopy(network), torch.Generator().manual_seed(0)
    for name, tensor in blank.state_dict(keep_vars=True).items():
        if name.endswith(("bias", "running_mean")):
            tensor.data.zero_()
        elif isinstance(tensor, nn.Parameter) and tensor.ndim > 1:
            # Spatial kernels make the tokens, and keep their strength; other matrices add little.
            gain = 1 if tensor.ndim == 4 and tensor.shape[-1] > 1 else 0.2
            spread = gain / math.sqrt(max(math.prod(tensor.shape[1:]), 1))
            tensor.data.copy_(spread * torch.randn(tensor.shape, generator=generator))
        elif name.endswith(("weight", "running_var")):
            tensor.data.fill_(1)
    return blank


def _sorted_into_rows(places: np.ndarray, patches: np.ndarray) -> tuple[int, ...] | None:
    """Order a square of `patches` by their (2, tokens) places, if no two rows or columns mix."""
    side, (down, right) = math.isqrt(len(patches)), places
    if side < 2 or side**2 != len(patches) or len(patches) < len(down) / 4:
        return None
    rows = patches[np.argsort(down[patches])].reshape(side, side)
    square = np.take_along_axis(rows, np.argsort(right[rows]), axis=1)
    apart = all(
        np.all(lines.max(axis=1)[:-1] + 0.1 / side < lines.min(axis=1)[1:])
        for lines in (down[square], right[square].T)
    )
    return tuple(square.ravel().tolist()) if apart else None


def _already_in_rows(places: np.ndarray, spreads: np.ndarray) -> tuple[int, ...] | None:
    """Confirm row order for fields too wide to sort, as behind a deep convolutional stem."""
    side = math.isqrt(len(spreads))
    if side < 4:
        return None
    patches = np.sort(np.argsort(spreads)[: side**2])
    fits = np.corrcoef(places[:, patches], np.divmod(np.arange(side**2), side)).diagonal(2)
    return tuple(patches.tolist()) if np.all(fits > 0.98) else None


def _patches_in_order(products: np.ndarray) -> tuple[int, ...] | None:
    """Arrange the tokens with a narrow field in a square, from `TokenSurvey._products`."""
    # A token that does not answer at all gets NaN, and is no patch.
    with np.errstate(divide="ignore", invalid="ignore"):
        places, squares = (products[1:] / products[0]).reshape(2, 2, -1)
        spreads = (squares - places**2).mean(axis=0)
        narrow = np.flatnonzero(spreads < _WIDEST_PATCH**2)
        return _sorted_into_rows(places, narrow) or _already_in_rows(places, spreads)


class TokenSurvey:
    """The layers of a network that have two axes, for inputs like (images, channels, side, side).

    The network runs only when a map is first asked for, and is measured only for layers whose
    map its library does not give.
    """

    def __init__(
        self, network: nn.Module, layers: Mapping[str, TappedLayer], inputs: torch.Tensor
    ) -> None:
        self._network, self._inputs, self._all_layers = network, inputs, layers
        shapes = {name: layer.shape or () for name, layer in layers.items()}
        self._shapes = {name: s for name, s in shapes.items() if len(s) == 2 and min(s) > 1}
        self._layers = {name: layers[name] for name in self._shapes}

    def _products(self, draws: int) -> dict[tuple[str, int], np.ndarray]:
        """Sum (5, tokens) products of the answers, for each layer and each of its two axes.

        They are even x even, even x down, even x right, down x down and right x right.
        """
        sums: dict[tuple[str, int], np.ndarray] = defaultdict(lambda: np.zeros((5, 1)))

        def see(name: str, output: torch.Tensor) -> None:
            values = output.movedim(self._layers[name].batch_axis or 0, 0).float()
            answers = values[1:] - values[0]
            products = answers[[0, 0, 0, 1, 2]] * answers[[0, 1, 2, 1, 2]]
            for axis in (0, 1):
                sums[name, axis] = sums[name, axis] + products.sum(2 - axis).cpu().numpy()

        _, channels, side, _ = self._inputs.shape
        ramp = torch.linspace(-0.5, 0.5, 2 * side + 1)[1::2].expand(side, side)
        gains = _NOISE * torch.stack([0 * ramp, 1 + 0 * ramp, ramp.T, ramp])[:, None]
        blank, generator = _with_weak_weights(self._network), torch.Generator().manual_seed(0)
        for _ in range(draws):
            image, noise = torch.randn(2, channels, side, side, generator=generator)
            with watching_layers(blank, self._layers, see):
                blank((image + gains * noise).to(self._inputs.device).contiguous())
        return sums

    @functools.cached_property
    def _measured(self) -> dict[str, TokenMap]:
        channels = min(max(min(self._shapes[name]), 4) for name in self._layers)
        maps = {}
        for (name, axis), products in self._products(math.ceil(_SAMPLES / channels)).items():
            if patches := _patches_in_order(products):
                maps[name] = TokenMap(axis, products.shape[1], patches)
        return maps

    @functools.cached_property
    def _from_library(self) -> dict[str, TokenMap]:
        orders = library_token_orders(self._network, self._all_layers, self._inputs)
        return {name: TokenMap(0, self._shapes[name][0], order) for name, order in orders.items()}

    def map_of(self, name: str) -> TokenMap | None:
        """Give a layer's map, or None if its tokens form none."""
        if name not in self._layers:
            return None
        if name in self._from_library:
            return self._from_library[name]
        known = self._measured | self._from_library
        if name in known:
            return known[name]
        # Each token of an attention's own output looks everywhere. It is added to the tokens
        # before it, so it has their order if the layers on both sides agree. After a library's
        # last block, nothing reorders them.
        order = list(self._layers)
        position, shape = order.index(name), self._shapes[name]
        before, after = (
            next((known[each] for each in side if each in known), None)
            for side in (order[:position][::-1], order[position + 1 :])
        )
        after = after or next(reversed(self._from_library.values()), None)
        fits = before and before == after and shape[before.axis] == before.length
        return before if fits else None
