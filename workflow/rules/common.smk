import math
from dataclasses import asdict

from integrated_reliability.pipeline import startup
from integrated_reliability.analysis.registry import BASES
from integrated_reliability.errors import InputError, listing
from integrated_reliability.pipeline import handover, layout
from integrated_reliability.common import costs
from integrated_reliability.pipeline.batches import one_of
from integrated_reliability.pipeline.code_digest import code_digest
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.pipeline.engine import Engine
from integrated_reliability.common.fingerprint import fingerprint, remember_hashes
from integrated_reliability.pipeline.plan import Plan
from integrated_reliability.pipeline.study import Study

PYTHON = sys.executable
ENGINE = Engine(workflow)
handover.share_interpreter()
handover.share_library(SCRIPTS, uses_conda=ENGINE.uses_conda)
save_hashes = remember_hashes(Path(".snakemake", "input-hashes.json").absolute())
try:
    ENGINE.load_config(config)
    resolved = handover.share_settings(
        lambda: resolve(config),
        Path(".snakemake", "settings"),
        is_job=ENGINE.is_job,
    )
    DOWNLOADS = handover.folder_without_braces(resolved["downloads"])
    STUDY = Study.of(resolved, DOWNLOADS)
except InputError as error:
    sys.exit(f"Error: {error}")

PLAN = Plan(STUDY)
DATASETS = STUDY.datasets
POPULATIONS = STUDY.populations
GPUS = int(STUDY.device != "cpu")
TABLES = {name: layout.TABLE.replace("{table}", name) for name in layout.TABLES}


def populations_of(kind):
    """A wildcard constraint for the populations whose source is of this class."""
    return one_of(name for name, source in POPULATIONS.items() if isinstance(source, kind))


def as_inputs(files):
    """Paths of `InputFile`s. A user's file is `ancient`: its hash, a param, says if it changed."""
    return [path if made else ancient(handover.without_braces(path)) for path, made in files]


def file_of(job):
    """The one file that a population's `Job` reads, if it reads any."""
    return as_inputs([job.file])[0] if job.file else []


def scoring(batch, answer):
    """A function of wildcards, which puts a question to the plan of that job."""
    return lambda wildcards: answer(PLAN.scoring_job(batch.names(wildcards)))


def code(script, loaders=lambda wildcards: [None]):
    """A param that changes with a script and the library code behind it.

    If the script takes entries from a registry, `loaders` lists the functions that import them.
    """
    return lambda wildcards: " ".join(
        sorted({code_digest(SCRIPTS / script, loader) for loader in loaders(wildcards)})
    )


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


def sized(cost):
    """The memory and run time of a job, from a function of wildcards that gives both."""
    return {
        "mem_mb": growing(lambda wildcards: cost(wildcards)[0]),
        "runtime": growing(lambda wildcards: cost(wildcards)[1]),
    }


def readable_inputs(wildcards):
    """An input function that adds no file, and stops the run if the user's cannot be read."""
    startup.require_inputs(PLAN)
    return []


def when_current(category):
    """A report category that refuses to report results which the config or inputs have outdated.

    `--report` runs no job, and Snakemake asks for a category only while it writes a report.
    """

    def check(wildcards):
        if pending := ENGINE.pending_rules():
            names = listing(pending)
            sys.exit(
                f"Error: The results are out of date: {names} would run. Run the same command "
                "without --report first, or add --report-after-run."
            )
        return category

    return check


def figure_outputs(folder, *names):
    """Named outputs for each figure's PNG, PDF, numbers and caption."""
    outputs = {}
    for name in names:
        outputs[name] = report(
            f"{folder}/{name}.png",
            caption=f"../report/{name}.rst",
            category=when_current("Figures"),
            subcategory=(*Path(folder).parts, "all datasets")[1],
            labels={"figure": name},
        )
        endings = {"pdf": "pdf", "numbers": "tsv", "caption": "caption.html"}
        outputs |= {f"{name}_{key}": f"{folder}/{name}.{end}" for key, end in endings.items()}
    return outputs


wildcard_constraints:
    dataset=one_of(DATASETS),
    population=one_of(POPULATIONS),
    subject="[^/]+",
    stimulus_set="[^/]+",
    seed="[^/]+",
    basis=one_of(BASES),
