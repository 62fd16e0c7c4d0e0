"""The list of a network's layers that users choose from."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch

from integrated_reliability.common.schemas import schema
from integrated_reliability.errors import InputError
from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.blocks import main_blocks, thinned
from integrated_reliability.networks.catalogue import split_own
from integrated_reliability.networks.published import complete_preprocess
from integrated_reliability.networks.sources.architectures import Untrained
from integrated_reliability.networks.taps import survey


def _table(known: Untrained, shape: tuple[int, ...]) -> str:
    network, inputs = build(known.architecture), torch.rand(shape)
    layers = survey(network, inputs)
    rows = [("layer", "module", f"shape for one image of {shape[-1]} px")]
    for name, layer in layers.items():
        axes = "cannot be recorded" if layer.shape is None else " x ".join(map(str, layer.shape))
        rows.append((name, type(network.get_submodule(layer.module)).__name__, axes or "1"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = [f"{name:{widths[0]}}  {kind:{widths[1]}}  {rest}" for name, kind, rest in rows]
    if chosen := known.layers or thinned(main_blocks(network, layers, inputs)):
        lines.append(f"\nRecorded if `layers` is left out: {', '.join(chosen)}")
    return "\n".join(lines)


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
    known = Untrained.parse(entry, schema("config")["properties"]["downloads"]["default"], "cpu")
    if size is None and split_own(architecture):
        raise InputError(f"The input size of {architecture} is not known. Give it with --size.")
    if size is None:
        size = complete_preprocess(known.preprocess, known.published)["size"]
    shape = (3, 1 if greyscale else 3, size, size)
    # On the meta device, tensors have shapes and no values. Not every model can run there.
    if known.published:
        with suppress(InputError, RuntimeError), torch.device("meta"):
            return _table(known, shape)
    return _table(known, shape)
