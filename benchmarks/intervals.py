"""Time `estimate` against a plain loop over 1,000 resamples, on one thread and synthetic arrays.

Run it as `python benchmarks/intervals.py`. The loop is timed on a few resamples and scaled.
"""

import resource

import numpy as np
from threadpoolctl import threadpool_limits
from timing import timed

from integrated_reliability import estimate

SEEDS, TRIALS, IMAGES, VOXELS = 20, 3, 907, 15_000
RESAMPLES, TIMED = 1000, 3


def instances(signal: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Add unit noise to (images, voxels) for each instance."""
    values = rng.standard_normal((count, *signal.shape), np.float32)
    values += signal
    return values


def one_resample(models: np.ndarray, brains: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give the corrected score on these images, already linear in the instances."""
    sums = []
    for side in (models, brains):
        total = np.zeros(side.shape[1:], np.float32)
        for instance in side:
            centred = instance[rows] - instance[rows].mean(axis=0)
            total += centred / np.linalg.norm(centred, axis=0)
        sums.append(total)
    r_xx, r_yy = (
        ((t**2).sum(0) - n) / (n * (n - 1)) for t, n in zip(sums, (SEEDS, TRIALS), strict=True)
    )
    return (sums[0] * sums[1]).sum(axis=0) / (SEEDS * TRIALS) / np.sqrt(r_xx * r_yy)


def main() -> None:
    """Print both times, their ratio and the process's peak memory, inputs included."""
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((IMAGES, VOXELS), np.float32)
    models, brains = instances(signal, SEEDS, rng), instances(signal, TRIALS, rng)
    with threadpool_limits(1):
        ours, table = timed(lambda: estimate(models, brains))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        plain, _ = timed(
            lambda: one_resample(models, brains, rng.integers(IMAGES, size=IMAGES)), TIMED
        )
    difference = np.abs(table["corrected"] - one_resample(models, brains, np.arange(IMAGES))).max()
    print(f"estimate: {ours:.1f} s, {peak:.2f} GB; plain loop: {plain * RESAMPLES:.0f} s")
    print(f"ratio {plain * RESAMPLES / ours:.0f}; scores differ by at most {difference:.1e}")


if __name__ == "__main__":
    main()
