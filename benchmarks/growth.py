"""Time each interface at ten times the models, layers, subjects, channels, regions or units.

`python benchmarks/growth.py DIR` runs each case in a process of its own, on one thread and
synthetic data. Python's memory is what `analyse_all` allocates besides its inputs, and the
workflow's is the peak of its largest job.
"""

import argparse
import re
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from projects import CLI, SNAKEMAKE, run, write_project
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import analyse_all

IMAGES, SEEDS, TRIALS, LATENTS = 200, 3, 2, 32
COMMANDS = {
    "check": (*CLI, "check"),
    "workflow": SNAKEMAKE,
    "again": SNAKEMAKE,
    "report": (*SNAKEMAKE, "--report", "report.html"),
}
# A small and a large network, which need no weights to be listed.
ARCHITECTURES = ("torchvision/resnet18", "timm/vit_large_patch16_224")


@dataclass(frozen=True)
class Size:
    """A study in which all subjects saw the same images."""

    models: int = 1
    layers: int = 1
    subjects: int = 1
    channels: int = 100
    regions: int = 1
    units: int = 64


# Each of these is also run at a tenth of its size.
LARGE = {
    "models": Size(models=30),
    "layers": Size(layers=100),
    "subjects": Size(subjects=30),
    "channels": Size(channels=100_000),
    "regions": Size(channels=5000, regions=100),
    "units": Size(units=1_000_000),
}


def study(size: Size) -> tuple[dict, dict, np.ndarray, np.ndarray]:
    """Draw the populations, each subject's responses, the trials' images and the regions."""
    rng = np.random.default_rng(0)
    latents = rng.standard_normal((IMAGES, LATENTS), np.float32)

    def mixed(columns: int) -> np.ndarray:
        own = latents + 0.5 * rng.standard_normal(latents.shape, np.float32)
        return own @ rng.standard_normal((LATENTS, columns), np.float32)

    names, layers = np.arange(IMAGES), [f"layer{depth}" for depth in range(size.layers)]
    populations = {
        f"model{model}": [
            {"image": names, **{layer: mixed(size.units) for layer in layers}} for _ in range(SEEDS)
        ]
        for model in range(size.models)
    }
    responses = {}
    for subject in range(size.subjects):
        signal = np.tile(mixed(size.channels), (TRIALS, 1))
        responses[f"s{subject}"] = signal + 8 * rng.standard_normal(signal.shape, np.float32)
    regions = np.arange(size.channels) * size.regions // size.channels
    return populations, responses, np.tile(names, TRIALS), regions


def measure(size: Size, folder: Path) -> pd.Series:
    """Give the CPU seconds of each interface, and the megabytes of the two that compute."""
    *inputs, regions = study(size)

    def in_python() -> object:
        results = analyse_all(*inputs, regions=regions, synthetic=True)
        return results.reliability, results.pooled, results.ranking

    with threadpool_limits(1):
        found = {"python": timed(in_python)[0]}
        # Again, since tracing slows it.
        tracemalloc.start()
        in_python()
    found["python_mb"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    write_project(folder, *inputs, regions)
    for name, command in COMMANDS.items():
        found[name], _ = timed(partial(run, folder, *command))
    logs = "".join(path.read_text() for path in (folder / "logs").rglob("*.log"))
    found["workflow_mb"] = max(map(float, re.findall(r"(\d+) MB at most", logs)))
    return pd.Series(found)


def main() -> None:
    """Print each case beside one of a tenth of its size, and the time to list layers."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("cases", nargs="*", default=list(LARGE))
    arguments = parser.parse_args()
    print(kernel())
    for name in arguments.cases:
        large = getattr(LARGE[name], name)
        sizes = {f"{n} {name}": replace(LARGE[name], **{name: n}) for n in (large // 10, large)}
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            found = pool.map(measure, sizes.values(), [arguments.folder / case for case in sizes])
        print(pd.DataFrame(found, list(sizes)).round(1).to_string(), flush=True)
    for architecture in ARCHITECTURES:
        seconds, _ = timed(partial(run, arguments.folder, *CLI, "layers", architecture))
        print(f"layers {architecture}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
