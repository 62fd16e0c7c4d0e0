"""Ask timm's and transformers' own models for their blocks, and for the maps that those give."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.utils.weak import WeakTensorKeyDictionary

from integrated_reliability.networks.taps import TappedLayer, is_inside, watching_layers

# What timm calls the end of a model's stem, which its list of blocks often leaves out.
_STEMS = ("patch_embed", "stem", "maxpool")


def _is_timms(network: nn.Module) -> bool:
    is_listed = isinstance(getattr(network, "feature_info", None), list)
    return is_listed and hasattr(network, "forward_intermediates")


def _is_transformers(network: nn.Module) -> bool:
    """Leave out a user's subclass, whose `forward` may take nothing but images."""
    return type(network).__module__.startswith("transformers.models.")


def _hidden(network: nn.Module, inputs: torch.Tensor, key: str) -> Sequence[torch.Tensor]:
    return network(inputs, output_hidden_states=True, return_dict=True).get(key) or ()


def _timms_blocks(network: Any, layers: Mapping[str, TappedLayer]) -> list[str]:
    blocks, order = [each["module"] for each in network.feature_info], list(layers)
    if not set(blocks) <= set(layers):
        return []
    stem = [name for name in _STEMS if name in layers][:1]
    start = order.index(stem[0]) if stem else -1
    return stem + [name for name in blocks if order.index(name) > start]


def _hidden_layers(
    network: nn.Module, layers: Mapping[str, TappedLayer], inputs: torch.Tensor
) -> list[str]:
    """Name each hidden state after the largest module that gives it and holds no other."""
    arrays = WeakTensorKeyDictionary()

    def see(name: str, array: torch.Tensor) -> None:
        arrays.setdefault(array, []).append(name)

    with watching_layers(network, layers, see):
        states = _hidden(network, inputs, "hidden_states")
    givers = [arrays.get(state) if torch.is_tensor(state) else None for state in states]
    if not all(givers):
        return []
    origins = {names[0]: layers[names[0]].module for names in givers}

    def held_by(name: str) -> list[str]:
        return [key for key, module in origins.items() if is_inside(module, layers[name].module)]

    blocks = (
        next((name for name in names[::-1] if held_by(name) == names[:1]), names[0])
        for names in givers
    )
    return list(dict.fromkeys(blocks))


def library_blocks(
    network: nn.Module, layers: Mapping[str, TappedLayer], inputs: torch.Tensor
) -> list[str]:
    """Name the stem and blocks of a library's model, or none. It needs no values, only shapes."""
    if _is_timms(network):
        return _timms_blocks(network, layers)
    return _hidden_layers(network, layers, inputs[:1]) if _is_transformers(network) else []


def _maps(network: Any, inputs: torch.Tensor) -> Sequence[torch.Tensor]:
    if _is_timms(network):
        return list(network.forward_intermediates(inputs, intermediates_only=True))
    return _hidden(network, inputs, "reshaped_hidden_states")


def library_token_orders(
    network: nn.Module, layers: Mapping[str, TappedLayer], inputs: torch.Tensor
) -> dict[str, tuple[int, ...]]:
    """For each block of (tokens, channels) whose map the library gives, list its tokens by row."""
    blocks = {name: layers[name] for name in library_blocks(network, layers, inputs)}
    blocks = {name: layer for name, layer in blocks.items() if len(layer.shape or ()) == 2}
    if not blocks:
        return {}
    seen: dict[str, list[bytes]] = {}

    def see(name: str, array: torch.Tensor) -> None:
        seen[name] = _rows(array.select(blocks[name].batch_axis or 0, 0))

    with watching_layers(network, blocks, see):
        maps = [each[0] for each in _maps(network, inputs[:1]) if torch.is_tensor(each)]
    # transformers' Hiera gives its maps with the channels last, and all others with them first.
    as_rows = [rows for each in maps for rows in (each.flatten(1).T, each.flatten(0, -2))]
    orders = {}
    for name, tokens in seen.items():
        numbers = {token: number for number, token in enumerate(tokens)}
        for positions in (rows for rows in as_rows if _rows(rows[:1])[0] in numbers):
            order = tuple(numbers.get(row, -1) for row in _rows(positions))
            if len(set(order) - {-1}) == len(order):
                orders[name] = order
        # timm's embedding flattens a convolution's map, row by row.
        if name == "patch_embed":
            orders[name] = tuple(range(len(tokens)))
    return {name: order for name, order in orders.items() if math.sqrt(len(order)).is_integer()}


def _rows(values: torch.Tensor) -> list[bytes]:
    return [row.tobytes() for row in values.float().cpu().numpy()]
