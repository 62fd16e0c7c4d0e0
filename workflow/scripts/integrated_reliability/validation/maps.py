"""Real networks' features for the validation."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch.nn import functional
from transformers import AutoBackbone

from integrated_reliability.networks.runtime import as_input
from integrated_reliability.networks.small_resnet import SmallResNet
from integrated_reliability.networks.training_record import read_training_record

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_BATCH = 100
Forward = Callable[[torch.Tensor], list[torch.Tensor]]


@cache
def _pretrained(network: str) -> Forward:
    if network == "resnet18":
        layers = (1, 2, 3, 4)
        return timm.create_model(
            "resnet18.a1_in1k", True, features_only=True, out_indices=layers
        ).eval()
    model = AutoBackbone.from_pretrained("facebook/dinov2-small", out_indices=[3, 6, 12])
    return lambda inputs: model(inputs).feature_maps


def _maps(pixels: np.ndarray, side: int, preprocess: dict, forward: Forward) -> list[torch.Tensor]:
    with torch.inference_mode():
        batches = [
            forward(functional.interpolate(as_input(batch, preprocess), side, mode="bilinear"))
            for batch in np.array_split(pixels, -(-len(pixels) // _BATCH))
        ]
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


def pretrained_maps(network: str, pixels: np.ndarray, side: int) -> list[torch.Tensor]:
    """Give the stages of `resnet18`, or blocks 3, 6 and 12 of `dinov2`, for images of this side."""
    return _maps(pixels, side, _IMAGENET, _pretrained(network))


def trained_maps(checkpoint: Path, pixels: np.ndarray) -> list[torch.Tensor]:
    """Give the stem and the stages of a small ResNet."""
    record = read_training_record(str(checkpoint))
    network = SmallResNet(record["recipe"]["widths"], record["recipe"]["blocks"], record["classes"])
    network.load_state_dict(load_file(checkpoint))
    stages = [own for name, own in network.eval().named_children() if name.startswith("st")]

    def forward(inputs: torch.Tensor) -> list[torch.Tensor]:
        return [inputs := stage(inputs) for stage in stages]

    return _maps(pixels, pixels.shape[1], record["preprocess"], forward)


def pooled(maps: torch.Tensor, grid: int) -> np.ndarray:
    """Average (images, channels, height, width) on a grid, to (images, units)."""
    return functional.adaptive_avg_pool2d(maps, grid).flatten(1).numpy()
