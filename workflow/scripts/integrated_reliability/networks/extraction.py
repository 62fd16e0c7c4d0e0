"""Store one seed's activations for one set of images."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.networks.published import complete_preprocess, find
from integrated_reliability.storage.activations import images_at_once, write_activations
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.container import metadata_of
from integrated_reliability.storage.stimuli import open_stimuli

Settings = Mapping[str, Any]


def _store_baseline(
    load: Callable[[], Any], names: Sequence[str], pixels: Any, output: FilePath, about: Settings
) -> None:
    model = load()
    metadata = {
        **about,
        "units": {model.layer: model.units},
        "descriptions": {model.layer: model.description},
        "pooling": None,
        "weights_sha256": None,
    }
    step = images_at_once(model.units)
    starts = progress(range(0, len(names), step), model.layer)
    write_activations(output, names, (model(pixels[at : at + step]) for at in starts), metadata)


def _store_network(
    load: Callable[[], Any], names: Sequence[str], pixels: Any, output: FilePath, about: Settings
) -> None:
    # A baseline's job would spend most of its time importing torch.
    from integrated_reliability.networks.checkpoints import weights_sha256
    from integrated_reliability.networks.extractor import Extractor, joined
    from integrated_reliability.networks.runtime import one_thread

    with one_thread():
        network, preprocess = load(), complete_preprocess(about["preprocess"], about["published"])
        extractor = Extractor(
            network, about["layers"], about["pooling"], preprocess, about["device"]
        )
        metadata = {
            **about,
            "architecture": {k: v for k, v in about["architecture"].items() if k != "download"},
            "layers": list(extractor.poolers),
            "preprocess": preprocess,
            "published": about["published"] and find(about["published"]).full_name,
            "units": {name: pooler.units for name, pooler in extractor.poolers.items()},
            "descriptions": {name: each.description for name, each in extractor.poolers.items()},
            "weights_sha256": weights_sha256(network),
            "folded": extractor.accelerate(),
        }
        logging.info("%d images, %d at a time: %s", len(names), extractor.batch_size, metadata)
        count = math.ceil(len(names) / extractor.batch_size)
        batches = iter(progress(extractor.batches(pixels, names), about["seed"], count))
        # A layer is stored in tiles as tall as a batch, so small batches are joined.
        together = max(images_at_once(extractor.units) // extractor.batch_size, 1)
        groups = iter(lambda: list(islice(batches, together)), [])
        write_activations(output, names, map(joined, groups), metadata)


def extract_activations(
    load: Callable[..., Any], weights: str, images: FilePath, output: FilePath, settings: Settings
) -> None:
    """Load a seed with its source's `load`, and store its activations for resized `images`."""
    store = _store_baseline if settings["is_baseline"] else _store_network
    seed = partial(load, settings["architecture"], settings["weights"], weights)
    try:
        with open_stimuli(images) as (names, pixels):
            resized = metadata_of(pixels.file)
            about = {**settings, **{key: resized[key] for key in ("images_sha256", "left_out")}}
            store(seed, names, pixels, output, about)
    except InputError as error:
        raise InputError(f"{settings['population']}, {settings['seed']}: {error}") from error
