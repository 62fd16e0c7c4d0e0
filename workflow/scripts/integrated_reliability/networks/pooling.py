"""Reduce a layer's output, a map, tokens or a vector, to (images, units)."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks.blocks import main_blocks, thinned
from integrated_reliability.networks.catalogue import UNIT_BUDGET
from integrated_reliability.networks.taps import Shape, find_layer, survey
from integrated_reliability.networks.tokens import TokenMap, TokenSurvey

_ON_MAPS = nn.Conv2d | nn.BatchNorm2d | nn.MaxPool2d | nn.AvgPool2d | nn.AdaptiveAvgPool2d


class Pooler(NamedTuple):
    """How one layer is pooled. Units are ordered by channel, then row, then column.

    Attributes:
        batch_axis: where the output has its images.
        channels_last: whether its channels come after its positions.
        tokens: the tokens to keep, row by row, or None to keep every position as it is.
        shape: (channels, height, width) of the map that is pooled.
        grid: (height, width) after pooling.
        kind: `mean`, `max` or `none`.
    """

    batch_axis: int
    channels_last: bool
    tokens: tuple[int, ...] | None
    shape: Shape
    grid: tuple[int, int]
    kind: str

    @property
    def units(self) -> int:
        """Count the units of one image."""
        return self.shape[0] * math.prod(self.grid)

    @property
    def description(self) -> str:
        """Say in a few words what the units are."""
        (channels, *positions), (rows, columns) = self.shape, self.grid
        units, pooled = f"{self.units:,} units", "maxima" if self.kind == "max" else "means"
        if self.tokens is not None and len(self.tokens) == 1:
            return f"class token, {units}"
        if math.prod(positions) == 1:
            return units
        if self.grid == tuple(positions):
            return f"{channels:,} maps at all {rows} x {columns} positions, {units}"
        if self.grid == (1, 1):
            return f"{pooled} of {channels:,} maps over the whole image, {units}"
        return f"{channels:,} maps on a {rows} x {columns} grid of {pooled}, {units}"

    def __call__(self, output: torch.Tensor) -> torch.Tensor:
        """Pool into a new float32 tensor, which shares no memory with `output`."""
        values = output.movedim(self.batch_axis, 0).float()
        if self.channels_last:
            values = values.movedim(-1, 1)
        if self.tokens is not None:
            values = values[:, :, list(self.tokens)]
        values = values.reshape(len(values), *self.shape)
        if self.grid == self.shape[1:]:
            return values.flatten(1).clone()
        # Apple's GPUs fail on cells that overlap, or pool them wrongly.
        if values.is_mps and (self.shape[1] % self.grid[0] or self.shape[2] % self.grid[1]):
            values = values.cpu()
        if self.kind == "max":
            return nn.functional.adaptive_max_pool2d(values, self.grid).flatten(1)
        return nn.functional.adaptive_avg_pool2d(values, self.grid).flatten(1)


def _grid(shape: Shape, pooling: Mapping[str, Any]) -> tuple[int, int]:
    """Give the stated grid, or else the finest within the budget, for (channels, height, width)."""
    channels, height, width = shape
    grids = [(min(side, height), min(side, width)) for side in range(1, max(height, width) + 1)]
    if pooling["kind"] == "none":
        return grids[-1]
    if "grid" in pooling:
        return grids[: pooling["grid"]][-1]
    return max((one for one in grids if channels * math.prod(one) <= UNIT_BUDGET), default=(1, 1))


class PoolingPlan:
    """How a population's `pooling` applies to the `layers` that a network has for some inputs."""

    def __init__(
        self, network: nn.Module, inputs: torch.Tensor, pooling: Mapping[str, Any]
    ) -> None:
        self.layers = survey(network, inputs)
        self._network, self._inputs = network, inputs
        self._pooling = {"kind": "mean", "tokens": "patches", **pooling}
        self._tokens = TokenSurvey(network, self.layers, inputs)

    def pooler(self, name: str) -> Pooler:
        """Work out how to pool a layer."""
        *_, batch_axis, shape = find_layer(name, self.layers)
        stated, kind = self._pooling.get("channel_axis"), self._pooling["kind"]
        if shape is None or batch_axis is None or len(shape) > 3:
            raise InputError(
                f"The layer {name!r} gives no vector, map or set of tokens for each image. "
                "Choose a module inside it or around it."
            )
        if len(shape) == 3:
            last, tokens = (
                stated == "last" if stated else self._has_channels_last(name, shape),
                None,
            )
            shape = (shape[-1], *shape[:-1]) if last else shape
        elif len(shape) == 2 and (stated or min(shape) > 1):
            last, tokens, shape = self._token_layout(name, shape)
        else:
            last, tokens, shape = False, None, (math.prod(shape), 1, 1)
        return Pooler(batch_axis, last, tokens, shape, _grid(shape, self._pooling), kind)

    def default_layers(self) -> tuple[list[str], list[str]]:
        """Choose among the main blocks to which the pooling applies, and name the others."""
        blocks = main_blocks(self._network, self.layers, self._inputs)
        # Before the first attention, the class token is the same for every image.
        blocks = blocks[1:] if self._pooling["tokens"] == "class" and len(blocks) > 1 else blocks
        refused = {}
        for name in blocks:
            try:
                self.pooler(name)
            except InputError as error:
                refused[name] = f" {error}"
        usable = [name for name in blocks if name not in refused]
        # A last vector cannot stand for a network whose every map or list of tokens was refused.
        if not usable or (refused and all(len(self.layers[n].shape or ()) < 2 for n in usable)):
            raise InputError(
                f"The network has no main block to record.{next(iter(refused.values()), '')} "
                "Or else give `layers`; `integrated-reliability layers` lists them."
            )
        return thinned(usable), list(refused)

    def _has_channels_last(self, name: str, shape: Shape) -> bool:
        # The input is square, so two equal sides are the map's.
        if (shape[0] == shape[1]) != (shape[1] == shape[2]):
            return shape[0] == shape[1]
        # Otherwise the modules that give this shape must tell.
        alike = [each.module for each in self.layers.values() if each.shape == shape]
        modules = list(map(self._network.get_submodule, alike))
        per_position = any(isinstance(module, nn.Linear | nn.LayerNorm) for module in modules)
        if per_position or not any(isinstance(module, _ON_MAPS) for module in modules):
            raise InputError(
                f"The layer {name!r} has the shape {shape}, which does not tell its channels from "
                "its positions. Set `pooling.channel_axis` to first or last."
            )
        return False

    def _token_layout(self, name: str, shape: Shape) -> tuple[bool, tuple[int, ...] | None, Shape]:
        """Give a Pooler's `channels_last`, `tokens` and `shape`, for an output with two axes."""
        pooling, found = self._pooling, self._tokens.map_of(name)
        stated = {"first": 1, "last": 0}.get(pooling.get("channel_axis", ""))
        if found and stated not in (None, found.axis):
            raise InputError(
                f"The layer {name!r} has its channels {'first' if found.axis else 'last'}. "
                "Remove `pooling.channel_axis`, or give this layer a population of its own."
            )
        axis = found.axis if found else stated or 0
        channels, grid = shape[1 - axis], pooling.get("grid")
        if pooling["tokens"] == "class":
            return axis == 0, (self._class_token(name, found),), (channels, 1, 1)
        if found:
            side = math.isqrt(len(found.patches))
            return axis == 0, found.patches, (channels, side, side)
        is_kept = pooling["kind"] == "none" or (grid is None and math.prod(shape) <= UNIT_BUDGET)
        if not is_kept and (stated is None or grid not in (None, 1)):
            raise InputError(
                f"The layer {name!r} has the shape {shape}, and neither axis is a map of the "
                "image. Choose another layer; or pool all its tokens with `pooling: {grid: 1, "
                "channel_axis: last}` (or `first`), or keep them with `kind: none`."
            )
        return axis == 0, None, (channels, 1, shape[axis])

    def _class_token(self, name: str, found: TokenMap | None) -> int:
        others = sorted(set(range(found.length)) - set(found.patches)) if found else []
        # timm's models, also inside a user's, count their leading tokens. The class token is first.
        told = [one for one in self._network.modules() if hasattr(one, "num_prefix_tokens")]
        if not others or not all(getattr(one, "has_class_token", True) for one in told):
            raise InputError(
                f"The layer {name!r} has no class token beside a square of patches. "
                "Choose another layer, or `pooling.tokens: patches`."
            )
        if len(others) > 1 and not any(one.num_prefix_tokens == others[-1] + 1 for one in told):
            raise InputError(
                f"The layer {name!r} has {len(others)} tokens beside its patches, and any may be "
                "the class token. Pass it through an nn.Identity(), and record that layer."
            )
        return others[0]
