"""Ask Snakemake what it would run again, in a fraction of the time that a new process takes."""

import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.workflow import command

_FORKS = multiprocessing.get_context("forkserver")
# Never the library: each dry run must read it, and the user's files, afresh.
_FORKS.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.workflow", "snakemake.persistence.file", "pulp", "pytest"),
        *("h5py", "jsonschema", "nibabel", "pandas", "PIL.Image", "scipy.io", "tqdm", "yte"),
        *("docutils.core", "jinja2", "nbformat", "requests", "smart_open"),
    ]
)


def _main(arguments, folder, log):
    from snakemake.cli import main

    with open(log, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.chdir(folder)
    # A cache of bytecode could hide an edit to a copy of the library.
    sys.dont_write_bytecode = True
    main(arguments)


def forked(folder, config, *arguments, **options):
    """Like `workflow.run`, for commands that start no job."""
    words = command(folder, config, *arguments, **options)
    with tempfile.NamedTemporaryFile("r") as log:
        process = _FORKS.Process(target=_main, args=(words[3:], folder, log.name))
        process.start()
        process.join()
        printed = log.read()
    assert process.exitcode == 0, printed[-6000:]
    return printed


def pretend_finished(folder, config, *targets, **options):
    """Leave empty outputs with Snakemake's real records. What reruns depends on nothing else."""
    printed = forked(folder, config, *targets, "--dry-run", **options)
    for line in re.findall(r"^    output: (.*)$", printed, re.MULTILINE):
        for name in line.split(", "):
            path = Path(folder, name.removesuffix(" (update)"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir(exist_ok=True) if "/maps/" in name else path.touch()
    flags = ("--touch", "--forceall", "--no-hooks", "--scheduler=greedy")
    forked(folder, config, *targets, *flags, **options)


def jobs_of(folder, config, *targets, **options):
    """List the rule and the first output of each job that a run would start."""
    printed = forked(folder, config, *targets, "--dry-run", **options)
    job = r"^(?:local)?rule (\w+):\n(?:    input: .*\n)?    output: ([^,\n]*)"
    return re.findall(job, printed, re.MULTILINE)


def reruns(folder, config, *targets, **options):
    """Count those jobs by rule."""
    return Counter(rule for rule, _ in jobs_of(folder, config, *targets, **options))


# Each stage, with all that follows it.
FINDINGS = {"write_findings"}
FIGURES = {"draw_figures", "draw_figure1"} | FINDINGS
RECORD = {"write_provenance"} | FINDINGS
TABLES = (
    {"tabulate_dimensions", "join_tables", "tabulate_pools", "tabulate_plan"} | FIGURES | RECORD
)
PCS = {"score_brain_pcs", "score_model_pcs"} | TABLES
SCORES = {"score_channels"} | PCS
LAYERS = {"decompose_layers"} | SCORES
SPLIT = {"decompose_brain"} | LAYERS
RESPONSES = {"import_responses"} | SPLIT
FEATURES = {"import_features"} | LAYERS
ACTIVATIONS = {"extract_activations"} | LAYERS
RESIZED = {"resize_images"} | ACTIVATIONS
TRAINING = {"train_network", "tabulate_accuracy"} | ACTIVATIONS
SIMULATION = {"simulate", "draw_simulation", "draw_figure1"} | FINDINGS
MAPS = {"write_nsd_maps", "draw_nsd_slices"}
