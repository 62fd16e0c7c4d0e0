"""Read checkpoints without running code from them, and load them strictly."""

import hashlib
import io
import zipfile
from collections import Counter, OrderedDict
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import nn

from integrated_reliability.errors import InputError, listing

Tensors = dict[str, torch.Tensor]
_USUAL_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "net", "network")


class _AnyObject:
    """Stands in for the classes that a checkpoint names, such as Lightning's hyperparameters."""

    def __new__(cls, *arguments: Any) -> Any:
        # The one type on which torch's restricted unpickler sets both items and attributes.
        return OrderedDict()


class _AnyArray:
    """Stands in for NumPy's scalars and arrays, whose pickled state is no dict."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _deserialise(content: bytes) -> Any:
    # A safetensors file is the length of its JSON header, then that header.
    if content[8:9] == b"{":
        return safetensors.torch.load(content)
    named = []
    if zipfile.is_zipfile(io.BytesIO(content)):
        named = torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(content))
    stand_ins: list[Any] = [
        (_AnyArray if name.startswith("numpy") else _AnyObject, name) for name in named
    ]
    with torch.serialization.safe_globals(stand_ins):
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)


def _is_state_dict(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and len(value) > 0
        and all(isinstance(key, str) and torch.is_tensor(item) for key, item in value.items())
    )


def read_tensors(content: bytes, where: str) -> Tensors:
    """Find the state dict in a checkpoint's bytes; `where` names it in errors."""
    remedy = "Save it with torch.save(model.state_dict(), path), or as safetensors."
    try:
        loaded = _deserialise(content)
    except Exception as error:
        raise InputError(
            f"{where} cannot be read as a checkpoint ({type(error).__name__}): it is damaged, in "
            f"another format, or would have to run code. {remedy}"
        ) from error
    if _is_state_dict(loaded):
        return dict(loaded)
    entries = loaded.items() if isinstance(loaded, Mapping) else ()
    inner = {key: value for key, value in entries if _is_state_dict(value)}
    chosen = [key for key in _USUAL_KEYS if key in inner][:1] or list(inner)
    if len(chosen) == 1:
        return dict(inner[chosen[0]])
    cause = f"several state dicts: {listing(chosen)}" if chosen else "no state dict"
    raise InputError(f"{where} holds {cause}. A whole pickled model is never loaded. {remedy}")


def _without_prefix(tensors: Tensors, expected: Tensors, prefix: str | None, where: str) -> Tensors:
    """Drop what wrappers put before every name, such as `module.` or `model._orig_mod.`."""
    if prefix is not None:
        prefix = prefix.removesuffix(".") + "."
        return {key.removeprefix(prefix): v for key, v in tensors.items() if key.startswith(prefix)}
    fits = Counter(
        key[:cut]
        for key in tensors
        for cut in range(len(key))
        if (cut == 0 or key[cut - 1] == ".") and key[cut:] in expected
    )
    best = max(fits, key=lambda start: (fits[start], -len(start)), default="")
    if others := [key for key in tensors if not key.startswith(best)]:
        if fits[best] < len(expected):
            return tensors
        whole = [start for start in fits if fits[start] == len(expected)]
        raise InputError(
            f"{where} holds the network under {listing(whole)}, but also {listing(others)}. "
            f"To load only the network, set `checkpoint_prefix: {best}`."
        )
    return {key.removeprefix(best): value for key, value in tensors.items()}


def load_strictly(
    network: nn.Module, tensors: Tensors, where: str, prefix: str | None = None
) -> None:
    """Give a network all of its tensors from a checkpoint that has no others."""
    expected = network.state_dict()
    tensors = _without_prefix(tensors, expected, prefix, where)
    # Batch norm's counter plays no part in eval mode, and older checkpoints lack it.
    counters = {key: v for key, v in expected.items() if key.endswith("num_batches_tracked")}
    tensors = counters | tensors
    faults = []
    if missing := [key for key in expected if key not in tensors]:
        faults.append(f"it lacks {listing(missing)}")
    if extra := [key for key in tensors if key not in expected]:
        faults.append(f"it has no place for {listing(extra)}")
    if reshaped := [
        f"{key} is {tuple(tensors[key].shape)}, not {tuple(value.shape)}"
        for key, value in expected.items()
        if key in tensors and not nn.parameter.is_lazy(value) and tensors[key].shape != value.shape
    ]:
        faults.append(f"shapes differ: {listing(reshaped, 3)}")
    if faults:
        raise InputError(
            f"{where} does not fit the architecture: {'; '.join(faults)}. "
            "Check `architecture` and its `arguments`, such as `num_classes`."
        )
    network.load_state_dict(tensors)


def weights_sha256(network: nn.Module) -> str:
    """Hash a network's tensors, whatever file or format they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(network.state_dict().items()):
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
