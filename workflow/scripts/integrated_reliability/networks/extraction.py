"""Store one seed's activations for one set of images."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from torch import nn

from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.networks.checkpoints import weights_sha256
from integrated_reliability.networks.extractor import Activations, Extractor
from integrated_reliability.networks.published import complete_preprocess, find
from integrated_reliability.networks.runtime import one_thread
from integrated_reliability.storage.activations import images_at_once, write_activations
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.container import metadata_of
from integrated_reliability.storage.stimuli import open_stimuli


def _joined(batches: Iterable[Activations], count: int) -> Iterator[Activations]:
    """Join batches, `count` at a time: a layer is stored in tiles as tall as a batch."""
    batches = iter(batches)
    while some := list(islice(batches, count)):
        yield {layer: np.concatenate([batch.pop(layer) for batch in some]) for layer in [*some[0]]}


def _extract(
    network: nn.Module, images: FilePath, output: FilePath, settings: Mapping[str, Any]
) -> None:
    preprocess = complete_preprocess(settings["preprocess"], settings["published"])
    extractor = Extractor(
        network, settings["layers"], settings["pooling"], preprocess, settings["device"]
    )
    metadata = {
        **settings,
        "architecture": {k: v for k, v in settings["architecture"].items() if k != "download"},
        "layers": list(extractor.poolers),
        "preprocess": preprocess,
        "published": settings["published"] and find(settings["published"]).full_name,
        "units": {name: pooler.units for name, pooler in extractor.poolers.items()},
        "descriptions": {name: pooler.description for name, pooler in extractor.poolers.items()},
        "weights_sha256": weights_sha256(network),
        "folded": extractor.accelerate(),
    }
    with open_stimuli(images) as (names, pixels):
        resized = metadata_of(pixels.file)
        metadata |= {key: resized[key] for key in ("images_sha256", "left_out")}
        logging.info("%d images, %d at a time: %s", len(names), extractor.batch_size, metadata)
        count = math.ceil(len(names) / extractor.batch_size)
        batches = progress(extractor.batches(pixels, names), settings["seed"], count)
        together = max(images_at_once(extractor.units) // extractor.batch_size, 1)
        write_activations(output, names, _joined(batches, together), metadata)


def extract_activations(
    load: Callable[..., nn.Module],
    weights: str,
    images: FilePath,
    output: FilePath,
    settings: Mapping[str, Any],
) -> None:
    """Load a seed with its source's `load`, and store its activations for resized `images`."""
    try:
        with one_thread():
            network = load(settings["architecture"], settings["weights"], weights)
            _extract(network, images, output, settings)
    except InputError as error:
        raise InputError(f"{settings['population']}, {settings['seed']}: {error}") from error
