"""Pooled activations of one network, batch by batch."""

import copy
import logging
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.errors import InputError
from integrated_reliability.networks.pooling import Pooler, PoolingPlan
from integrated_reliability.networks.runtime import as_input, find_device
from integrated_reliability.networks.taps import is_inside, watching_layers
from integrated_reliability.storage.activations import (
    check_units,
    images_at_once,
    refuse_non_finite,
)

Activations = dict[str, np.ndarray]
# A batch's largest map, in values. On a CPU, batches that stay near the cache are the fastest.
_BATCH_VALUES = {"cpu": 2**21, "accelerator": 2**26}
# As shares of a layer's largest value. Folding only reorders float32 sums. Another batch size may
# select other kernels, which round more, while dropout or a kept state changes far more.
_FOLDING_TOLERANCE = 5e-5
_BATCH_TOLERANCE = 1e-3
_DIVERGED = "Check the weights: training may have diverged."


class _AllRecorded(Exception):
    """Ends a forward pass after the last layer that is asked for."""


def probe_pixels(count: int, size: int) -> np.ndarray:
    """Make fixed images, uint8 (count, size, size, 3), of many colours, grains and contrasts."""
    generator, pictures = np.random.default_rng(0), []
    for _ in range(count):
        down, right = np.arange(size) * 2 ** generator.integers(1, 7, (2, 1)) // size
        checks = generator.normal(size=(64, 64, 3))[down][:, right]
        pictures.append(generator.uniform(50, 205, 3) + checks @ generator.normal(0, 30, (3, 3)))
    # Fine noise sets every patch apart, by which a library's tokens are recognised.
    grain = generator.normal(0, 8, (count, size, size, 3))
    return np.clip(pictures + grain, 0, 255).astype(np.uint8)


def _agree(first: np.ndarray, second: np.ndarray, tolerance: float) -> bool:
    """Whether two arrays differ by at most `tolerance` of the first one's largest value."""
    return bool(np.abs(first - second).max() <= tolerance * np.abs(first).max())


def folded(network: nn.Module, tapped: Collection[str]) -> nn.Module:
    """Make a faster, channels-last copy, with batch norm folded into the convolutions.

    The output of every `tapped` module stays as it is. It raises if torch.fx cannot trace the
    network. The graph only finds the pairs to fold: the copy keeps its own modules and `forward`.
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
            and not any(is_inside(first, tap) and not is_inside(second, tap) for tap in tapped)
        ):
            fast.set_submodule(first, fuse_conv_bn_eval(convolution, norm))
            fast.set_submodule(second, nn.Identity())
    return fast.to(memory_format=torch.channels_last)


class Extractor:
    """Records layers of a network, which it puts in eval mode on `device`.

    `pooling` and `preprocess` have the keys of a population's; the latter needs `size`, `mean` and
    `std`. A layer whose value for an image is not a function of that image alone is refused.
    With no `layers`, it records the main blocks, but for those `passed_over` as not poolable.
    """

    def __init__(
        self,
        network: nn.Module,
        layers: Sequence[str],
        pooling: Mapping[str, Any],
        preprocess: Mapping[str, Any],
        device: str = "cpu",
    ) -> None:
        self._device, self._preprocess, self._accelerated = find_device(device), preprocess, False
        self._network = network.eval().to(self._device, torch.float32)
        self.input_size = int(preprocess["size"])
        self._probe = probe_pixels(3, self.input_size)
        plan = PoolingPlan(network, as_input(self._probe, preprocess, self._device), pooling)
        layers, self.passed_over = (layers, []) if layers else plan.default_layers()
        self.poolers: dict[str, Pooler] = {}
        found = Inspection()
        for name in layers:
            with found.collecting():
                self.poolers[name] = plan.pooler(name)
                check_units(name, self.poolers[name].units)
        refuse(found.problems)
        self._layers = {name: plan.layers[name] for name in layers}
        largest = max(math.prod(layer.shape or ()) for layer in plan.layers.values())
        budget = _BATCH_VALUES.get(self._device.type, _BATCH_VALUES["accelerator"])
        self.units = sum(pooler.units for pooler in self.poolers.values())
        # Never one image: a network that calls squeeze() would lose its batch axis.
        self.batch_size = max(min(budget // largest, images_at_once(self.units)), 2)
        self._refuse_unsteady_layers()

    def of_seed(self, network: nn.Module) -> "Extractor":
        """Record the same layers of another network of this architecture, without a new survey."""
        other = copy.copy(self)
        other._network, other._accelerated = network.eval().to(self._device, torch.float32), False
        return other

    def _record(self, network: nn.Module, pixels: np.ndarray, *, fast: bool) -> Activations:
        pooled = {}

        def see(name: str, output: torch.Tensor) -> None:
            pooled[name] = self.poolers[name](output)
            if fast and len(pooled) == len(self._layers):
                raise _AllRecorded

        inputs = as_input(pixels, self._preprocess, self._device)
        with watching_layers(network, self._layers, see) as calls, suppress(_AllRecorded):
            network(inputs if fast else inputs.clone(memory_format=torch.contiguous_format))
        for name, layer in self._layers.items():
            if name not in pooled or not (fast or calls[layer.module] == layer.calls):
                raise InputError(
                    f"How often the network calls {layer.module!r} depends on the images, so "
                    f"{name!r} is not one layer. Choose a module that always runs."
                )
        return {name: pooled[name].cpu().numpy() for name in self._layers}

    def probe(self) -> Activations:
        """Give the activations (3, units) of fixed images, with the network's present weights."""
        activations = self._record(self._network, self._probe, fast=self._accelerated)
        refuse_non_finite(activations, ["noise"] * len(self._probe), _DIVERGED)
        return activations

    def gives(self, expected: Activations, tolerance: float) -> bool:
        """Whether its `probe` is `expected`, within a share of each layer's largest value."""
        return all(_agree(expected[key], values, tolerance) for key, values in self.probe().items())

    def _refuse_unsteady_layers(self) -> None:
        of_three = self.probe()
        of_two = self._record(self._network, self._probe[[1, 0]], fast=False)
        for name, values in of_three.items():
            if not _agree(values[[1, 0]], of_two[name], _BATCH_TOLERANCE):
                raise InputError(
                    f"The layer {name!r} gives one image different values from batch to batch, "
                    "even in eval mode. Reset any state that the network keeps between calls at "
                    "the start of `forward`, turn off noise and dropout (F.dropout needs "
                    "`training=self.training`), and let batch norm track running statistics."
                )

    def accelerate(self) -> bool:
        """Fold batch norm, go channels-last and skip later layers, if the results stay the same."""
        expected, fast = self.probe(), copy.copy(self)
        try:
            fast._network = folded(self._network, [layer.module for layer in self._layers.values()])
            fast._accelerated = True
            if fast.gives(expected, _FOLDING_TOLERANCE):
                self._network, self._accelerated = fast._network, True
        # Tracing fails on control flow, and view() on channels-last maps.
        except Exception as error:
            logging.info("The network runs as it is written (%s).", type(error).__name__)
        return self._accelerated

    def batches(self, pixels: Any, names: Sequence[str] | None = None) -> Iterator[Activations]:
        """Yield (batch, units) for each layer, from uint8 (images, size, size, 3), even on disk."""
        names = names or [str(row) for row in range(len(pixels))]
        for start in range(0, len(pixels), self.batch_size):
            batch = pixels[start : start + self.batch_size]
            # Kernels are chosen by shape, so a short last batch could differ in its last bits.
            full = np.resize(batch, (self.batch_size, *batch.shape[1:]))
            recorded = self._record(self._network, full, fast=self._accelerated)
            activations = {name: values[: len(batch)] for name, values in recorded.items()}
            refuse_non_finite(activations, names[start : start + len(batch)], _DIVERGED)
            yield activations


def joined(batches: Sequence[Activations]) -> Activations:
    """Join batches, emptying them layer by layer so that no value is held twice."""
    return {name: np.concatenate([each.pop(name) for each in batches]) for name in [*batches[0]]}


def pooled_activations(
    network: nn.Module,
    pixels: np.ndarray,
    layers: Sequence[str],
    pooling: Mapping[str, Any],
    preprocess: Mapping[str, Any],
    device: str = "cpu",
) -> Activations:
    """Give (images, units) for each layer, from uint8 (images, size, size, 3) in memory."""
    sized = {**preprocess, "size": pixels.shape[1]}
    extractor = Extractor(network, layers, pooling, sized, device)
    extractor.accelerate()
    extractor.batch_size = min(extractor.batch_size, max(len(pixels), 2))
    return joined(list(extractor.batches(pixels)))
