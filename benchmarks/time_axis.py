"""Time 100 bins of 64 channels, on one thread, and trace memory up to 1,000 bins.

`python benchmarks/time_axis.py` takes about a minute. The data are synthetic. Our times include the
checks, intervals, asymptotes and every table. scikit-learn only fits and predicts, with the same
number of alphas. It shares nothing between fits, so a few of them are timed and scaled.
"""

import argparse
import tracemalloc
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, Recording
from integrated_reliability.simulation.time_course import bump, simulate_time_course
from integrated_reliability.stats.fit.ridge import RELATIVE_ALPHAS

BINS, CHANNELS, SEEDS, TRIALS, FOLDS = 100, 64, 5, 3, 5
TABLES = (
    *("reliability", "pooled", "gap", "plan", "learning"),
    *("comparison", "ranking", "time_course"),
)


def study(images: int, units: int, bins: int) -> tuple[Recording, np.ndarray]:
    """Draw a recording, and give its times."""
    design = Experiment(images, 0, units, CHANNELS, SEEDS, TRIALS)
    times = np.linspace(-100, 500, bins, endpoint=False)
    return simulate_time_course(design, bump(times, 50, 120), 0.8, 0), times


def ours(made: Recording, responses: np.ndarray, **keys: Any) -> None:
    """Analyse in the `channel` basis, up to every table."""
    results = analyse_all(made.features, responses, made.images, bases=["channel"], **keys)
    for table in TABLES:
        getattr(results, table)


def peer(features: np.ndarray, means: np.ndarray) -> None:
    """Fit one seed in one fold, with an alpha for each of the (images, targets) means."""
    tested = np.arange(len(means)) % FOLDS == 0
    ridge = RidgeCV(RELATIVE_ALPHAS * len(means), alpha_per_target=True)
    ridge.fit(features[~tested], means[~tested]).predict(features[tested])


def speed(images: int, units: int) -> None:
    """Print CPU times and their ratios."""
    made, times = study(images, units, BINS)
    cube, features = made.responses[0], made.features[0]["layer"]
    flat = cube.transpose(0, 2, 1).reshape(len(cube), -1)
    means, regions = flat.reshape(TRIALS, images, -1).mean(axis=0), np.repeat(times, CHANNELS)
    binned, _ = timed(lambda: ours(made, cube, times=times), 2)
    some = np.split(means, BINS, axis=1)[:: BINS // 5]
    others = {
        "6,400 channels in one region": timed(lambda: ours(made, flat), 2)[0],
        "100 regions": timed(lambda: ours(made, flat, regions=regions))[0],
        "RidgeCV, bin by bin": timed(lambda: [peer(features, own) for own in some], 2)[0]
        * (SEEDS * FOLDS * BINS / len(some)),
        "RidgeCV, all bins as one": timed(lambda: peer(features, means), 2)[0] * SEEDS * FOLDS,
    }
    print(f"{images} images, {units} units; 100 bins: {binned:.2f} s")
    for name, seconds in others.items():
        print(f"  {name}: {seconds:.2f} s, {seconds / binned:.2f} times as long")


def memory(bins: int) -> None:
    """Print the most that the analysis allocates, beside the size of the responses."""
    made, times = study(200, 64, bins)
    tracemalloc.start()
    ours(made, made.responses[0], times=times)
    peak, size = tracemalloc.get_traced_memory()[1], made.responses[0].nbytes
    tracemalloc.stop()
    print(f"{bins} bins: {peak / 1e6:.0f} MB, {peak / size:.1f} times the responses")


def main() -> None:
    """Run both."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--units", type=int, default=512)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        print(kernel())
        speed(arguments.images, arguments.units)
        for bins in (100, 1000):
            memory(bins)


if __name__ == "__main__":
    main()
