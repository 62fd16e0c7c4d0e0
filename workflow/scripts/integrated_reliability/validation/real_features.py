"""Run the validation on real features: `python -m integrated_reliability.validation.real_features`.

It needs five trained small ResNets with their training images, as configs/v4.yaml leaves them, and
downloads two pretrained networks.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import timm
import torch
from safetensors.torch import load_file
from torch.nn import functional

from integrated_reliability.networks.runtime import as_input
from integrated_reliability.networks.small_resnet import SmallResNet
from integrated_reliability.networks.training_record import read_training_record
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.storage.stimuli import open_stimuli
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.real_brains import Design, make_brains, run_design

_ROUGH = ("correlated", "heavy", "uneven")
DESIGNS = {
    # The estimator's constants were chosen on designs like these.
    "development": [
        Design("stage2", 1, 640),
        Design("stage2", 1, 640, is_population=True),
        Design("stage1", 3, 640, noise=("correlated", "heavy")),
        Design("stage2", 3, 640),
        Design("stage2", 3, 640, is_population=True),
        Design("stage2", 6, 640),
    ],
    # Listed before any of them was run.
    "held out": [
        Design("stem", 2, 300, trials=3, r_yy=0.1),
        Design("stem", 6, 800, is_population=True, noise=("correlated",)),
        Design("stage1", 2, 600, trials=3, is_population=True, noise=("heavy",)),
        Design("stage1", 5, 300, noise=_ROUGH),
        Design("stage1", 5, 1000, trials=3, r_yy=0.15, is_population=True),
        Design("stage2", 2, 9000, trials=3, r_yy=0.15, is_population=True, noise=_ROUGH, draws=4),
        Design("stage2", 4, 1200, trials=4, noise=("uneven",), draws=8),
        Design("stage2", 5, 600, is_population=True),
        Design("stage2", 5, 600, noise=_ROUGH),
        Design("blocks.3", 1, 700, trials=4, noise=("correlated",)),
        Design("blocks.3", 2, 600),
        Design("blocks.8", 2, 2000, trials=2, r_yy=0.1, noise=("heavy",), draws=6),
        Design("blocks.8", 4, 900, draws=8),
        Design("stage1", 16, 2100, trials=3, draws=3),
        Design("stage1", 16, 9000, trials=3, r_yy=0.15, draws=1),
    ],
    # As far beyond the images as the default pooling takes a small experiment.
    "very wide": [
        Design("stage1", 16, 640),
        Design("stage1", 16, 300, noise=("correlated",)),
        Design("stage1", 16, 160),
        Design("blocks.8", 4, 300, noise=("heavy",)),
    ],
}
_BRAIN, _TRANSFORMER = "resnet18.a1_in1k", "vit_tiny_patch16_224.augreg_in21k_ft_in1k"
# Twice CIFAR's side: the brain's layers keep a map, and the transformer gets 4 x 4 patches.
_SIDE = 64
# Beside a wider layer, the seeds' unpooled maps would not fit in 8 GB.
_KEPT_FEATURES = 4096
_UNITS_PER_LAYER, _BATCH = 100, 125


def _maps(
    pixels: np.ndarray, preprocess: Any, forward: Callable[[torch.Tensor], list[torch.Tensor]]
) -> list[np.ndarray]:
    """Give each of the (images, channels, height, width) maps of `forward`, as float16."""
    with torch.inference_mode():
        batches = [
            [each.half().numpy() for each in forward(as_input(batch, preprocess))]
            for batch in np.array_split(pixels, -(-len(pixels) // _BATCH))
        ]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def _pooled(maps: np.ndarray, grid: int) -> np.ndarray:
    pooled = np.empty((len(maps), maps.shape[1] * grid**2), np.float32)
    for start in range(0, len(maps), _BATCH):
        part = torch.from_numpy(maps[start : start + _BATCH]).float()
        pooled[start : start + _BATCH] = functional.adaptive_avg_pool2d(part, grid).flatten(1)
    return pooled


def _pretrained(
    name: str, pixels: np.ndarray, layers: list[int], **options: Any
) -> list[np.ndarray]:
    network = timm.create_model(name, True, features_only=True, out_indices=layers, **options)
    forward = torch.nn.Sequential(torch.nn.Upsample(_SIDE, mode="bilinear"), network).eval()
    return _maps(pixels, network.pretrained_cfg, forward)


def _trained(checkpoint: Path, pixels: np.ndarray, layer: str) -> np.ndarray:
    record = read_training_record(str(checkpoint))
    network = SmallResNet(record["recipe"]["widths"], record["recipe"]["blocks"], record["classes"])
    network.load_state_dict(load_file(checkpoint))
    names = [name for name, _ in network.named_children()]
    head = torch.nn.Sequential(*list(network.children())[: names.index(layer) + 1]).eval()
    return _maps(pixels, record["preprocess"], lambda inputs: [head(inputs)])[0]


def evidence(population: Path, sets: list[str]) -> Iterator[dict[str, object]]:
    """Run the named sets of designs on a trained population's folder."""
    with open_stimuli(population / "training-images.h5") as (names, stored):
        pixels = stored[: sum(name.startswith("train/") for name in names)]
    checkpoints, random = sorted(population.glob("checkpoints/*")), np.random.default_rng(1)
    layers = (_pooled(maps, 4) for maps in _pretrained(_BRAIN, pixels, [2, 3]))
    live = (layer[:, layer.std(axis=0) > 0.01] for layer in layers)
    units = np.hstack([random.choice(each, _UNITS_PER_LAYER, False, axis=1) for each in live])
    blocks = cache(lambda: _pretrained(_TRANSFORMER, pixels, [3, 8], img_size=_SIDE))
    designs = sorted(
        ((design, name) for name in sets for design in DESIGNS[name]),
        key=lambda pair: (pair[0].layer, pair[0].grid, pair[0].is_population),
    )
    for layer, on_layer in groupby(designs, lambda pair: pair[0].layer):
        maps = cache(
            lambda seed, layer=layer: (
                blocks()[layer == "blocks.8"]
                if layer.startswith("blocks")
                else _trained(checkpoints[seed], pixels, layer)
            )
        )
        for (grid, several), alike in groupby(on_layer, lambda p: (p[0].grid, p[0].is_population)):
            seeds = [_pooled(maps(seed), grid) for seed in range(5 if several else 1)]
            if seeds[0].shape[1] > _KEPT_FEATURES:
                maps.cache_clear()
            brains = make_brains(seeds[:2], seeds[2:], units)
            for design, name in alike:
                for row in run_design(design, seeds[:2], brains):
                    yield {"set": name, **row._asdict(), "met": row.met, "synthetic": True}


def main() -> None:
    """Write the evidence as a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("population", type=Path, help="such as results/networks/resnet")
    parser.add_argument("table", type=Path)
    parser.add_argument("--sets", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    rows = progress(evidence(arguments.population, arguments.sets), "measurements")
    write_table(arguments.table, pd.DataFrame(rows))


if __name__ == "__main__":
    main()
