"""However a run gets there, its tables are those of a clean run."""

import os
import shlex
import signal
import subprocess
import time

import pytest

from tests.support import projects
from tests.support.reruns import reruns
from tests.support.workflow import command, run

pytestmark = pytest.mark.slow
NETWORKS = projects.lab_config(projects.TRAINED, bases=["model_pc"], analysis={"components": 3})
FEATURES = projects.lab_config(projects.FEATURES, analysis={"components": 8, "folds": 2})
TABLE = "results/lab/reliability.tsv"
# The output of a job at each stage.
STAGES = [
    "results/lab/responses/m1.h5",
    "results/networks/trained/checkpoints/seed1.safetensors",
    "results/lab/activations/trained/images/seed2.h5",
    "results/lab/scores/m1/trained/model_pc.h5",
    "results/lab/pooled.tsv",
]


def kill_while_writing(folder, config, output):
    """SIGKILL Snakemake and its jobs as soon as `output` has been begun."""
    path = folder / output
    words = command(folder, config, output)
    with subprocess.Popen(words, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while not any(path.parent.glob(f"*{path.name}")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_a_run_killed_at_every_stage_gives_the_same_bytes(tmp_path):
    clean, killed = (projects.write_lab(tmp_path / name) for name in ("clean", "killed"))
    run(clean, NETWORKS, "tables")
    assert reruns(clean, NETWORKS, "tables") == {}
    for output in STAGES:
        kill_while_writing(killed, NETWORKS, output)
        run(killed, NETWORKS, "--unlock")
    assert not {"import_responses", "train_network"} & set(reruns(killed, NETWORKS, "tables"))
    run(killed, NETWORKS, "tables")
    assert projects.tables_of(killed) == projects.tables_of(clean)
    assert list(killed.rglob(".partial-*")) == []


def write_large(folder):
    """Given threads, BLAS would split products of this size, and round them differently."""
    return projects.write_lab(folder, images=300, channels=200, units=150, seeds=(1, 2, 3))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = write_large(tmp_path_factory.mktemp("clean"))
    run(folder, FEATURES, TABLE)
    return projects.tables_of(folder)["reliability.tsv"]


def test_two_cores_give_the_bytes_of_one(clean, tmp_path):
    run(write_large(tmp_path), FEATURES, TABLE, cores=2)
    assert (tmp_path / TABLE).read_bytes() == clean


def can_mount():
    probe = "unshare --mount mount -t tmpfs tmpfs /tmp"
    return subprocess.run(probe, shell=True, capture_output=True).returncode == 0


@pytest.mark.skipif(not can_mount(), reason="needs root, to mount a small disk")
def test_a_full_disk_is_named_and_the_same_command_resumes(clean, tmp_path):
    (write_large(tmp_path) / "results").mkdir()
    snakemake = shlex.join(command(tmp_path, FEATURES, TABLE))
    script = f"""
        mount -t tmpfs -o size=100k tmpfs results
        for size in 1500k 100m; do
            {snakemake} 2>>full.log && exit 1
            mount -o remount,size=$size results
        done
        {snakemake} && cp {TABLE} .
    """
    subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, check=True)
    attempts = (tmp_path / "full.log").read_text().split("Building DAG")[1:]
    # The first disk is too small for the activations, which the check knows before any job.
    assert "MB free" in attempts[0]
    assert "The disk is full" in attempts[1]
    assert (tmp_path / "reliability.tsv").read_bytes() == clean
