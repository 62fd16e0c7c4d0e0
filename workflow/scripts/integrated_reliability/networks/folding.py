"""A faster copy of a network in eval mode, with batch norm folded into the convolutions."""

import copy
from collections import Counter
from collections.abc import Collection
from typing import cast

import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from integrated_reliability.networks import winograd


def _inside(module: str, container: str) -> bool:
    return f"{module}.".startswith(f"{container}.")


def folded(network: nn.Module, tapped: Collection[str]) -> nn.Module:
    """Fold a channels-last copy, keeping the output of every `tapped` module as it is.

    It raises if torch.fx cannot trace the network. The graph only finds the pairs to fold: the
    copy keeps its own modules and `forward`.
    """
    fast = copy.deepcopy(network)
    calls = [node for node in fx.Tracer().trace(fast).nodes if node.op == "call_module"]
    uses = Counter(node.target for node in calls)
    for node in calls:
        users = list(node.users)
        if len(users) != 1 or users[0].op != "call_module":
            continue
        first, second = str(node.target), str(users[0].target)
        convolution, norm = fast.get_submodule(first), fast.get_submodule(second)
        if (
            type(convolution) is nn.Conv2d
            and type(norm) is nn.BatchNorm2d
            and uses[first] == uses[second] == 1
            and not any(_inside(first, tap) and not _inside(second, tap) for tap in tapped)
        ):
            fast.set_submodule(first, fuse_conv_bn_eval(convolution, norm))
            fast.set_submodule(second, nn.Identity())
    for name in map(str, uses):
        if winograd.suits(module := fast.get_submodule(name)):
            fast.set_submodule(name, winograd.WinogradConv2d(cast(nn.Conv2d, module)))
    return fast.to(memory_format=torch.channels_last)
