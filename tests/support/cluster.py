"""Submit the workflow to the throwaway SLURM cluster of tests/with-slurm."""

import os
import shlex
import shutil
import subprocess
from typing import NamedTuple

import pytest

from tests.support.workflow import ROOT, command

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
needs_slurm = pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, PROGRAMS)),
    reason="needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2",
)
PROFILE = [
    *("--profile", ROOT / "profiles" / "slurm"),
    # This cluster has no accounting database, and answers quickly.
    *("--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=2"),
    "--slurm-no-account",
]


class Submitted(NamedTuple):
    job: str
    state: str
    partition: str
    memory: str
    resources: str


def cancel_when_it_logs(log, job):
    """Shell code that cancels a job once its own code has begun."""
    return f"""
        until [[ -e {log} ]]; do kill -0 $snakemake; sleep 0.02; done
        scancel $(squeue --noheader --format='%i %k' | awk '$2 == "{job}" {{print $1}}')
        wait $snakemake
    """


def submit(folder, config, *arguments, before="", meanwhile="wait $snakemake", timeout=900):
    """Run Snakemake between two pieces of shell code, and list all that SLURM was given."""
    script = f"""
        set -e
        {before}
        {shlex.join(command(folder, config, *arguments, *PROFILE))} &
        snakemake=$!
        {meanwhile}
        squeue --noheader --states=all --sort=i \\
            --Format='Comment:|,State:|,Partition:|,MinMemory:|,tres-per-job:' >submitted.txt
    """
    done = subprocess.run(
        [ROOT / "tests" / "with-slurm", "timeout", str(timeout), "bash", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=folder,
    )
    assert done.returncode == 0, done.stdout[-8000:]
    lines = (folder / "submitted.txt").read_text().splitlines()
    return [Submitted(*line.strip().split("|")) for line in lines]
