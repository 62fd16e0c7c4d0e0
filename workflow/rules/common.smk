import math
from contextlib import suppress
from dataclasses import asdict

from integrated_reliability.analysis.registry import BASES
from integrated_reliability.common import costs
from integrated_reliability.common.fingerprint import fingerprint, remember_hashes
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.datasets.base import InputFile
from integrated_reliability.datasets.files.dataset import FilesDataset
from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks.sources.base import content_hash
from integrated_reliability.pipeline import handover, layout, startup
from integrated_reliability.pipeline.batches import one_of
from integrated_reliability.pipeline.code_digest import code_digest
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.engine import Engine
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


def map_template(wildcards):
    """The user's file whose space and format a subject's maps take. NSD's need none."""
    dataset = DATASETS[wildcards.dataset]
    if not isinstance(dataset, FilesDataset):
        return []
    path = dataset.recording(wildcards.subject).responses
    return as_inputs([InputFile(path, made=False)])


def map_memory_mb(wildcards):
    """The libraries, the table, and a GIfTI template, which can only be read whole."""
    size = DATASETS[wildcards.dataset].size(wildcards.subject)
    is_gifti = any(path.lower().endswith(".gii") for path in map_template(wildcards))
    return 600 + size.channels / 50 + is_gifti * 28e-6 * size.trials * size.channels


def drawing_code(script):
    """As `code`. Of the bases, drawing reads only their `TRAITS`, so a new basis redraws nothing."""
    return code(script, lambda wildcards: [traits])


def optional_figures(folder):
    """Outputs that stay empty where a figure would show nothing. `write_findings` removes those."""
    endings = {"": "png", "_pdf": "pdf", "_numbers": "tsv", "_caption": "caption.html"}
    return {
        name + key: f"{folder}/{name}.{ending}"
        for name in layout.OPTIONAL_FIGURES
        for key, ending in endings.items()
    }


def shown_stimuli(name):
    """Each image file that is at hand, with its names' prefix. None is fetched for a figure."""
    dataset, found = DATASETS[name], []
    for stimulus_set in PLAN[name].stimulus_sets(dataset.subjects):
        with suppress(InputError):
            file = dataset.image_source(stimulus_set)
            if STUDY.needs_images or (not file.made and os.path.exists(file.path)):
                found.append((dataset.image_prefix(stimulus_set), file))
    return found


def twins_kept(dataset):
    """Whether twins were found, or left for the jobs to find."""
    given = PLAN[dataset].twins.params
    return {"twins_kept": bool(given["twins"] or given["twins_in"])}


wildcard_constraints:
    dataset=one_of(DATASETS),
    population=one_of(POPULATIONS),
    subject="[^/]+",
    stimulus_set="[^/]+",
    seed="[^/]+",
    basis=one_of(BASES),
