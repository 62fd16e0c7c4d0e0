"""Time the zoo's ResNet-18 against a plain torchvision extractor, on one thread.

Run it as `python benchmarks/activations.py`. The weights and images are random.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torchvision.models.feature_extraction import create_feature_extractor
from torchvision.transforms.functional import normalize

from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.catalogue import ZOO_LAYERS, ZOO_POOLING, ZOOS
from integrated_reliability.networks.extractor import Activations, Extractor

ZOO = "zoo/tiny-imagenet-resnet18"
PREPROCESS = ZOOS[ZOO].preprocess
PLAIN_BATCH = 64


def network_with_batch_statistics() -> nn.Module:
    """Build the network with batch norm that is not the identity, so that folding has work."""
    network = build({"name": ZOO, "arguments": {}}).train()
    with torch.no_grad():
        network(torch.randn(8, 3, 64, 64, generator=torch.Generator().manual_seed(0)))
    return network.eval()


def plain(network: nn.Module) -> Callable[[np.ndarray], list[Activations]]:
    """Give torchvision's eager extractor of the same nine nodes, max-pooled."""
    nodes = {layer.removesuffix("@1"): layer for layer in ZOO_LAYERS}
    extractor = create_feature_extractor(copy.deepcopy(network), nodes).eval()

    @torch.inference_mode()
    def run(pixels: np.ndarray) -> list[Activations]:
        batches = []
        for batch in torch.from_numpy(pixels).split(PLAIN_BATCH):
            inputs = batch.permute(0, 3, 1, 2).contiguous() / 255
            maps = extractor(normalize(inputs, PREPROCESS["mean"], PREPROCESS["std"]))
            batches.append({layer: each.amax((2, 3)).numpy() for layer, each in maps.items()})
        return batches

    return run


def ours(network: nn.Module) -> Callable[[np.ndarray], list[Activations]]:
    """Give the extractor that the workflow uses."""
    extractor = Extractor(network, ZOO_LAYERS, ZOO_POOLING, PREPROCESS)
    extractor.accelerate()
    return lambda pixels: list(extractor.batches(pixels))


def main() -> None:
    """Alternate the two, and print their CPU times, the ratio and the largest difference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    pixels = np.random.default_rng(0).integers(0, 256, (arguments.images, 64, 64, 3), np.uint8)
    network = network_with_batch_statistics()
    runners = {"torchvision": plain(network), "this project": ours(network)}
    results = [run(pixels) for run in runners.values()]
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(arguments.rounds):
        for name, run in runners.items():
            start = time.process_time()
            run(pixels)
            seconds[name].append(time.process_time() - start)
    for name, times in seconds.items():
        print(f"{name}: {1000 * statistics.median(times) / len(pixels):.1f} ms of CPU an image")
    ratios = [slow / fast for slow, fast in zip(*seconds.values(), strict=True)]
    print(f"ratio: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    differences = []
    for layer in ZOO_LAYERS:
        expected, found = (np.concatenate([batch[layer] for batch in each]) for each in results)
        differences.append(np.abs(expected - found).max() / np.abs(expected).max())
    print(f"largest difference, relative to its layer's largest value: {max(differences):.1e}")


if __name__ == "__main__":
    main()
