"""Time a small study through the workflow, where starting jobs costs more than computing.

`python benchmarks/small_study.py DIR [CHECKOUT ...]` runs 4 subjects and 3 models of synthetic
data, from the user's files to the tables and then on to the figures. It runs this checkout unless
others are named, and says how far their tables lie from the first one's.
"""

import argparse
import os
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from growth import Size, study
from projects import DATASET, ROOT, run, write_project
from threadpoolctl import threadpool_limits
from timing import timed

from integrated_reliability import analyse_all
from integrated_reliability.storage.tables import read_table

SIZE = Size(models=3, layers=2, subjects=4)


def largest_difference(one: Path, other: Path) -> float:
    """Compare two projects' tables, whose text must be equal."""
    largest = 0.0
    for path in (one / "results" / DATASET).glob("*.tsv"):
        ours, theirs = read_table(path), read_table(other / path.relative_to(one))
        numbers = ours.select_dtypes("number").columns
        pd.testing.assert_frame_equal(ours.drop(columns=numbers), theirs.drop(columns=numbers))
        pd.testing.assert_frame_equal(ours.isna(), theirs.isna())
        gaps = (ours[numbers] - theirs[numbers]).abs() / np.maximum(ours[numbers].abs(), 1)
        largest = np.nanmax([largest, *gaps.max()])
    return largest


def main() -> None:
    """Print the CPU seconds of Python, and of each checkout's workflow."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("checkouts", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--targets", nargs="+", default=["tables", "all"])
    parser.add_argument("--compare", action="store_true", help="if they share their statistics")
    arguments = parser.parse_args()
    *inputs, regions = study(SIZE)
    with threadpool_limits(1):
        seconds, _ = timed(lambda: analyse_all(*inputs, regions=regions, synthetic=True).pooled)
    print(f"analyse_all: {seconds:.1f} s")
    # As for a user: only the checkout's library, whose bytecode Python keeps.
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    projects = [arguments.folder / str(number) for number in range(len(arguments.checkouts))]
    for checkout, project in zip(arguments.checkouts, projects, strict=True):
        copy = project / "checkout"
        for name in ("workflow", "profiles", "envs"):
            shutil.copytree(checkout / name, copy / name)
        shutil.copy(checkout / "Snakefile", copy)
        write_project(project, *inputs, regions)
        run(project, sys.executable, "-m", "compileall", "-q", copy)
        snakemake = (sys.executable, "-m", "snakemake", "-c1", "-s", copy / "Snakefile")
        for target in arguments.targets:
            seconds, _ = timed(partial(run, project, *snakemake, target))
            jobs = re.findall(r"(\d+) jobs done", (project / "printed.txt").read_text())[-1]
            print(f"{checkout}, {target}: {seconds:.1f} s in {jobs} jobs", flush=True)
        if arguments.compare and project != projects[0]:
            print(f"  Tables differ by at most {largest_difference(projects[0], project):.1e}")


if __name__ == "__main__":
    main()
