"""Ask Snakemake what it would run again."""

import re
from collections import Counter
from pathlib import Path

from tests.support.workflow import run, stage


def pretend_finished(folder, config, *targets, **options):
    """Leave empty outputs with Snakemake's real records. What reruns depends on nothing else."""
    printed = run(folder, config, *targets, "--dry-run", **options)
    for line in re.findall(r"^    output: (.*)$", printed, re.MULTILINE):
        for name in line.split(", "):
            path = Path(folder, name.removesuffix(" (update)"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir(exist_ok=True) if "/maps/" in name else path.touch()
    flags = ("--touch", "--forceall", "--no-hooks", "--scheduler=greedy")
    run(folder, config, *targets, *flags, **options)


def jobs_of(folder, config, *targets, **options):
    """List the rule and the first output of each job that a run would start."""
    printed = run(folder, config, *targets, "--dry-run", **options)
    job = r"^(?:local)?rule (\S+):\n(?:    input: .*\n)?    output: ([^,\n]*)"
    return [(stage(rule), output) for rule, output in re.findall(job, printed, re.MULTILINE)]


def reruns(folder, config, *targets, **options):
    """Count those jobs by rule."""
    return Counter(rule for rule, _ in jobs_of(folder, config, *targets, **options))


# Each stage of a large study, with all that follows it.
FINDINGS = {"write_findings"}
FIGURES = {"draw_figures"} | FINDINGS
RECORD = {"write_provenance"} | FINDINGS
JOINED = {"write_tables"} | FIGURES | RECORD
TABLES = {"tabulate_dimensions"} | JOINED
PCS = {"score_brain_pcs", "score_model_pcs"} | TABLES
SCORES = {"score_channels"} | PCS
LAYERS = {"decompose_layers"} | SCORES
SPLIT = {"decompose_brain"} | LAYERS
RESPONSES = {"import_responses"} | SPLIT
FEATURES = {"import_features"} | LAYERS
ACTIVATIONS = {"extract_activations"} | LAYERS
RESIZED = {"resize_images"} | ACTIVATIONS
TRAINING = {"train_network", "tabulate_accuracy"} | ACTIVATIONS
SIMULATION = {"simulate", "draw_simulation"} | FIGURES
MAPS = {"write_maps", "draw_slices"}
