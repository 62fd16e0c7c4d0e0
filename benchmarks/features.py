"""Time each optional feature beside a plain study, from Python and through the workflow.

`python benchmarks/features.py DIR small` (or `large`) runs 3 subjects and 2 models of synthetic
data up to the tables, on one thread. Time bins and volumes hold the same number of values as the
plain study. Every case computes `added`, whose own cost is in added.py.
"""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
import yaml
from projects import DATASET, SNAKEMAKE, run, write_project
from threadpoolctl import threadpool_limits
from timing import kernel, timed

from integrated_reliability import analyse_all, baseline_features

SEEDS, TRIALS, LATENTS, BINS = 2, 3, 24, 10
CASES = ("plain", "joint", "others", "gabor", "time", "maps")


class Size(NamedTuple):
    """Each model has three layers of these many units."""

    images: int
    units: int
    channels: int


SIZES = {"small": Size(130, 40, 100), "large": Size(700, 900, 3000)}


def study(size: Size) -> tuple[dict, dict, np.ndarray]:
    """Draw the populations, each subject's responses and the trials' images."""
    rng = np.random.default_rng(0)
    latents, names = rng.standard_normal((size.images, LATENTS)), np.arange(size.images)

    def seen(columns: int, repeats: int = 1) -> np.ndarray:
        signal = np.tile(latents @ rng.standard_normal((LATENTS, columns)), (repeats, 1))
        return (signal + 6 * rng.standard_normal(signal.shape)).astype(np.float32)

    populations = {
        model: [{"image": names, **{at: seen(size.units) for at in "abc"}} for _ in range(SEEDS)]
        for model in ("one", "other")
    }
    responses = {subject: seen(size.channels, TRIALS) for subject in ("s1", "s2", "s3")}
    return populations, responses, np.tile(names, TRIALS)


def measure(case: str, size: Size, folder: Path) -> str:
    """Give the CPU seconds of both interfaces, and name the workflow's longest job."""
    populations, responses, images = study(size)
    keys: dict[str, Any] = {"joint": case == "joint", "bases": ["channel"]}
    if case == "time":
        responses = {name: own.reshape(len(own), -1, BINS) for name, own in responses.items()}
        keys["times"] = list(range(0, 10 * BINS, 10))
    write_project(folder, populations, responses, images)
    config = yaml.safe_load((folder / "config.yaml").read_text()) | {"bases": keys["bases"]}
    dataset, targets = config["datasets"][0], ["tables"]
    if case == "joint":
        config["populations"] = [own | {"joint": True} for own in config["populations"]]
    elif case == "others":
        populations["others"] = "baseline/other-subjects"
        config["populations"].append({"name": "others", "architecture": populations["others"]})
    elif case == "gabor":
        pixels = np.random.default_rng(0).integers(256, size=(size.images, 64, 64, 3), dtype="u1")
        np.save(folder / "images.npy", pixels)
        dataset["images"] = "images.npy"
        config["populations"].append({"name": "gabor", "architecture": "baseline/gabor"})
    elif case == "time":
        for subject in dataset["subjects"]:
            subject |= {"axes": ["trials", "channels", "time"], "times": list(keys["times"])}
    elif case == "maps":
        shape = (10, 10, size.channels // 100)
        nib.save(nib.Nifti1Image(np.ones(shape, "u1"), np.eye(4)), folder / "mask.nii")
        for subject in dataset["subjects"]:
            volume = nib.Nifti1Image(responses[subject["name"]].T.reshape(*shape, -1), np.eye(4))
            subject |= {"responses": f"{subject['name']}.nii", "mask": "mask.nii"}
            nib.save(volume, folder / subject["responses"])
            targets += [f"results/{DATASET}/maps/{subject['name']}/{own}" for own in populations]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))

    def in_python() -> object:
        if case == "gabor":
            populations["gabor"] = [baseline_features("baseline/gabor", folder / "images.npy")]
        results = analyse_all(populations, responses, images, synthetic=True, **keys)
        return results.reliability, results.pooled, results.ranking, results.added

    python = "" if case == "maps" else f"Python {timed(in_python)[0]:.1f} s, "
    workflow, _ = timed(partial(run, folder, *SNAKEMAKE, *targets))
    seconds, job = max(
        (float(found[1]), str(path.relative_to(folder)))
        for path in (folder / "logs").rglob("*.log")
        if (found := re.search(r"finished: (\S+) s", path.read_text()))
    )
    return f"{case}: {python}workflow {workflow:.1f} s, of which {seconds} s in {job}"


def main() -> None:
    """Print a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("cases", nargs="*", default=CASES)
    arguments = parser.parse_args()
    print(kernel())
    with threadpool_limits(1):
        for case in arguments.cases:
            print(measure(case, SIZES[arguments.size], arguments.folder / case), flush=True)


if __name__ == "__main__":
    main()
