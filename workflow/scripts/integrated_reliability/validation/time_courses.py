"""Validate on planted time courses: `python -m integrated_reliability.validation.time_courses`.

All responses are synthetic. Given a folder or zip of photographs, one design reads the brain from
their Gabor features.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from integrated_reliability.networks.baselines import baseline_features
from integrated_reliability.notebook import analyse_all
from integrated_reliability.simulation.experiment import Experiment, Recording
from integrated_reliability.simulation.time_course import bump, in_time, simulate_time_course
from integrated_reliability.stats.inference.verdicts import UNDETERMINED
from integrated_reliability.tables.time_course import read_spans

_STEP, _ONSET = 20, 40
_TIMES = np.arange(-240.0, 300, _STEP)
_USUAL = Experiment(200, 0, features=20, channels=16, seeds=3, r_yy=0.2)


@dataclass(frozen=True)
class PlantedCourse:
    """One design. `second` is the height of a second hump, 140 ms after the first."""

    experiment: Experiment = _USUAL
    basis: str = "channel"
    memory: float = 0.9
    second: float = 0.0


COURSES = {
    "channel": PlantedCourse(),
    "white noise": PlantedCourse(memory=0),
    "weak signal": PlantedCourse(replace(_USUAL, r_yy=0.04)),
    "wrong model, white noise": PlantedCourse(replace(_USUAL, similarity=0.6), memory=0),
    "two humps": PlantedCourse(second=0.6),
    "60 images, 2 units, one network": PlantedCourse(Experiment(60, 0, 2, 16, 1, r_yy=0.2)),
    "fixed test set": PlantedCourse(replace(_USUAL, test_images=80)),
    "brain_pc": PlantedCourse(replace(_USUAL, channels=7), "brain_pc"),
    "rsa": PlantedCourse(replace(_USUAL, training_images=92), "rsa"),
    "cka": PlantedCourse(replace(_USUAL, training_images=92), "cka"),
}


def _from_features(
    features: dict[str, np.ndarray], amplitude: np.ndarray, memory: float, seed: int
) -> Recording:
    rng, design = np.random.default_rng(seed), _USUAL
    rows = rng.choice(len(features["image"]), design.training_images, replace=False)
    signal = features["gabor"] @ rng.standard_normal((features["gabor"].shape[1], design.channels))
    signal = (signal[rows] - signal.mean(axis=0)) / signal.std(axis=0) / 2
    responses = in_time(np.tile(signal, (design.trials, 1)), amplitude, memory, rng)
    return Recording(
        [features], [responses], features["image"][rows].tolist() * design.trials, None
    )


def run_course(
    design: PlantedCourse, seed: int, features: dict[str, np.ndarray] | None = None
) -> dict[str, float]:
    """Plant one course, whose peak lies anywhere between bins, and say what was found."""
    rise = np.random.default_rng([seed, 2]).uniform(100, 120)

    def amplitude(times: np.ndarray) -> np.ndarray:
        return bump(times, _ONSET, rise) + design.second * bump(times - 140, _ONSET, rise)

    fine = np.arange(_TIMES[0], _TIMES[-1], 0.5)
    peak, planted = fine[amplitude(fine).argmax()], (amplitude(_TIMES), design.memory, seed)
    if features:
        made = _from_features(features, *planted)
    else:
        made = simulate_time_course(design.experiment, *planted)
    results = analyse_all(
        *(made.features, made.responses[0], made.images),
        times=_TIMES,
        test_images=made.test_images,
        bases=[design.basis],
        twins="apart",
        synthetic=True,
    )
    row, before = results.time_course.iloc[0], results.pooled.query(f"time <= {_ONSET}")
    found = {
        "credible before onset": any(first <= _ONSET for first, _ in read_spans(row["spans"])),
        "verdict before onset": (before["verdict"] != UNDETERMINED).any(),
        "has a peak": row["n_credible"] > 0,
    }
    window = results.pooled.query("window != ''").iloc[0]
    if np.isfinite(window["asymptote"]):
        truth = design.experiment.similarity
        found["window covered"] = window["asymptote_low"] <= truth <= window["asymptote_high"]
    if found["has a peak"]:
        found["peak within a bin"] = abs(row["peak_time"] - peak) <= _STEP
        found["peak covered"] = row["peak_time_low"] <= peak <= row["peak_time_high"]
        found["width in ms"] = row["peak_time_high"] - row["peak_time_low"]
    return found


def main() -> None:
    """Print the mean over runs of each design."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--photographs", help="a folder or zip of at least 200")
    parser.add_argument("--designs", nargs="*", choices=COURSES, default=list(COURSES))
    given = parser.parse_args()
    designs: dict[str, tuple[PlantedCourse, dict[str, np.ndarray] | None]]
    designs = {name: (COURSES[name], None) for name in given.designs}
    if given.photographs:
        designs["gabor"] = PlantedCourse(), baseline_features("baseline/gabor", given.photographs)
    for name, (design, features) in designs.items():
        runs = pd.DataFrame(run_course(design, seed, features) for seed in range(given.runs))
        print(name, runs.astype(float).mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
