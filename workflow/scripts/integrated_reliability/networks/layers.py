"""The list of a network's layers that users choose from."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from integrated_reliability.common.schemas import schema
from integrated_reliability.errors import InputError
from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.catalogue import split_own
from integrated_reliability.networks.extractor import probe_pixels
from integrated_reliability.networks.pooling import default_layers
from integrated_reliability.networks.published import complete_preprocess
from integrated_reliability.networks.runtime import as_input
from integrated_reliability.networks.sources.network import Network
from integrated_reliability.networks.taps import survey
from integrated_reliability.networks.tokens import TokenSurvey


def describe_layers(
    architecture: str,
    size: int | None = None,
    arguments: Mapping[str, Any] | None = None,
    *,
    greyscale: bool = False,
) -> str:
    """Tabulate each layer's name, type and shape for one image, and name the default ones.

    `size` is the side of the input; a named architecture knows its own. No weights are downloaded.
    """
    entry = {"name": architecture, "architecture": architecture, "arguments": dict(arguments or {})}
    known = Network.parse(entry, schema("config")["properties"]["downloads"]["default"])
    if size is None and split_own(architecture):
        raise InputError(f"The input size of {architecture} is not known. Give it with --size.")
    if size is None:
        size = complete_preprocess(known.preprocess, known.published)["size"]
    network = build(known.architecture)
    inputs = as_input(probe_pixels(size), {"mean": [0.5], "std": [0.25], "greyscale": greyscale})
    layers = survey(network, inputs)
    rows = [("layer", "module", f"shape for one image of {size} px")]
    for name, layer in layers.items():
        shape = "cannot be recorded" if layer.shape is None else " x ".join(map(str, layer.shape))
        rows.append((name, type(network.get_submodule(layer.module)).__name__, shape or "1"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = [f"{name:{widths[0]}}  {kind:{widths[1]}}  {rest}" for name, kind, rest in rows]
    with suppress(InputError):
        tokens = TokenSurvey(network, layers, inputs)
        chosen = known.layers or default_layers(layers, network, known.pooling, tokens)
        lines.append(f"\nRecorded if `layers` is left out: {', '.join(chosen)}")
    return "\n".join(lines)
