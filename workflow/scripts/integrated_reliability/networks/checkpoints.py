"""Read checkpoints without running code from them, and load them strictly."""

import hashlib
import io
import re
import zipfile
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import nn

from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks.small_resnet import SmallResNet
from integrated_reliability.networks.training_record import read_training_record

Tensors = dict[str, torch.Tensor]
# A file's state dicts, by their place in it: "" at the top, or such as "models.ema.".
StateDicts = dict[str, Tensors]
# Batch norm's counter plays no part in eval mode, and older checkpoints lack it.
_COUNTER = "num_batches_tracked"
# Trainers nest a state dict two or three levels down, and a pickle can refer to itself.
_DEEPEST = 4
# What torch.compile, DataParallel, FSDP and gradient checkpointing add around a submodule.
_WRAPPER = re.compile(r"\.(_orig_mod|module|_fsdp_wrapped_module|_checkpoint_wrapped_module)(?=\.)")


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


def _state_dicts(value: Any, place: str = "", depth: int = 0) -> StateDicts:
    entries = dict(enumerate(value)) if isinstance(value, list | tuple) else value
    if not isinstance(entries, Mapping) or depth > _DEEPEST:
        return {}
    tensors = {k: v for k, v in entries.items() if isinstance(k, str) and torch.is_tensor(v)}
    found = {place: tensors} if tensors else {}
    for key, inner in entries.items():
        found |= _state_dicts(inner, f"{place}{key}.", depth + 1)
    return found


def _read_tensors(content: bytes, where: str) -> StateDicts:
    """Find the state dicts in a checkpoint's bytes; `where` names it in errors."""
    # On a file of another kind, the unpickler raises errors of a dozen unrelated types.
    try:
        if found := _state_dicts(_deserialise(content)):
            return found
        raise ValueError("no tensors")
    except Exception as error:
        raise InputError(
            f"{where} gives no state dict ({type(error).__name__}): it is damaged, in another "
            "format, or a whole pickled model, which is never loaded. Save it with "
            "torch.save(model.state_dict(), path), or as safetensors."
        ) from error


class _Place(NamedTuple):
    """Where a network may lie: in which state dict, and behind which start of its names."""

    state_dict: str
    start: str

    @property
    def prefix(self) -> str:
        """Spell it as `checkpoint_prefix` does."""
        return self.state_dict + self.start or "."


def _places(state_dicts: StateDicts, names: Collection[str]) -> dict[_Place, dict[str, str]]:
    """For each place that has any of a network's `names`, map those to its own keys."""
    unwrapped = {_WRAPPER.sub("", name): name for name in names}
    places: dict[_Place, dict[str, str]] = defaultdict(dict)
    for state_dict, tensors in state_dicts.items():
        for key in tensors:
            for cut in [0, *(dot.end() for dot in re.finditer(r"\.", key))]:
                rest = key[cut:]
                if name := rest if rest in names else unwrapped.get(_WRAPPER.sub("", rest)):
                    places[_Place(state_dict, key[:cut])].setdefault(name, key)
    return places


def _behind(prefix: str, places: Collection[_Place]) -> list[_Place]:
    """Find the places that a prefix means. It may leave out the state dict, and any wrapper."""
    prefix = prefix.removesuffix(".") + "."
    return (
        [place for place in places if place.prefix == prefix]
        or [place for place in places if place.start == prefix]
        or [place for place in places if f".{prefix}" in f".{place.prefix}"]
    )


def _pick(
    state_dicts: StateDicts, names: Collection[str], prefix: str | None, where: str
) -> Tensors:
    """Take the one network that is meant, under its own `names` as far as they fit."""
    places = _places(state_dicts, names)
    if not places:
        return max(state_dicts.values(), key=len)
    needed = {name for name in names if not name.endswith(_COUNTER)}
    whole = [place for place in places if needed <= set(places[place])]
    choices = listing((place.prefix for place in whole or places), 20)
    meant = whole if prefix is None else _behind(prefix, whole)
    best = max(
        meant or (places if prefix is None else _behind(prefix, places)),
        key=lambda place: (len(places[place]), -len(place.start)),
        default=None,
    )
    if best is None:
        raise InputError(
            f"{where} has no network under {prefix!r}. Set `checkpoint_prefix` to one of {choices}."
        )
    tensors = state_dicts[best.state_dict]
    if not all(
        torch.equal(state_dicts[place.state_dict][places[place][name]], tensors[places[best][name]])
        for place in meant
        if place != best
        for name in needed
    ):
        raise InputError(
            f"{where} holds several networks. Set `checkpoint_prefix` to one of {choices}."
        )
    others = [key for key in tensors if not key.startswith(best.start)]
    if others and whole and prefix is None:
        raise InputError(
            f"{where} holds the network under {best.prefix!r}, but also {listing(others)}. "
            f"To load only the network, set `checkpoint_prefix: {best.prefix}`."
        )
    # Another network may lie inside this one's names, as `ema.` does beside bare names.
    taken = {
        key
        for place in (best, *whole)
        if place.state_dict == best.state_dict
        for key in places[place].values()
    }
    left = {
        key.removeprefix(best.start): value
        for key, value in tensors.items()
        if key not in taken and key not in others
    }
    return left | {name: tensors[key] for name, key in places[best].items()}


def refuse_misfit(
    where: str, missing: Iterable[str], extra: Iterable[str], reshaped: Iterable[str]
) -> None:
    """Name the tensors by which a file of weights differs from its network, if there are any."""
    faults = {"it lacks": missing, "it has no place for": extra, "shapes differ:": reshaped}
    if found := [
        f"{fault} {listing(real)}"
        for fault, names in faults.items()
        if (real := sorted(name for name in names if not name.endswith(_COUNTER)))
    ]:
        raise InputError(
            f"{where} does not fit the architecture: {'; '.join(found)}. Check `architecture` and "
            "its `arguments`, such as `num_classes` or `num_labels`."
        )


def load_strictly(
    network: nn.Module, content: bytes, where: str, prefix: str | None = None
) -> nn.Module:
    """Give a network all of its tensors from a checkpoint that has no others in their place."""
    expected = network.state_dict()
    tensors = _pick(_read_tensors(content, where), expected, prefix, where)
    reshaped = [
        f"{key} is {tuple(tensors[key].shape)}, not {tuple(value.shape)}"
        for key, value in expected.items()
        if key in tensors and not nn.parameter.is_lazy(value) and tensors[key].shape != value.shape
    ]
    refuse_misfit(where, expected.keys() - tensors, tensors.keys() - expected, reshaped)
    # The network's own dict carries its modules' versions, without which MNASNet loads nothing.
    expected.update({key: tensors[key] for key in expected.keys() & tensors})
    network.load_state_dict(expected)
    return network


def load_trained(architecture: Mapping[str, Any], path: str) -> nn.Module:
    """Build and load a small ResNet that was trained here. Its record tells its classes."""
    classes = read_training_record(path)["classes"]
    network = SmallResNet(**architecture["arguments"] | {"num_classes": classes})
    return load_strictly(network.eval(), Path(path).read_bytes(), path)


def weights_sha256(network: nn.Module, rounded_to: torch.dtype | None = None) -> str:
    """Hash a network's tensors, whatever file or format they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(network.state_dict().items()):
        tensor = tensor.detach().to("cpu", rounded_to).contiguous()
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
