"""The cluster profiles: a real SLURM, and stand-ins for the commands of PBS."""

import os
import re

import pytest

from tests.support import projects
from tests.support.cluster import cancel_when_it_logs, needs_slurm, submit
from tests.support.reruns import pretend_finished
from tests.support.workflow import ROOT, run

pytestmark = pytest.mark.slow
CONFIG = projects.lab_config(projects.FEATURES, bases=["channel"])
ON_GPU = projects.lab_config(projects.TRAINED, device="cuda")
TABLE = "results/lab/tables/m1/given/channel.tsv"
CHECKPOINTS = [f"results/networks/trained/checkpoints/seed{seed}.safetensors" for seed in (1, 2)]


@needs_slurm
def test_a_cancelled_job_returns_with_more_memory_and_gives_the_local_table(tmp_path):
    local, cluster = (projects.write_lab(tmp_path / name) for name in ("local", "on cluster"))
    run(local, CONFIG, TABLE)
    job = "rule_import_responses_of_lab"
    # Jobs that start after this edit must not see it.
    edit = "until [[ -n $(squeue -h) ]]; do sleep 0.2; done; echo 'analysis: {folds: 2}' >>my.yaml"
    cancel = cancel_when_it_logs("logs/lab/import_responses/m1.log", job)
    submitted = submit(cluster, CONFIG, TABLE, meanwhile=edit + cancel)
    first, second = (each for each in submitted if each.job == job)
    assert (first.state, second.state) == ("CANCELLED", "COMPLETED")
    assert second.memory == f"{2 * int(first.memory.removesuffix('M'))}M"
    assert {each.partition for each in submitted} == {"cpu"}
    assert (cluster / TABLE).read_bytes() == (local / TABLE).read_bytes()


@needs_slurm
def test_gpu_jobs_queue_side_by_side_in_the_gpu_partition(tmp_path):
    projects.write_lab(tmp_path)
    pretend_finished(tmp_path, ON_GPU, "results/networks/trained/training-images.h5")
    submitted = submit(
        tmp_path,
        ON_GPU,
        *CHECKPOINTS,
        "--no-hooks",
        # The node's GPU is a dummy, so the jobs must not start.
        before="scontrol update partition=gpu state=down",
        meanwhile="until [[ $(squeue -h | wc -l) == 2 ]]; do sleep 0.2; done; kill -9 $snakemake",
        timeout=120,
    )
    assert [(each.partition, each.resources) for each in submitted] == [("gpu", "gres:gpu:1")] * 2


@pytest.mark.parametrize(("device", "gpus"), [("cpu", "0"), ("cuda", "1")])
def test_only_networks_ask_for_a_gpu(tmp_path, device, gpus):
    printed = run(projects.write_lab(tmp_path), ON_GPU | {"device": device}, "--dry-run")
    asking = re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: .*\bgpu=(\d)", printed)
    assert set(asking) == {("train_network", gpus), ("extract_activations", gpus)}


# As OpenPBS is installed: no job history, and no resource `ngpus`.
PBS = {
    # The first job is lost, as when the scheduler kills one, and the next runs at once.
    "qsub": """
        case "$*" in *ngpus*) echo "qsub: Unknown resource: ngpus" >&2; exit 1;; esac
        echo "$@" >>submitted.txt
        export PBS_JOBID=$(wc -l <submitted.txt).server PBS_O_WORKDIR="$PWD"
        for script; do :; done
        [ $PBS_JOBID = 1.server ] || (cd / && sh "$script" >&2)
        echo $PBS_JOBID
    """,
    # The server is out of reach at the first question about the second job.
    "qstat": """
        case $1 in -*x*) echo "qstat: PBS is not configured to maintain job history" >&2; exit 1;;
        2.server) mkdir asked 2>/dev/null && echo "qstat: cannot connect" >&2 && exit 1;; esac
        echo "qstat: Unknown Job Id $1" >&2
        exit 153
    """,
}


def test_the_generic_profile_submits_a_lost_job_again(tmp_path, monkeypatch):
    projects.write_lab(tmp_path)
    for name, script in PBS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    target, profile = "results/lab/responses/m1.h5", ROOT / "profiles" / "generic"
    run(tmp_path, CONFIG, target, "--profile", profile, "--seconds-between-status-checks=1")
    requests = (tmp_path / "submitted.txt").read_text()
    first, second = map(int, re.findall(r"select=1:ncpus=1:mem=(\d+)mb ", requests))
    assert second == 2 * first
    assert (tmp_path / target).is_file()
