"""Vision models of the Hugging Face Hub, built from transformers' own classes.

Only JSON and safetensors files are fetched, so a repository's code never runs. A download is one
safetensors file: the repository's tensors, with the model's `Card` in its metadata.
"""

import functools
import inspect
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from integrated_reliability.errors import InputError, listing
from integrated_reliability.storage.atomic import FilePath, atomic_path

FORMAT_VERSION = 1
_CARD_KEY = f"hugging-face/{FORMAT_VERSION}"
# These keys of a config can name code or kernels on the Hub.
_CODE_KEYS = ("auto_map", "_implementation", "_implementation_internal")
_OWN_FUNCTION = "Choose another model, or load it in a function of your own, as FILE.py:NAME."


class Card(NamedTuple):
    """All that is needed of a model but its weights.

    Attributes:
        revision: the commit of the repository.
        config: its config.json.
        input, own_crop: what `processors.measure_processor` found.
    """

    revision: str
    config: dict[str, Any]
    input: dict[str, Any]
    own_crop: dict[str, Any] | None


def _fetch(repository: str, file: str, revision: str | None = None) -> Path:
    """Fetch a file into the Hub's cache. It raises FileNotFoundError if the model has none."""
    from huggingface_hub import errors, hf_hub_download

    name, _, stated = repository.partition("@")
    try:
        return Path(hf_hub_download(name, file, revision=revision or stated or None))
    except errors.RemoteEntryNotFoundError as error:
        raise FileNotFoundError(file) from error
    # Its HTTP client has errors of its own.
    except Exception as error:
        raise InputError(
            f"{file} of hf/{repository} cannot be fetched ({type(error).__name__}). Check the name "
            "on huggingface.co, run `hf auth login` if the model is gated or private, and run "
            "`snakemake download` on a machine with network access."
        ) from error


def _read_json(path: Path) -> dict[str, Any]:
    def without_code(entries: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in entries.items() if not key.endswith(_CODE_KEYS)}

    return dict(json.loads(path.read_bytes(), object_hook=without_code))


def _model_class(repository: str, config: Mapping[str, Any]) -> Any:
    """Give the class that the weights were saved from."""
    import transformers

    name = (config.get("architectures") or ["no class"])[0]
    found = getattr(transformers, name, None)
    if not (isinstance(found, type) and issubclass(found, transformers.PreTrainedModel)):
        raise InputError(
            f"hf/{repository} is saved as {name}, which transformers {transformers.__version__} "
            "does not have, and a repository's own code is never run. Name a timm model as "
            "timm/NAME. Load any other in a function of your own, as FILE.py:NAME."
        )
    if "pixel_values" not in inspect.signature(found.forward).parameters:
        raise InputError(
            f"hf/{repository} is a {name}, which takes no images. Compute its features yourself, "
            "and give them as the population's `features`; docs/models.md has a recipe."
        )
    return found


def _processor_settings(repository: str, revision: str) -> dict[str, Any]:
    """A processor of images and text keeps its image settings inside its own file."""
    # A mirror of the Hub may refuse a file that is absent, rather than say so.
    with suppress(FileNotFoundError, InputError, KeyError):
        whole = _read_json(_fetch(repository, "processor_config.json", revision))
        return dict(whole["image_processor"])
    return _read_json(_fetch(repository, "preprocessor_config.json", revision))


@functools.cache
def _fetch_card(repository: str) -> Card:
    try:
        path = _fetch(repository, "config.json")
        # The cache keeps each commit's files in a folder of its name.
        revision, config = path.parent.name, _read_json(path)
        _model_class(repository, config)
        settings = _processor_settings(repository, revision)
    except FileNotFoundError as error:
        raise InputError(
            f"hf/{repository} has no {error}, so it is no vision model. {_OWN_FUNCTION}"
        ) from error
    from transformers import AutoImageProcessor

    from integrated_reliability.networks.processors import measure_processor

    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("config.json", config), ("preprocessor_config.json", settings)):
            Path(folder, name).write_text(json.dumps(content), encoding="utf-8")
        try:
            processor = AutoImageProcessor.from_pretrained(
                folder, backend="pil", trust_remote_code=False
            )
            return Card(revision, config, *measure_processor(processor))
        # Each processor has errors of its own.
        except Exception as error:
            raise InputError(
                f"The image processor of hf/{repository} cannot be followed ({error}). "
                f"{_OWN_FUNCTION}"
            ) from error


def find_card(repository: str, download: str | None) -> Card:
    """Read the card from the model's `download`, or from the Hub until that file exists."""
    from safetensors import SafetensorError, safe_open

    if download is None or not os.path.exists(download):
        return _fetch_card(repository)
    with suppress(SafetensorError, KeyError), safe_open(download, "numpy") as file:
        return Card(**json.loads((file.metadata() or {})[_CARD_KEY]))
    raise InputError(f"{download} is damaged, or from a later release. Delete it and run again.")


def _weight_files(repository: str, revision: str) -> list[Path]:
    with suppress(FileNotFoundError):
        return [_fetch(repository, "model.safetensors", revision)]
    try:
        index = _read_json(_fetch(repository, "model.safetensors.index.json", revision))
        names = sorted(set(index["weight_map"].values()))
        return [_fetch(repository, name, revision) for name in names]
    except FileNotFoundError as error:
        raise InputError(
            f"hf/{repository} has no weights in safetensors, which run no code. {_OWN_FUNCTION}"
        ) from error


def download(repository: str, output: FilePath) -> None:
    """Store a model's tensors, under the repository's own names, with its card."""
    from safetensors.torch import load_file, save_file

    card = _fetch_card(repository)
    files = _weight_files(repository, card.revision)
    tensors = {name: tensor for file in files for name, tensor in load_file(file).items()}
    with atomic_path(output, exclusive=False) as partial:
        save_file(tensors, partial, {_CARD_KEY: json.dumps(card._asdict())})
        # safetensors makes its files private, and a lab may share its downloads.
        shutil.copymode(files[0], partial)


def _configured(repository: str, card: Card, arguments: Mapping[str, Any]) -> tuple[Any, Any]:
    model = _model_class(repository, card.config)
    config = model.config_class.from_dict(json.loads(json.dumps(card.config)))
    if unknown := [key for key in arguments if not hasattr(config, key)]:
        raise InputError(
            f"The config of hf/{repository} has no {listing(unknown)}. Correct `arguments`."
        )
    if config.model_type == "vit_mae":
        if arguments.get("mask_ratio"):
            raise InputError(f"hf/{repository} would hide patches at random. Remove `mask_ratio`.")
        arguments = {**arguments, "mask_ratio": 0.0}
    try:
        config.update(dict(arguments))
    # Each config checks its entries in its own way.
    except Exception as error:
        raise InputError(f"hf/{repository}: {error}. Correct `arguments`.") from error
    return model, config


def _in_order(embeddings: Any, inputs: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """MAE sorts its patches by `noise`, which is random unless it is given, even with no mask."""
    import torch

    ranks = torch.arange(embeddings.patch_embeddings.num_patches, device=inputs[0].device)
    return inputs, options | {"noise": ranks.expand(len(inputs[0]), -1)}


def _seeing_part(model: Any) -> Any:
    """Take the image encoder of a model that also reads text, as CLIP does, or redraws, as MAE."""
    network = getattr(model, "vision_model", model)
    if model.config.model_type == "vit_mae":
        network = model.base_model
        network.embeddings.register_forward_pre_hook(_in_order, with_kwargs=True)
    # As timm's models say it: the class token is first, then any distillation token or registers.
    others = getattr(model.config, "num_register_tokens", int(model.config.model_type == "deit"))
    if others:
        network.num_prefix_tokens = 1 + others
    return network.eval()


def create(repository: str, card: Card, arguments: Mapping[str, Any]) -> Any:
    """Build a model with random weights. `arguments` replace entries of its config."""
    model, config = _configured(repository, card, arguments)
    return _seeing_part(model(config))


def load(repository: str, card: Card, arguments: Mapping[str, Any], path: str) -> Any:
    """Build a model from a safetensors file that has all of its tensors, and no others."""
    import torch
    import transformers
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from integrated_reliability.networks.checkpoints import refuse_misfit

    model, config = _configured(repository, card, arguments)
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Save or fetch it again.") from error
    transformers.logging.disable_progress_bar()
    # transformers renames the tensors of files that its earlier versions saved.
    network, report = model.from_pretrained(
        None,
        config=config,
        state_dict=tensors,
        dtype=torch.float32,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    missing = set(report["missing_keys"])
    # DINO, for one, is saved without the optional pooler.
    pooler = {name for name in network.state_dict() if name.startswith("pooler.")}
    if "add_pooling_layer" in inspect.signature(model).parameters and pooler and pooler <= missing:
        network.pooler, missing = None, missing - pooler
    reshaped = (name for name, *_ in report["mismatched_keys"])
    refuse_misfit(path, missing, report["unexpected_keys"], reshaped)
    return _seeing_part(network)
