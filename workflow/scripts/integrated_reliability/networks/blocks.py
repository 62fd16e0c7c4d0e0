"""Find a network's main blocks, which are recorded if a population names no layers."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import nn

from integrated_reliability.networks.catalogue import MOST_BLOCKS
from integrated_reliability.networks.library_maps import library_blocks
from integrated_reliability.networks.taps import TappedLayer

# A ResNet has this many stages, and those are its main blocks however deep each is.
_ENOUGH_BLOCKS = 4
# One residual or transformer block has fewer weight matrices, and its parts are no main blocks.
_DEEPER_THAN_A_BLOCK = 10


class _Call(NamedTuple):
    """One call of a module.

    Attributes:
        layer: the name of its output, or None unless that is one array for each image.
        depth: the weight matrices and kernels inside it.
        is_flat: whether its output is a plain vector.
        is_chain: whether it only calls its parts in turn.
    """

    module: str
    layer: str | None
    depth: int
    is_flat: bool
    is_chain: bool


def _calls_by_caller(
    network: nn.Module, layers: Mapping[str, TappedLayer]
) -> dict[str, list[_Call]]:
    """List the calls directly inside each module that runs once. The network itself is ""."""
    outputs: dict[tuple[str, int], dict[str, Sequence[int]]] = {}
    for name, layer in layers.items():
        arrays = outputs.setdefault((layer.module, layer.call), {})
        if layer.shape is not None:
            arrays[name] = layer.shape
    called, inside = {module for module, _ in outputs}, defaultdict(list)
    for (name, _), arrays in outputs.items():
        caller = name.rpartition(".")[0]
        while caller and caller not in called:
            caller = caller.rpartition(".")[0]
        if name and (caller, 2) not in outputs:
            module = network.get_submodule(name)
            only = next(iter(arrays)) if len(arrays) == 1 else None
            depth = sum(weights.ndim > 1 for weights in module.parameters())
            is_flat = only is not None and sum(side > 1 for side in arrays[only]) < 2
            is_chain = isinstance(module, nn.Sequential)
            inside[caller].append(_Call(name, only, depth, is_flat, is_chain))
    return dict(inside)


def _to_open(calls: Sequence[_Call], inside: Mapping[str, list[_Call]]) -> _Call | None:
    """Find a call that cannot be recorded, or that holds most of a network with few blocks."""
    blocks = [call for call in calls if call.depth and not call.is_flat]
    # A wrapper may hold the whole network and give only its last vector.
    total = sum(call.depth for call in blocks)
    for call in calls:
        if call.module not in inside or not call.depth:
            continue
        others = total - (0 if call.is_flat else call.depth)
        divides = call.is_chain or call.depth >= _DEEPER_THAN_A_BLOCK or not others
        if call.layer is None or (len(blocks) < _ENOUGH_BLOCKS and call.depth > others and divides):
            return call
    return None


def _find_blocks(network: nn.Module, layers: Mapping[str, TappedLayer]) -> list[str]:
    """Name the outputs of the blocks in the order that they run, but for the classifiers."""
    inside = _calls_by_caller(network, layers)
    calls = list(inside.get("", []))
    while opened := _to_open(calls, inside):
        at = calls.index(opened)
        calls[at : at + 1] = inside[opened.module]
    ends: list[_Call] = []
    is_bare = False
    for call in (call for call in calls if call.layer):
        if call.depth:
            ends.append(call)
            is_bare = call.module not in inside
        elif is_bare and call.is_flat == ends[-1].is_flat:
            # A bare convolution ends with the norm, activation and pooling that follow it.
            ends[-1] = call
    names = [call.layer for call in ends if call.layer]
    # A distilled network has two classifiers, side by side and of one size.
    classes = layers[names[-1]].shape if names and ends[-1].is_flat else None
    while len(names) > 1 and layers[names[-1]].shape == classes:
        names.pop()
    return names


def main_blocks(
    network: nn.Module, layers: Mapping[str, TappedLayer], inputs: torch.Tensor
) -> list[str]:
    """Take a library's word for its own model, and find the blocks of any other."""
    return library_blocks(network, layers, inputs) or _find_blocks(network, layers)


def thinned(blocks: Sequence[str]) -> list[str]:
    """Keep every block, or every second or third and so on, ending with the last."""
    return list(blocks[:: -math.ceil(len(blocks) / MOST_BLOCKS) or -1])[::-1]
