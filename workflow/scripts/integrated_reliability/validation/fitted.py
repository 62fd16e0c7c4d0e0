"""Coverage and verdicts through the whole analysis."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from integrated_reliability.notebook import analyse, analyse_all
from integrated_reliability.simulation.experiment import Experiment, Recording, simulate_experiment
from integrated_reliability.stats.inference.verdicts import MISMATCH, RELIABILITY_LIMITED
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.evidence import Evidence, departures

_PLAIN: dict[str, Any] = {"bases": ["channel"], "analysis": {"control": False}}
# Enough that the truth's own error is small beside the intervals that should cover it.
_TRUTH_FITS, _TRUTH_IMAGES = 6, 6000


def describe(design: Experiment) -> str:
    """Name a design by its training set and by where it departs from the default."""
    changed = departures(design, "training_images")
    return changed.replace("test_images 0", "5 folds").replace("_images", " images")


def _part(recording: Recording, images: range, tested: range | None = None) -> pd.DataFrame:
    """Analyse the trials of some images, in folds or with more images as the test set."""
    trials = np.isin(np.array(recording.images, int), [*images, *(tested or ())])
    return analyse(
        recording.features,
        recording.responses[0][trials],
        np.array(recording.images)[trials].tolist(),
        test_images=tested and [recording.images[image] for image in tested],
        **_PLAIN,
    )


def fold_coverage(draws: int = 8) -> Iterator[Evidence]:
    """Cover r_xy in five folds. The truth is that of fits to fresh images of the same number."""
    base = Experiment(test_images=0, features=50, channels=150, seeds=3)
    cases = [(0.0, 0.0), (0.0, 0.3), (0.3, 0.3), (1.0, 0.3)]
    for images in (200, 640):
        for similarity, r_yy in cases:
            design = replace(base, training_images=images, similarity=similarity, r_yy=r_yy)
            size = images * 4 // 5
            starts = range(images, images + _TRUTH_FITS * size, size)
            tested = range(starts.stop, starts.stop + _TRUTH_IMAGES * (similarity > 0))
            tables, truths = [], []
            for seed in range(draws):
                recording = simulate_experiment(replace(design, training_images=tested.stop), seed)
                tables.append(_part(recording, range(images)))
                fresh = (_part(recording, range(s, s + size), tested)["r_xy"] for s in starts)
                truths.append(np.mean([*fresh], axis=0) if tested else np.zeros(design.channels))
            share = coverage(pd.concat(tables), "r_xy", np.concatenate(truths))
            yield Evidence(describe(design), "r_xy", *share, at_least=0.92)


def _verdicts(design: Experiment, draws: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the rows of single dimensions, and the pooled rows."""
    results = [
        analyse_all(
            made.features,
            made.responses[0],
            made.images,
            test_images=made.test_images,
            bases=["channel", "brain_pc"],
        )
        for made in (simulate_experiment(design, seed) for seed in range(draws))
    ]
    return pd.concat(r.reliability for r in results), pd.concat(r.pooled for r in results)


def false_mismatches(draws: int = 3) -> Iterator[Evidence]:
    """Count how often a right model is called wrong, by its asymptote and by a naive reading."""
    designs = [
        *(
            Experiment(training_images=images, readout=readout)
            for images in (200, 1000, 9000)
            for readout in (0.5, 0.25)
        ),
        *(Experiment(200, features=800, readout=readout) for readout in (0.5, 0.25)),
        Experiment(1000, features=1600),
        Experiment(250, 0, readout=0.25),
        Experiment(1250, 0, readout=0.25),
        Experiment(readout=0),
        Experiment(channels=50),
        Experiment(r_yy=0.1),
        Experiment(unit_reliability=0.3),
        Experiment(200, readout=0, unit_reliability=0.3),
        Experiment(200, features=350, readout=0),
        Experiment(seeds=3),
        Experiment(readout=1),
        # Brains of low rank, whose later PCs are noise.
        Experiment(300, 1000, features=48, channels=100, unit_reliability=0.98),
        Experiment(1000, 1000, features=20, channels=300, unit_reliability=0.98),
        # Steep spectra, where ridge shrinks what the later PCs need.
        Experiment(features=48, readout=1, spectrum=3),
        Experiment(500, features=144, channels=50, spectrum=3),
        Experiment(features=100, readout=0.75, spectrum=2),
        # Seed reliability that falls with rank.
        *(
            Experiment(1250, 0, unit_reliability=1, reliability_decay=50, readout=r)
            for r in (0.5, 0.25)
        ),
        Experiment(640, 0, features=1600, channels=50, unit_reliability=1, reliability_decay=400),
    ]
    pools = []
    for design in designs:
        dimensions, pooled = _verdicts(design, draws)
        pools.append(pooled)
        for basis, rows in dimensions.groupby("basis", sort=False):
            called, naive = (
                (rows["verdict"] == MISMATCH).mean(),
                (rows["corrected_high"] < 1).mean(),
            )
            yield Evidence(describe(design), basis, called, len(rows), at_most=0.05)
            yield Evidence(describe(design), f"{basis}, by the corrected score", naive, len(rows))
    for basis, rows in pd.concat(pools).groupby("basis", sort=False):
        called = (rows["verdict"] == MISMATCH).mean()
        yield Evidence("pooled rows of all cases", basis, called, len(rows), at_most=0.05)


def found_mismatches(draws: int = 3) -> Iterator[Evidence]:
    """Count how often a true similarity of 0.6 is found, and how often it is passed as right."""
    designs = [
        Experiment(1000),
        Experiment(1000, readout=0.25),
        Experiment(1250, 0),
        Experiment(9000),
        Experiment(1000, channels=50),
        Experiment(1000, features=1600),
    ]
    beyond = [Experiment(200), Experiment(1000, r_yy=0.1)]
    for design in [*designs, *beyond]:
        dimensions, pooled = _verdicts(replace(design, similarity=0.6), draws)
        for basis, rows in dimensions.groupby("basis", sort=False):
            verdicts, case = rows["verdict"], describe(design)
            least = 0.9 if design in designs else None
            yield Evidence(case, basis, (verdicts == MISMATCH).mean(), len(rows), at_least=least)
            passed = (verdicts == RELIABILITY_LIMITED).mean()
            yield Evidence(case, f"{basis}, passed as right", passed, len(rows), at_most=0.05)
            whole = pooled[(pooled["basis"] == basis) & (pooled["ranks"] == "all")]["verdict"]
            yield Evidence(case, f"{basis}, pooled", (whole == MISMATCH).mean(), len(whole), least)
