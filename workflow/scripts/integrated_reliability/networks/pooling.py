"""Reduce a layer's output, a map, tokens or a vector, to (images, units)."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks.taps import Layer, Shape


class Pooler(NamedTuple):
    """How one layer is pooled. Units are ordered by channel, then row, then column.

    Attributes:
        batch_axis: where the output has its images.
        channels_last: whether its channels come after its positions.
        tokens: the tokens to keep, or None if the output is not a sequence of tokens.
        shape: (channels, height, width) of the map that is pooled.
        grid: (height, width) after pooling.
        kind: `mean`, `max` or `none`.
    """

    batch_axis: int
    channels_last: bool
    tokens: slice | None
    shape: Shape
    grid: tuple[int, int]
    kind: str

    @property
    def units(self) -> int:
        """Count the units of one image."""
        return self.shape[0] * math.prod(self.grid)

    def __call__(self, output: torch.Tensor) -> torch.Tensor:
        """Pool into a new float32 tensor, which shares no memory with `output`."""
        values = output.movedim(self.batch_axis, 0).float()
        if self.channels_last:
            values = values.movedim(-1, 1)
        if self.tokens is not None:
            values = values[:, :, self.tokens]
        values = values.reshape(len(values), *self.shape)
        if self.grid == self.shape[1:]:
            return values.flatten(1).clone()
        if self.kind == "max":
            return nn.functional.adaptive_max_pool2d(values, self.grid).flatten(1)
        return nn.functional.adaptive_avg_pool2d(values, self.grid).flatten(1)


def _is_square(count: int) -> bool:
    return count > 0 and math.isqrt(count) ** 2 == count


def _channels_come_last(
    name: str, shape: Shape, network: nn.Module, layers: Mapping[str, Layer]
) -> bool:
    if len(shape) != 3:
        return len(shape) == 2
    # The input is square, so two equal sides are the map's.
    if (shape[0] == shape[1]) != (shape[1] == shape[2]):
        return shape[0] == shape[1]
    # Otherwise channels are first, unless some maps of this shape go through per-position layers.
    modules = [
        network.get_submodule(each.module) for each in layers.values() if each.shape == shape
    ]
    if any(isinstance(module, nn.Linear | nn.LayerNorm) for module in modules):
        raise InputError(
            f"The layer {name!r} has the shape {shape}, which does not tell its channels from its "
            "positions. Set `pooling.channel_axis` to first or last."
        )
    return False


def _select_tokens(
    name: str, count: int, network: nn.Module, pooling: Mapping[str, Any]
) -> tuple[slice, tuple[int, int]]:
    """Give the tokens to keep, and the height and width of their map."""
    # Class and register tokens come before a square of patches. timm says how many there are.
    guesses = (getattr(network, "num_prefix_tokens", 0), 0, 1)
    prefix = next((guess for guess in guesses if _is_square(count - guess)), None)
    if pooling["tokens"] == "class":
        if prefix == 0 or not getattr(network, "has_class_token", True):
            raise InputError(
                f"The layer {name!r} has {count} tokens and no class token. "
                "Choose another layer, or `pooling.tokens: patches`."
            )
        return slice(0, 1), (1, 1)
    if prefix is not None:
        side = math.isqrt(count - prefix)
        return slice(prefix, None), (side, side)
    if pooling["grid"] > 1 and pooling["kind"] != "none":
        raise InputError(f"The {count} tokens of {name!r} form no square. Use `pooling.grid: 1`.")
    return slice(None), (1, count)


def pooler_for(
    name: str, layers: Mapping[str, Layer], network: nn.Module, pooling: Mapping[str, Any]
) -> Pooler:
    """Work out how a population's `pooling` applies to one of the network's `layers`."""
    shape, batch_axis = layers[name].shape, layers[name].batch_axis
    if shape is None or batch_axis is None or len(shape) > 3:
        raise InputError(f"The layer {name!r} is no vector, map or set of tokens. Choose another.")
    if len(shape) < 2:
        return Pooler(batch_axis, False, None, (math.prod(shape), 1, 1), (1, 1), pooling["kind"])
    if "channel_axis" in pooling:
        last = pooling["channel_axis"] == "last"
    else:
        last = _channels_come_last(name, shape, network, layers)
    channels, *positions = (shape[-1], *shape[:-1]) if last else shape
    tokens = None
    if len(positions) == 1:
        tokens, (height, width) = _select_tokens(name, positions[0], network, pooling)
    else:
        height, width = positions
    side = max(height, width) if pooling["kind"] == "none" else pooling["grid"]
    grid = (min(side, height), min(side, width))
    return Pooler(batch_axis, last, tokens, (channels, height, width), grid, pooling["kind"])
