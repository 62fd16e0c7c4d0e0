"""Time the default analysis of a wide layer against himalaya's encoding fits, on one thread.

`python benchmarks/wide.py DIR` writes 3.5 GB to DIR. The data are synthetic. The unavoidable work
is one Gram matrix for each seed, and one float64 decomposition for each seed and fold. himalaya
shares nothing between seeds, so it is timed on one and scaled.
"""

import argparse
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
from himalaya.kernel_ridge import KernelRidgeCV
from projects import DATASET, SNAKEMAKE, run, write_project
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import analyse_all
from integrated_reliability.storage.tables import read_table

SEEDS, CHANNELS, TRIALS, FOLDS, LATENTS = 5, 200, 3, 5, 512
TABLES = ("reliability", "pooled")


def study(images: int, units: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Draw each seed's rectified (images, units), and (trials, images, channels) responses."""
    rng = np.random.default_rng(0)
    scale = np.arange(1, LATENTS + 1, dtype=np.float32) ** -0.5
    latents = rng.standard_normal((images, LATENTS), np.float32)
    seeds = []
    for _ in range(SEEDS):
        own = (latents + 0.5 * rng.standard_normal(latents.shape, np.float32)) * scale
        values = own @ rng.standard_normal((LATENTS, units), np.float32)
        seeds.append(np.maximum(values, 0, out=values))
    signal = latents * scale @ rng.standard_normal((LATENTS, CHANNELS), np.float32)
    return seeds, signal + 4 * rng.standard_normal((TRIALS, *signal.shape), np.float32)


def training_sets(images: int) -> list[np.ndarray]:
    """Index each fold's training images."""
    return [np.flatnonzero(np.arange(images) % FOLDS != fold) for fold in range(FOLDS)]


def unavoidable(seeds: list[np.ndarray]) -> None:
    """Multiply and decompose, and nothing else."""
    for features in seeds:
        gram = features @ features.T
        for rows in training_sets(len(gram)):
            scipy.linalg.eigh(gram[np.ix_(rows, rows)].astype(float), driver="evd")


def himalaya(features: np.ndarray, means: np.ndarray) -> None:
    """Fit one seed in every fold, with 19 alphas."""
    for rows in training_sets(len(means)):
        solver = KernelRidgeCV(np.logspace(0, 9, 19), cv=5, fit_intercept=True)
        solver.fit(features[rows], means[rows])


def in_python(populations: dict, responses: dict, images: np.ndarray) -> pd.DataFrame:
    """Run all three bases, and give the pooled table."""
    results = analyse_all(populations, responses, images, synthetic=True)
    return [getattr(results, table) for table in TABLES][-1]


def in_workflow(folder: Path) -> pd.DataFrame:
    """Run the rules from the user's files to the same two tables."""
    targets = [f"results/{DATASET}/{table}.tsv" for table in TABLES]
    run(folder, *SNAKEMAKE, *targets)
    return read_table(folder / targets[-1])


def main() -> None:
    """Print the CPU times, their ratios, and what each job took."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--images", type=int, default=1500)
    parser.add_argument("--units", type=int, default=50_000)
    arguments = parser.parse_args()
    seeds, responses = study(arguments.images, arguments.units)
    names = np.arange(arguments.images)
    features = [{"image": names, "layer": values} for values in seeds]
    inputs = {"population": features}, {"subject": np.vstack(responses)}, np.tile(names, TRIALS)
    write_project(arguments.folder, *inputs)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        least, _ = timed(lambda: unavoidable(seeds))
        ours = {
            "analyse_all": timed(lambda: in_python(*inputs)),
            "workflow": timed(lambda: in_workflow(arguments.folder)),
        }
        peer = SEEDS * timed(lambda: himalaya(seeds[0], responses.mean(axis=0)))[0]
    print(f"{kernel()}; unavoidable work: {least:.1f} s; himalaya: {peer:.1f} s")
    for name, (seconds, _) in ours.items():
        print(
            f"{name}: {seconds:.1f} s, {seconds / least:.2f} times the unavoidable work, "
            f"{peer / seconds:.1f} times as fast as himalaya"
        )
    first, second = (table["corrected"].to_numpy() for _, table in ours.values())
    print(f"their corrected scores differ by at most {np.nanmax(np.abs(first - second)):.1e}")
    for path in sorted((arguments.folder / "logs").rglob("*.log")):
        if found := re.search(r"finished: (.*)", path.read_text()):
            print(f"{path.relative_to(arguments.folder / 'logs')}: {found[1]}")


if __name__ == "__main__":
    main()
