"""Time RSA with intervals against rsatoolbox's bootstrap, on one thread and synthetic arrays.

Run it as `python benchmarks/geometry.py`. The bootstrap is timed on a few resamples and scaled.
With `--memory`, it gives the peak memory of CKA and RSA for 9,000 images and 20 seeds instead.
"""

import resource
import sys

import numpy as np
from scipy.stats import zscore
from threadpoolctl import threadpool_limits
from timing import timed

from integrated_reliability import analyse_all

UNITS, CHANNELS, REPEATS, FACTORS = 512, 200, 3, 30
# rsatoolbox's default number of resamples, and how many of them are timed.
RESAMPLES, TIMED = 1000, 10


def experiment(images: int, seeds: int) -> tuple[list[dict], np.ndarray, list[str]]:
    """Give features, (trials, channels) responses and each trial's image."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((images, FACTORS), np.float32)
    names = [f"{image:05}" for image in range(images)]
    features = [
        {"image": names, "layer": factors @ rng.standard_normal((FACTORS, UNITS), np.float32)}
        for _ in range(seeds)
    ]
    signal = factors @ rng.standard_normal((FACTORS, CHANNELS), np.float32) / FACTORS**0.5
    noise = rng.standard_normal((REPEATS * images, CHANNELS), np.float32)
    return features, np.tile(signal, (REPEATS, 1)) + 1.5 * noise, REPEATS * names


def speed(comparison: str, method: str) -> None:
    """Print both times and their ratio, for 1,000 images and 5 seeds."""
    from rsatoolbox import data, inference, model, rdm

    features, responses, shown = experiment(1000, 5)
    options = {"bases": ["rsa"], "analysis": {"rsa_comparison": comparison}}
    ours, table = timed(lambda: analyse_all(features, responses, shown, **options).reliability, 3)

    def matrices(patterns: list[np.ndarray]) -> rdm.RDMs:
        return rdm.calc_rdm([data.Dataset(own) for own in patterns], "correlation")

    brain = matrices(np.split(zscore(responses), REPEATS))
    models = [model.ModelFixed("seed", matrices([seed["layer"]])) for seed in features]
    # The difference leaves out what is done once, whatever the number of resamples.
    few, more = (
        timed(lambda n=count: inference.eval_bootstrap_pattern(models, brain, method=method, N=n))[
            0
        ]
        for count in (2, 2 + TIMED)
    )
    theirs = (more - few) / TIMED * RESAMPLES
    score = np.mean([rdm.compare(one.predict_rdm(), brain, method) for one in models])
    print(f"{comparison}: analyse_all {ours:.2f} s, rsatoolbox {theirs:.0f} s")
    print(f"ratio {theirs / ours:.0f}; r_xy differs by {abs(table['r_xy'].item() - score):.0e}")


def memory() -> None:
    """Print the process's peak, inputs included."""
    inputs = experiment(9000, 20)
    options = {"bases": ["cka", "rsa"], "analysis": {"rsa_comparison": "spearman"}}
    seconds, _ = timed(lambda: analyse_all(*inputs, **options).pooled)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"CKA and RSA (Spearman): {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        if "--memory" in sys.argv:
            memory()
        else:
            speed("pearson", "corr")
            speed("spearman", "spearman")
