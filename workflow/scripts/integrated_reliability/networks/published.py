"""Models of torchvision, timm and Hugging Face: their names, preprocessing and weights.

Each library takes seconds to import, so it is imported only where a name calls for it.
"""

import math
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks import hugging_face
from integrated_reliability.networks.catalogue import hub_repository
from integrated_reliability.storage.atomic import FilePath, atomic_path

FORMAT_VERSION = 1


class Published(NamedTuple):
    """A model of a library. `config` is torchvision's weights, timm's config or the Hub's card."""

    library: str
    model: str
    tag: str
    config: Any

    @property
    def full_name(self) -> str:
        """Name the weights in a way that holds when a library changes its defaults."""
        return f"{self.library}/{self.model}{'@' if self.library == 'hf' else '.'}{self.tag}"


def _torchvision_names() -> list[str]:
    from torchvision import models

    return list(models.list_models(models))


def _in_torchvision(model: str, tag: str) -> Published:
    from torchvision import models

    choices = models.get_model_weights(model).__members__
    if tag not in choices:
        raise InputError(f"torchvision/{model} has no weights {tag!r}. {suggestion(tag, choices)}")
    return Published("torchvision", model, choices[tag].name, choices[tag])


def _in_timm(model: str, tag: str) -> Published:
    import timm

    tags = [name.partition(".")[2] for name in timm.models.get_arch_pretrained_cfgs(model)]
    if tag != "DEFAULT" and tag not in tags:
        raise InputError(f"timm/{model} has no weights {tag!r}. {suggestion(tag, tags)}")
    config = timm.models.get_pretrained_cfg(model if tag == "DEFAULT" else f"{model}.{tag}")
    config = config or timm.models.PretrainedCfg()
    return Published("timm", model, config.tag or "", config)


def find(architecture: Mapping[str, Any]) -> Published:
    """Look up `name`, which may end in the tag of its `weights`."""
    if repository := hub_repository(architecture["name"]):
        card = hugging_face.find_card(repository, architecture.get("download"))
        return Published("hf", repository.partition("@")[0], card.revision, card)
    library, _, rest = architecture["name"].rpartition("/")
    model, _, tag = rest.partition(".")
    weights = architecture.get("weights", "DEFAULT")
    if tag and weights not in (tag, "DEFAULT"):
        raise InputError(f"{architecture['name']} names its weights already. Remove `pretrained`.")
    # timm's tags are in lower case, torchvision's in capitals.
    could_be_torchvision = library == "torchvision" or (not library and not tag.islower())
    if could_be_torchvision and model in _torchvision_names():
        return _in_torchvision(model, tag or weights)
    import timm

    if library in ("", "timm") and timm.is_model(model):
        return _in_timm(model, tag or weights)
    known = {name: f"timm/{name}" for name in timm.list_models()}
    if library != "timm":
        known |= {name: f"torchvision/{name}" for name in _torchvision_names()}
    nearest = get_close_matches(model.lower(), known, n=1)
    guess = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    raise InputError(
        f"The architecture {architecture['name']!r} is not in torchvision or timm.{guess} "
        "Write a Hugging Face model as hf/OWNER/NAME, and one of your own as FILE.py:NAME."
    )


def _hub_preprocess(given: Mapping[str, Any], found: Published) -> dict[str, Any]:
    own, crop = found.config.input, found.config.own_crop
    chosen = own | dict(given)
    if chosen.get("crop") != "own":
        return dict(chosen)
    if crop is None:
        raise InputError(
            f"The processor of hf/{found.model} does more than resize and crop. Remove `crop: own`."
        )
    return dict(chosen | crop | {"resize": chosen["size"] * crop["resize"] // own["size"]})


def complete_preprocess(
    given: Mapping[str, Any], architecture: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Fill in from a library's `architecture`, if there is one, what the config leaves out."""
    if architecture is None:
        return dict(given)
    found = find(architecture)
    if found.library == "hf":
        return _hub_preprocess(given, found)
    if found.library == "torchvision":
        own = found.config.transforms()
        size, interpolation, mode = own.crop_size[0], own.interpolation.value, "center"
        resize = given.get("size", size) * own.resize_size[0] // size
    else:
        own = found.config
        size, interpolation, mode = own.input_size[-1], own.interpolation, own.crop_mode
        resize = math.floor(given.get("size", size) / own.crop_pct)
    chosen = {"size": size, "mean": list(own.mean), "std": list(own.std)}
    chosen |= {"interpolation": interpolation, **given}
    if chosen.get("crop") == "own":
        if mode not in ("center", "squash") or resize < chosen["size"]:
            raise InputError(f"{found.full_name} pads its input. Use `fit: pad`, not `crop: own`.")
        chosen |= {"resize": resize, "squash": mode == "squash"}
    return chosen


def _arguments_of_weights(found: Published) -> dict[str, Any]:
    """Give the arguments without which published weights compute something else."""
    if found.library == "timm":
        # timm builds OpenAI's CLIP with GELU, and only notes what it was trained with.
        return {"act_layer": "quick_gelu"} if "QuickGELU" in str(found.config.notes) else {}
    if found.library == "hf":
        return {}
    # torchvision's builders make these changes when they are handed weights.
    if found.model in ("googlenet", "inception_v3"):
        auxiliary = found.model == "inception_v3"
        return {"transform_input": True, "init_weights": False, "aux_logits": auxiliary}
    if found.model.startswith("vit_"):
        return {"image_size": found.config.meta["min_size"][0]}
    return {}


def notes_on(architecture: Mapping[str, Any]) -> list[str]:
    """Say how published weights change the network that their library's name builds."""
    implied = _arguments_of_weights(find(architecture)) if "weights" in architecture else {}
    if "act_layer" in implied and "act_layer" not in architecture["arguments"]:
        return ["These weights were trained with QuickGELU, so it replaces timm's GELU."]
    return []


def require_stated_input(architecture: Mapping[str, Any], preprocess: Mapping[str, Any]) -> None:
    """Refuse checkpoints of a library's model without its input, which no weights show."""
    found, own = find(architecture), complete_preprocess({}, architecture)
    if unstated := [key for key in ("size", "mean", "std") if key not in preprocess]:
        raise InputError(
            f"Checkpoints of {architecture['name']} do not show what input they were trained on. "
            f"Give {listing(unstated)} under `preprocess`. If your training kept the library's, "
            f"set `preprocess: {{size: {own['size']}, mean: {own['mean']}, std: {own['std']}}}`."
        )
    implied = _arguments_of_weights(found)
    if "transform_input" in implied and "transform_input" not in architecture["arguments"]:
        auxiliary = str(implied["aux_logits"]).lower()
        raise InputError(
            f"torchvision's {found.model} rescales its input if it began from pretrained weights, "
            "and a checkpoint does not show that. If it did, set `arguments: {transform_input: "
            f"true, aux_logits: {auxiliary}}}`; if it was trained from scratch, set "
            "`transform_input: false`."
        )


def _create(found: Published, arguments: Mapping[str, Any], *, download: bool) -> Any:
    if found.library == "hf":
        return hugging_face.create(found.model, found.config, arguments)
    if found.library == "timm":
        import timm

        name = f"{found.model}.{found.tag}".rstrip(".")
        return timm.create_model(name, pretrained=download, **arguments)
    from torchvision import models

    return models.get_model(found.model, weights=found.config if download else None, **arguments)


def build_published(architecture: Mapping[str, Any]) -> Any:
    """Build a model with random weights, in the form that any published `weights` fit."""
    found = find(architecture)
    if "weights" in architecture and found.library == "timm" and not found.config.has_weights:
        raise InputError(
            f"timm has no weights for {found.model}. Give `checkpoints`, or `pretrained: false`."
        )
    implied = _arguments_of_weights(found) if "weights" in architecture else {}
    return _create(found, implied | architecture["arguments"], download=False)


def download_weights(name: str, weights: str, output: FilePath) -> None:
    """Fetch published weights with their library's own client, and store them as safetensors."""
    from safetensors.torch import save

    if repository := hub_repository(name):
        return hugging_face.download(repository, output)
    found = find({"name": name, "weights": weights})
    try:
        network = _create(found, {}, download=True)
    # Each client has errors of its own.
    except Exception as error:
        raise InputError(
            f"{found.full_name} cannot be downloaded ({type(error).__name__}: {error}). "
            "Run `snakemake download` on a machine with network access."
        ) from error
    tensors = {key: value.contiguous().clone() for key, value in network.state_dict().items()}
    with atomic_path(output, exclusive=False) as partial:
        partial.write_bytes(save(tensors, {f"published/{FORMAT_VERSION}": found.full_name}))


def load_from_hub(architecture: Mapping[str, Any], path: str) -> Any:
    """Build a Hugging Face model with the weights in a safetensors file."""
    found = find(architecture)
    return hugging_face.load(found.model, found.config, architecture["arguments"], path)


def check_download(path: FilePath, architecture: Mapping[str, Any]) -> None:
    """Refuse downloaded weights if the library now means others by their name."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        stored = (file.metadata() or {}).get(f"published/{FORMAT_VERSION}")
    wanted = find(architecture).full_name
    if stored != wanted:
        raise InputError(
            f"{path} holds {stored or 'unknown weights'}, but {architecture['name']} now means "
            f"{wanted}. Give the one that you want as `architecture`, or delete the file."
        )
