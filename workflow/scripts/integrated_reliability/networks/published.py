"""Models of torchvision, timm and Hugging Face: their names, preprocessing and weights.

Each library takes seconds to import, so it is imported only where a name calls for it.
"""

import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks import hugging_face
from integrated_reliability.networks.catalogue import hub_repository
from integrated_reliability.storage.atomic import FilePath, atomic_path

FORMAT_VERSION = 1
_NAME_KEY = f"published/{FORMAT_VERSION}"
Settings = Mapping[str, Any]


class Published(NamedTuple):
    """A library's model, in the same terms whichever the library.

    Attributes:
        full_name: names the weights in a way that holds when a library changes its defaults.
        input: its keys of `preprocess`.
        own_crop: gives the further keys of `crop: own` for a size, or None if none would do.
        create: builds it from `arguments`, with random weights.
        implied: the arguments without which its weights compute something else.
        downloading: the arguments with which `create` fetches those weights.
    """

    full_name: str
    input: dict[str, Any]
    own_crop: Callable[[int], dict[str, Any] | None]
    create: Callable[..., Any]
    implied: dict[str, Any]
    downloading: dict[str, Any]


def _input(size: int, own: Any, interpolation: str) -> dict[str, Any]:
    return {"size": size, "mean": [*own.mean], "std": [*own.std], "interpolation": interpolation}


def _in_torchvision(model: str, tag: str) -> Published:
    from torchvision import models

    choices = models.get_model_weights(model).__members__
    if tag not in choices:
        raise InputError(f"torchvision/{model} has no weights {tag!r}. {suggestion(tag, choices)}")
    weights, own, implied = choices[tag], choices[tag].transforms(), {}
    # torchvision's builders make these changes when they are handed weights.
    if model in ("googlenet", "inception_v3"):
        implied = {"transform_input": True, "init_weights": False, "aux_logits": "v3" in model}
    elif model.startswith("vit_"):
        implied = {"image_size": weights.meta["min_size"][0]}
    return Published(
        f"torchvision/{model}.{weights.name}",
        _input(own.crop_size[0], own, own.interpolation.value),
        lambda size: {"resize": size * own.resize_size[0] // own.crop_size[0], "squash": False},
        partial(models.get_model, model),
        implied,
        {"weights": weights},
    )


def _in_timm(model: str, tag: str, needs_weights: bool) -> Published:
    import timm

    tags = [name.partition(".")[2] for name in timm.models.get_arch_pretrained_cfgs(model)]
    if tag != "DEFAULT" and tag not in tags:
        raise InputError(f"timm/{model} has no weights {tag!r}. {suggestion(tag, tags)}")
    found = timm.models.get_pretrained_cfg(model if tag == "DEFAULT" else f"{model}.{tag}")
    own: Any = found or timm.models.PretrainedCfg()
    name, squash = f"{model}.{own.tag or ''}", own.crop_mode == "squash"
    crops = own.crop_mode in ("center", "squash") and own.crop_pct <= 1
    if needs_weights and not own.has_weights:
        raise InputError(
            f"timm has no weights for {model}. Give `checkpoints`, or `pretrained: false`."
        )
    return Published(
        f"timm/{name}",
        _input(own.input_size[-1], own, own.interpolation),
        lambda size: (
            {"resize": math.floor(size / own.crop_pct), "squash": squash} if crops else None
        ),
        partial(timm.create_model, name.rstrip(".")),
        # timm builds OpenAI's CLIP with GELU, and only notes what it was trained with.
        {"act_layer": "quick_gelu"} if "QuickGELU" in str(own.notes) else {},
        {"pretrained": True},
    )


def _on_hub(repository: str, download: str | None) -> Published:
    revision, _, own, crop = card = hugging_face.find_card(repository, download)
    return Published(
        f"hf/{repository.partition('@')[0]}@{revision}",
        own,
        lambda size: crop and crop | {"resize": size * crop["resize"] // own["size"]},
        lambda **arguments: hugging_face.create(repository, card, arguments),
        implied={},
        downloading={},
    )


def find(architecture: Settings) -> Published:
    """Look up `name`, which may end in the tag of its `weights`."""
    if repository := hub_repository(architecture["name"]):
        return _on_hub(repository, architecture.get("download"))
    library, _, rest = architecture["name"].rpartition("/")
    model, _, tag = rest.partition(".")
    weights, known = architecture.get("weights", "DEFAULT"), {}
    if tag and weights not in (tag, "DEFAULT"):
        raise InputError(f"{architecture['name']} names its weights already. Remove `pretrained`.")
    # timm's tags are in lower case, torchvision's in capitals.
    if library == "torchvision" or (not library and not tag.islower()):
        from torchvision import models

        known = {name: f"torchvision/{name}" for name in models.list_models(models)}
        if model in known:
            return _in_torchvision(model, tag or weights)
    import timm

    if library in ("", "timm") and timm.is_model(model):
        return _in_timm(model, tag or weights, "weights" in architecture)
    known = {name: f"timm/{name}" for name in timm.list_models()} | known
    nearest = get_close_matches(model.lower(), known, n=1)
    guess = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    raise InputError(
        f"The architecture {architecture['name']!r} is not in torchvision or timm.{guess} "
        "Write a Hugging Face model as hf/OWNER/NAME, and one of your own as FILE.py:NAME."
    )


def complete_preprocess(given: Settings, architecture: Settings | None) -> dict[str, Any]:
    """Fill in from a library's `architecture`, if there is one, what the config leaves out."""
    if architecture is None:
        return dict(given)
    found = find(architecture)
    chosen = found.input | dict(given)
    crop = found.own_crop(chosen["size"]) if chosen.get("crop") == "own" else {}
    if crop is None:
        raise InputError(
            f"{found.full_name} does more to its input than resize and crop, such as pad it. "
            "Remove `crop: own`; `fit: pad` pads."
        )
    return chosen | crop


def require_stated_input(architecture: Settings, preprocess: Settings) -> None:
    """Refuse checkpoints of a library's model without its input, which no weights show."""
    name, (_, own, _, _, implied, _) = architecture["name"], find(architecture)
    if unstated := [key for key in ("size", "mean", "std") if key not in preprocess]:
        raise InputError(
            f"Checkpoints of {name} do not show what input they were trained on. "
            f"Give {listing(unstated)} under `preprocess`. If your training kept the library's, "
            f"set `preprocess: {{size: {own['size']}, mean: {own['mean']}, std: {own['std']}}}`."
        )
    if "transform_input" in implied.keys() - architecture["arguments"]:
        raise InputError(
            f"{name} rescales its input if it began from pretrained weights, and a checkpoint does "
            "not show that. If it did, set `arguments: {transform_input: true, aux_logits: "
            f"{str(implied['aux_logits']).lower()}}}`; if not, set `transform_input: false`."
        )


def implied_arguments(architecture: Settings) -> dict[str, Any]:
    """Give the arguments that published `weights` add to those that the user states."""
    implied = find(architecture).implied if "weights" in architecture else {}
    return {key: value for key, value in implied.items() if key not in architecture["arguments"]}


def download_weights(name: str, weights: str, output: FilePath) -> None:
    """Fetch published weights with their library's own client, and store them as safetensors."""
    from safetensors.torch import save

    if repository := hub_repository(name):
        return hugging_face.download(repository, output)
    found = find({"name": name, "weights": weights})
    try:
        network = found.create(**found.downloading)
    # Each client has errors of its own.
    except Exception as error:
        raise InputError(
            f"{found.full_name} cannot be downloaded ({type(error).__name__}: {error}). "
            "Run `snakemake download` on a machine with network access."
        ) from error
    tensors = {key: value.contiguous().clone() for key, value in network.state_dict().items()}
    with atomic_path(output, exclusive=False) as unfinished:
        unfinished.write_bytes(save(tensors, {_NAME_KEY: found.full_name}))


def load_from_hub(architecture: Settings, path: str) -> Any:
    """Build a Hugging Face model with the weights in a safetensors file."""
    repository = architecture["name"].removeprefix("hf/")
    card = hugging_face.find_card(repository, architecture["download"])
    return hugging_face.load(repository, card, architecture["arguments"], path)


def check_download(path: FilePath, architecture: Settings) -> None:
    """Refuse downloaded weights if the library now means others by their name."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        stored = (file.metadata() or {}).get(_NAME_KEY, "unknown weights")
    if stored != (wanted := find(architecture).full_name):
        raise InputError(
            f"{path} holds {stored}, but {architecture['name']} now means {wanted}. "
            "Give the one that you want as `architecture`, or delete the file."
        )
