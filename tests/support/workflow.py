"""Run the workflow as a user would."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tests.support import forks

ROOT = Path(__file__).resolve().parents[2]


def real_data(name):
    """The folder of a third-party dataset (`v4` or `cifar10`); skips the test without it."""
    folder = Path(os.environ.get("INTEGRATED_RELIABILITY_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / name).is_dir():
        pytest.skip(f"set INTEGRATED_RELIABILITY_DATA to a folder that holds {name}/")
    return folder / name


def command(folder, config, *arguments, root=ROOT, cores=1):
    """Write `config` into `folder`, and give the command that runs it. Targets go first."""
    path = Path(folder) / "my.yaml"
    path.write_text(yaml.safe_dump(config))
    options = ["-s", root / "Snakefile", "-d", folder, "--configfile", path, f"-c{cores}"]
    return [sys.executable, "-m", "snakemake", *map(str, [*arguments, *options])]


def run(folder, config, *arguments, succeeds=True, large=False, fresh=False, **options):
    """Run Snakemake, check that it succeeds (or fails), and return all that it printed.

    With `large`, the study gets the jobs of a large one. With `fresh`, Snakemake and each job start
    Python anew as they do for users, which takes several times as long.
    """
    words = command(folder, config, *arguments, **options)
    if fresh:
        done = subprocess.run(
            words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=folder
        )
        status, printed = done.returncode, done.stdout
    else:
        scripts = options.get("root", ROOT) / "workflow" / "scripts"
        status, printed = forks.snakemake(words[3:], folder, scripts, large=large)
    assert (status == 0) == succeeds, printed[-6000:]
    return printed


def stage(rule):
    """Name a shared job's rule, such as `score_of_lab`, by its stage alone."""
    return rule.partition("_of_")[0]


def planned(folder, config, *arguments, **options):
    """Count the jobs of each rule that a run would start."""
    printed = run(folder, config, *arguments, "--dry-run", **options)
    return Counter(map(stage, re.findall(r"^(?:local)?rule (\S+):$", printed, re.MULTILINE)))
