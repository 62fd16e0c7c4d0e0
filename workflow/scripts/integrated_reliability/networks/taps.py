"""Name a network's layers, and watch them as it runs.

Hooks work on any network, also one that torch.fx cannot trace. A layer is one call of a module:
its name is the module's, followed by @1, @2, ... if the module is called more than once.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn

from integrated_reliability.errors import InputError, listing, suggestion

Shape = tuple[int, ...]


class Layer(NamedTuple):
    """The `call`-th of `calls` calls of a module.

    `shape` leaves out `batch_axis`; both are None if the output is not one array with such an axis.
    """

    module: str
    call: int
    calls: int
    batch_axis: int | None
    shape: Shape | None


def _tensor_in(module: nn.Module, output: Any) -> torch.Tensor | None:
    if isinstance(module, nn.MultiheadAttention):
        output = output[0]
    parts = output if isinstance(output, tuple | list) else [output]
    tensors = [part for part in parts if torch.is_tensor(part)]
    return tensors[0] if len(tensors) == 1 else None


@contextmanager
def watching(
    network: nn.Module,
    modules: Iterable[str],
    see: Callable[[str, int, torch.Tensor | None], None],
) -> Iterator[Counter[str]]:
    """Call `see(module, call, output)` as each module returns, and yield the count of calls.

    `see` must copy what it keeps: a later in-place operation can overwrite the output.
    """
    calls: Counter[str] = Counter()

    def hook(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        calls[name] += 1
        see(name, calls[name], _tensor_in(module, output))

    # Not inference mode, whose tensors would break a network that caches one between calls.
    with ExitStack() as hooks, torch.no_grad():
        for name in dict.fromkeys(modules):
            hooks.enter_context(
                network.get_submodule(name).register_forward_hook(partial(hook, name))
            )
        yield calls


def _lacks_memory(error: Exception) -> bool:
    # On the CPU and on Apple's GPUs, torch raises a plain RuntimeError.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        words in str(error) for words in ("allocate memory", "not enough memory", "out of memory")
    )


def _shapes(network: nn.Module, inputs: torch.Tensor, remedy: str) -> dict[tuple[str, int], Shape]:
    shapes = {}

    def see(module: str, call: int, output: torch.Tensor | None) -> None:
        shapes[module, call] = () if output is None else tuple(output.shape)

    try:
        with watching(network, (name for name, _ in network.named_modules() if name), see):
            network(inputs.clone(memory_format=torch.contiguous_format))
    except Exception as error:
        if _lacks_memory(error):
            remedy = "It ran out of memory: free some, or run it on a machine or GPU with more."
        raise InputError(
            f"The network fails on an input of {' x '.join(map(str, inputs.shape[1:]))}, with "
            f"{type(error).__name__}: {error}. {remedy}"
        ) from error
    return shapes


def survey(network: nn.Module, inputs: torch.Tensor) -> dict[str, Layer]:
    """List the layers in the order that they finish, from (3, channels, height, width) inputs."""
    of_two = _shapes(network, inputs[:2], "Check `preprocess.size` and `preprocess.greyscale`.")
    of_three = _shapes(
        network,
        inputs,
        "It ran on the batch before, so it keeps state between calls or needs one batch size. "
        "Reset any state at the start of `forward`, with the size of that call's batch.",
    )
    calls = Counter(module for module, _ in of_three)
    layers = {}
    for (module, call), shape in of_three.items():
        # The images are on the axis that grows with the batch, which need not be the first.
        pairs = enumerate(zip(of_two.get((module, call), ()), shape, strict=False))
        grown = {axis: sizes for axis, sizes in pairs if sizes[0] != sizes[1]}
        axis = next(iter(grown)) if list(grown.values()) == [(2, 3)] else None
        rest = None if axis is None else shape[:axis] + shape[axis + 1 :]
        name = module if calls[module] == 1 else f"{module}@{call}"
        layers[name] = Layer(module, call, calls[module], axis, rest)
    return layers


def find_layer(name: str, layers: Mapping[str, Layer]) -> Layer:
    """Look up a layer that can be recorded."""
    if name not in layers:
        if calls := [key for key, layer in layers.items() if layer.module == name]:
            raise InputError(
                f"The layer {name!r} is ambiguous: the network calls that module {len(calls)} "
                f"times. Choose among {listing(calls)}."
            )
        raise InputError(
            f"The network calls no layer {name!r}. {suggestion(name, layers, 12)} "
            "`integrated-reliability layers` lists them all."
        )
    if layers[name].shape is None:
        raise InputError(
            f"The layer {name!r} does not give one array with an entry for each image. "
            "Choose a module inside it or around it."
        )
    return layers[name]
