"""Store one seed's activations for one set of images."""

import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks.checkpoints import weights_sha256
from integrated_reliability.networks.extractor import Extractor
from integrated_reliability.networks.published import complete_preprocess, find
from integrated_reliability.networks.runtime import one_thread
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.storage.activations import write_activations
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.container import metadata_of
from integrated_reliability.storage.stimuli import open_stimuli


def _extract(
    network: nn.Module, images: FilePath, output: FilePath, settings: Mapping[str, Any]
) -> None:
    preprocess = complete_preprocess(settings["preprocess"], settings["published"])
    extractor = Extractor(
        network, settings["layers"], settings["pooling"], preprocess, settings["device"]
    )
    metadata = {
        **settings,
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
        write_activations(output, names, batches, metadata)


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
