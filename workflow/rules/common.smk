import math
import re

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline import handover, layout
from integrated_reliability.pipeline.code_digest import code_digest
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.engine import Engine
from integrated_reliability.pipeline.fingerprint import fingerprint, remember_hashes
from integrated_reliability.pipeline.kinds import plan_of

PYTHON = sys.executable
ENGINE = Engine(workflow)
handover.share_interpreter()
handover.share_library(SCRIPTS, uses_conda=ENGINE.uses_conda)
save_hashes = remember_hashes(Path(".snakemake", "input-hashes.json").absolute())
try:
    ENGINE.load_config(config)
    SETTINGS = handover.share_settings(
        lambda: resolve(config),
        Path(".snakemake", "settings"),
        is_job=ENGINE.is_job,
    )
except InputError as error:
    sys.exit(f"Error: {error}")

DATASETS = {dataset["name"]: dataset for dataset in SETTINGS["datasets"]}
POPULATIONS = {population["name"]: population for population in SETTINGS["populations"]}
DOWNLOADS = handover.without_braces(SETTINGS["downloads"], Path(".snakemake", "links"))
NEEDS_IMAGES = any("features" not in population for population in POPULATIONS.values())
GPUS = int(SETTINGS["device"] != "cpu")


def one_of(names):
    """A wildcard constraint for exactly these names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def of_kind(*kinds):
    """A wildcard constraint for the datasets of these kinds."""
    return one_of(name for name, entry in DATASETS.items() if entry["kind"] in kinds)


def code(script):
    """A param that changes with a script and the library code behind it."""
    return lambda wildcards: code_digest(SCRIPTS / script)


def untracked_program(script, arguments=lambda wildcards: []):
    """A param for a download's command, which no change to anything makes run again.

    Snakemake does not track a param that takes `output`. Every download is also a `localrule`,
    since compute nodes may have no network, and so uses Snakemake's own Python, which has the
    library under conda too. Its output is an `update`: even a forced job finds it and keeps it.
    """
    return lambda wildcards, output: [
        PYTHON,
        str(SCRIPTS / script),
        *arguments(wildcards),
    ]


def growing(estimate):
    """A resource from a number or a function of wildcards, multiplied by the attempt."""
    return lambda wildcards, attempt: attempt * math.ceil(
        estimate(wildcards) if callable(estimate) else estimate
    )


def subjects_of(dataset):
    return plan_of(DATASETS[dataset]).subjects(DATASETS[dataset])


def size_of(wildcards):
    dataset = DATASETS[wildcards.dataset]
    return plan_of(dataset).size(dataset, wildcards.subject)


wildcard_constraints:
    dataset=one_of(DATASETS),
    population=one_of(POPULATIONS),
    subject="[^/]+",
    stimulus_set="[^/]+",
    seed="[^/]+",
    basis="channel|brain_pc|model_pc",
