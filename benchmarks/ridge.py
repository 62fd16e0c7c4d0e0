"""Time RidgeGCV against scikit-learn and himalaya, on one thread and the same float32 data.

`python benchmarks/ridge.py` has the shape of an encoding model, and with `--features 15000
--targets 300` that of a decoder. The data are synthetic.
"""

import argparse
import warnings

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from himalaya.ridge import RidgeCV as HimalayaRidgeCV
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import RidgeGCV
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.ridge import Targets

HELD_OUT = 1000


def problem(samples: int, features: int, targets: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw features with a 1/k spectrum, and targets whose variance is 5% to 60% signal."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((samples + HELD_OUT, features), np.float32)
    x /= np.sqrt(np.arange(1, features + 1, dtype=np.float32))
    signal = x @ rng.standard_normal((features, targets), np.float32)
    share = rng.uniform(0.05, 0.6, targets).astype(np.float32)
    noise = rng.standard_normal(signal.shape, np.float32)
    return x, np.sqrt(share) * signal / signal.std(axis=0) + np.sqrt(1 - share) * noise


def mean_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Average the correlations of matching columns."""
    return float(np.mean((a - a.mean(0)) * (b - b.mean(0)) / (a.std(0) * b.std(0))))


def as_a_layer(all_x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit and predict as the workflow does for a layer, whose asymptote needs all eigenvectors."""
    rows = np.arange(len(all_x))
    layer = Representation(all_x, rows.astype(str).tolist())
    return layer.project(rows[:-HELD_OUT], rows[-HELD_OUT:]).predict(Targets(y))


def main() -> None:
    """Print each solver's time, its ratio to ours, and its held-out r."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=9000)
    parser.add_argument("--features", type=int, default=512)
    parser.add_argument("--targets", type=int, default=4000)
    parser.add_argument("--without-himalaya", action="store_true")
    sizes = parser.parse_args()
    all_x, all_y = problem(sizes.samples, sizes.features, sizes.targets)
    x, y = all_x[:-HELD_OUT], all_y[:-HELD_OUT]
    alphas, wide = np.logspace(-2, 7, 19), sizes.features > sizes.samples
    solvers = {
        "RidgeGCV": RidgeGCV(alphas),
        "scikit-learn": RidgeCV(alphas, alpha_per_target=True),
        "himalaya": (KernelRidgeCV if wide else HimalayaRidgeCV)(alphas, cv=5, fit_intercept=True),
    }
    if sizes.without_himalaya:
        del solvers["himalaya"]
    print(kernel())
    warnings.simplefilter("ignore")
    ours = 0.0
    with threadpool_limits(1):
        for name, solver in solvers.items():
            rounds = 1 if ours or wide else 5
            seconds, _ = timed(lambda solver=solver: solver.fit(x, y), rounds)
            if not ours:
                ours, (product, _) = seconds, timed(lambda: x.T @ y, 5)
                print(f"X'Y: {product:.3f} s; RidgeGCV takes {ours / product:.2f} times that")
            r = mean_correlation(solver.predict(all_x[-HELD_OUT:]), all_y[-HELD_OUT:])
            print(
                f"{name}: {seconds:.2f} s, ratio {seconds / ours:.1f}, held-out r {r:.4f}",
                flush=True,
            )
        if wide:
            seconds, predictions = timed(lambda: as_a_layer(all_x, y))
            r = mean_correlation(predictions, all_y[-HELD_OUT:])
            print(f"As a layer: {seconds:.2f} s, ratio {seconds / ours:.1f}, held-out r {r:.4f}")


if __name__ == "__main__":
    main()
