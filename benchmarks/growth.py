"""Show how `analyse_all` grows with ten times the layers, subjects, channels, regions or units.

`python benchmarks/growth.py` runs each case in a process of its own, on one thread and synthetic
data. Memory is the most that the analysis allocates, besides its inputs.
"""

import argparse
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import analyse_all

IMAGES, SEEDS, TRIALS, LATENTS = 200, 3, 2, 32


@dataclass(frozen=True)
class Size:
    """A study in which all subjects saw the same images."""

    layers: int = 1
    subjects: int = 1
    channels: int = 100
    regions: int = 1
    units: int = 64


# Each of these is also run at a tenth of its size.
LARGE = {
    "layers": Size(layers=100),
    "subjects": Size(subjects=30),
    "channels": Size(channels=100_000),
    "regions": Size(channels=5000, regions=100),
    "units": Size(units=1_000_000),
}


def measure(size: Size) -> tuple[float, float]:
    """Give the CPU seconds and the megabytes of the default bases."""
    rng = np.random.default_rng(0)
    latents = rng.standard_normal((IMAGES, LATENTS), np.float32)

    def mixed(columns: int, noise: float) -> np.ndarray:
        own = latents + noise * rng.standard_normal(latents.shape, np.float32)
        return own @ rng.standard_normal((LATENTS, columns), np.float32)

    names, layers = np.arange(IMAGES), [f"layer{depth}" for depth in range(size.layers)]
    features = [
        {"image": names, **{layer: mixed(size.units, 0.5) for layer in layers}}
        for _ in range(SEEDS)
    ]
    responses = {}
    for subject in range(size.subjects):
        signal = np.tile(mixed(size.channels, 0.5), (TRIALS, 1))
        responses[f"s{subject}"] = signal + 8 * rng.standard_normal(signal.shape, np.float32)
    regions = np.arange(size.channels) * size.regions // size.channels

    def run() -> object:
        return analyse_all(features, responses, np.tile(names, TRIALS), regions=regions)

    with threadpool_limits(1):
        seconds, _ = timed(run)
        # Again, since tracing slows it.
        tracemalloc.start()
        run()
    return seconds, tracemalloc.get_traced_memory()[1] / 1e6


def main() -> None:
    """Print each large case, and its ratios to the smaller one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(LARGE))
    print(kernel())
    for name in parser.parse_args().cases:
        count = getattr(LARGE[name], name)
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            small, large = pool.map(
                measure, [replace(LARGE[name], **{name: count // 10}), LARGE[name]]
            )
        print(
            f"{count:,} {name}: {large[0]:.1f} s, {large[1]:.0f} MB; "
            f"{large[0] / small[0]:.1f} and {large[1] / small[1]:.1f} times a tenth as many",
            flush=True,
        )


if __name__ == "__main__":
    main()
