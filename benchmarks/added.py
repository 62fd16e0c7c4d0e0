"""The cost of `added` for 10 synthetic models, beside that of scoring them, in CPU seconds.

It counts the table and the sketches that scoring keeps for it. Run: python benchmarks/added.py
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from integrated_reliability import analyse_all
from integrated_reliability.analysis import geometry
from integrated_reliability.analysis.sketching import ChannelSketches
from integrated_reliability.stats.inference.sketches import BrainSketch

IMAGES, CHANNELS, TRIALS, MODELS = 600, 100, 4, 10
SKETCHING = [
    (ChannelSketches, "collect"),
    (ChannelSketches, "finish"),
    (geometry, "sketched_cells"),
    (BrainSketch, "of_cells"),
]


def measure(basis: str, seeds: int, layers: int, units: int) -> str:
    """Time one study."""
    rng = np.random.default_rng(0)
    names, latents = list(map(str, range(IMAGES))), rng.standard_normal((IMAGES, 20))

    def seen(weights: np.ndarray, repeats: int = 1) -> np.ndarray:
        signal = np.tile(latents @ weights / 20**0.5, (repeats, 1))
        return signal + rng.standard_normal(signal.shape)

    features = {
        str(model): [
            {"image": names} | {str(at): seen(own) for at, own in enumerate(weights)}
            for _ in range(seeds)
        ]
        for model, weights in enumerate(rng.standard_normal((MODELS, layers, 20, units)))
    }
    responses, spent = seen(rng.standard_normal((20, CHANNELS)), TRIALS), []

    def counted(function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            start, result = time.process_time(), function(*arguments)
            spent.append(time.process_time() - start)
            return result

        return call

    with ExitStack() as stack:
        for owner, name in SKETCHING:
            stack.enter_context(patch.object(owner, name, counted(getattr(owner, name))))
        start = time.process_time()
        results = analyse_all(features, responses, names * TRIALS, bases=[basis], twins="apart")
        _ = results.ranking
    scoring, start = time.process_time() - start - sum(spent), time.process_time()
    _ = results.added
    table, kept = time.process_time() - start, sum(spent)
    return (
        f"{basis}, {seeds} seeds, {layers} layers of {units} units: scoring {scoring:.2f} s, "
        f"sketches {kept:.2f} s, table {table:.2f} s, share {(kept + table) / scoring:.1%}"
    )


if __name__ == "__main__":
    for basis in ("channel", "cka", "rsa"):
        for design in ((3, 1, 50), (3, 3, 256)):
            print(measure(basis, *design))
