"""Name a network's layers, and watch them as it runs.

Hooks work on any network, also one that torch.fx cannot trace. A layer is one call of a module:
its name is the module's, followed by @1, @2, ... if the module is called more than once. If
the call returns several arrays, each is a layer, whose name ends in :0, :1, ... or :KEY.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn

from integrated_reliability.errors import InputError, listing, suggestion

Shape = tuple[int, ...]
# Where an array is seen: its module, the number of the call, and its place in that call's output,
# such as ":0". A single array has the place "".
Tap = tuple[str, int, str]
# The name of the network's own output, unless a module has it.
_OUTPUT = "output"


class TappedLayer(NamedTuple):
    """The array at `place` in the output of the `call`-th of `calls` calls of a module.

    `shape` leaves out `batch_axis`; both are None if there is no array with such an axis.
    """

    module: str
    call: int
    calls: int
    place: str
    batch_axis: int | None
    shape: Shape | None


def is_inside(module: str, container: str) -> bool:
    """Whether a module is this container, or a part of it. The network itself is ""."""
    return not container or f"{module}.".startswith(f"{container}.")


def _nested_arrays(output: Any, place: str) -> Iterator[tuple[str, torch.Tensor]]:
    if torch.is_tensor(output):
        yield place, output
    elif isinstance(output, Mapping | tuple | list):
        for key, part in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from _nested_arrays(part, f"{place}:{key}")


def _arrays_in(module: nn.Module, output: Any) -> dict[str, torch.Tensor]:
    # Its second array is the attention weights.
    if isinstance(module, nn.MultiheadAttention):
        output = output[0]
    # A call without an array is still listed, as a layer that cannot be recorded.
    arrays = dict(_nested_arrays(output, "")) or {"": torch.empty(())}
    return {"": arrays.popitem()[1]} if len(set(map(id, arrays.values()))) == 1 else arrays


@contextmanager
def _watching(
    network: nn.Module, modules: Iterable[str], see: Callable[[Tap, torch.Tensor], None]
) -> Iterator[Counter[str]]:
    """Call `see(tap, array)` as each module returns, and yield the count of calls.

    `see` must copy what it keeps: a later in-place operation can overwrite the output.
    """
    calls: Counter[str] = Counter()

    def hook(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        calls[name] += 1
        for place, array in _arrays_in(module, output).items():
            see((name, calls[name], place), array)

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


def _shapes(network: nn.Module, inputs: torch.Tensor, remedy: str) -> dict[Tap, Shape]:
    shapes: dict[Tap, Shape] = {}
    modules = [name for name, _ in network.named_modules()]
    try:
        with _watching(
            network, modules[_OUTPUT in modules :], lambda tap, x: shapes.update({tap: (*x.shape,)})
        ):
            network(inputs.clone(memory_format=torch.contiguous_format))
    except Exception as error:
        if _lacks_memory(error):
            remedy = "It ran out of memory: free some, or run it on a machine or GPU with more."
        raise InputError(
            f"The network fails on an input of {' x '.join(map(str, inputs.shape[1:]))}, with "
            f"{type(error).__name__}: {error}. {remedy}"
        ) from error
    return shapes


def watching_layers(
    network: nn.Module, layers: Mapping[str, TappedLayer], see: Callable[[str, torch.Tensor], None]
) -> AbstractContextManager[Counter[str]]:
    """Call `see(name, array)` for each of these layers, which must copy what it keeps."""
    names = {(layer.module, layer.call, layer.place): name for name, layer in layers.items()}
    modules = [layer.module for layer in layers.values()]
    return _watching(network, modules, lambda tap, x: see(names[tap], x) if tap in names else None)


def survey(network: nn.Module, inputs: torch.Tensor) -> dict[str, TappedLayer]:
    """List the layers in the order that they finish, from (3, channels, height, width) inputs."""
    of_two = _shapes(network, inputs[:2], "Check `preprocess.size` and `preprocess.greyscale`.")
    of_three = _shapes(
        network,
        inputs,
        "It ran on the batch before, so it keeps state between calls or needs one batch size. "
        "Reset any state at the start of `forward`, with the size of that call's batch.",
    )
    calls = {module: call for module, call, _ in of_three}
    layers = {}
    for (module, call, place), shape in of_three.items():
        # The images are on the axis that grows with the batch, which need not be the first.
        pairs = enumerate(zip(of_two.get((module, call, place), ()), shape, strict=False))
        grown = {axis: sizes for axis, sizes in pairs if sizes[0] != sizes[1]}
        axis = next(iter(grown)) if list(grown.values()) == [(2, 3)] else None
        rest = None if axis is None else shape[:axis] + shape[axis + 1 :]
        name = (module or _OUTPUT) + (f"@{call}" if calls[module] > 1 else "") + place
        layers[name] = TappedLayer(module, call, calls[module], place, axis, rest)
    return layers


def find_layer(name: str, layers: Mapping[str, TappedLayer]) -> TappedLayer:
    """Look up a layer, or say which are meant."""
    if name in layers:
        return layers[name]
    if parts := [key for key in layers if key.startswith((f"{name}:", f"{name}@"))]:
        raise InputError(
            f"The layer {name!r} is ambiguous: that module gives several arrays, or is called "
            f"several times. Choose among {listing(parts, 12)}."
        )
    raise InputError(
        f"The network calls no layer {name!r}. {suggestion(name, layers, 12)} "
        "`integrated-reliability layers` lists them all."
    )
