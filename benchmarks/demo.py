"""Time the demo of this checkout against that of another, such as the last release.

    git worktree add ../released COMMIT
    python benchmarks/demo.py ../released

Each runs its own config.yaml from nothing, in a copy, with this Python. Installing is not timed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from projects import ROOT
from timing import timed


def run_demo(checkout: Path, folder: Path, cores: str) -> tuple[float, float]:
    """Run a checkout's demo in `folder`, print what it cost, and give its wall and CPU seconds."""
    for name in ("workflow", "profiles", "envs"):
        shutil.copytree(checkout / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(checkout / name, folder)
    # As for a user: only the copy's library, whose bytecode Python keeps.
    unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, "-m", "snakemake", "--cores", cores]
    printed, start = folder / "printed.txt", time.monotonic()
    with printed.open("w") as file:
        cpu, done = timed(
            lambda: subprocess.run(command, cwd=folder, env=environment, stdout=file, stderr=file)
        )
    wall, lines = time.monotonic() - start, printed.read_text().splitlines()
    if done.returncode:
        sys.exit("\n".join(lines[-40:]))
    print(f"{checkout}: {wall:.0f} s, {cpu:.0f} s of CPU, {len(lines):,} lines printed")
    print_rules(folder / "logs")
    return wall, cpu


def print_rules(logs: Path) -> None:
    """Print each rule's jobs and their CPU seconds, which leave out Snakemake's own."""
    seconds = defaultdict(list)
    for log in logs.rglob("*.log"):
        if found := re.search(r"finished: ([\d.]+) s of CPU", log.read_text()):
            parts = log.relative_to(logs).with_suffix("").parts
            seconds[parts[2 if parts[0] == "networks" else 1 % len(parts)]].append(float(found[1]))
    for rule, each in sorted(seconds.items(), key=lambda item: -sum(item[1])):
        print(f"  {rule:28}{len(each):4} jobs{sum(each):7.1f} s")


def main() -> None:
    """Run both demos, and print the ratios."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--cores", default="all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = run_demo(ROOT, Path(scratch, "ours"), arguments.cores)
        theirs = run_demo(arguments.other, Path(scratch, "theirs"), arguments.cores)
    print(f"Ratio: {ours[0] / theirs[0]:.2f} in wall time, {ours[1] / theirs[1]:.2f} in CPU time")


if __name__ == "__main__":
    main()
