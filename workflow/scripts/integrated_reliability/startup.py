"""Stop a run early, with every problem in a sentence, and repeat a failed job's at the end."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from integrated_reliability.check import check
from integrated_reliability.errors import InputError
from integrated_reliability.networks import job_settings
from integrated_reliability.networks import plan as networks
from integrated_reliability.pipeline.config import Settings, refuse
from integrated_reliability.pipeline.kinds import plan_of

# Any path in one of these folders is made from the user's inputs.
_FROM_INPUTS = re.compile(r"results/[^/]+/(responses|resized|activations|scores)/|.*/checkpoints/")


def _plan_everything(config: Settings) -> None:
    """Ask what Snakemake's input functions will ask, where it would answer with a traceback."""
    folder = config["downloads"]
    needs_images = any("features" not in population for population in config["populations"])
    for dataset in config["datasets"]:
        plan = plan_of(dataset)
        for subject in plan.subjects(dataset):
            plan.size(dataset, subject)
            for stimulus_set in plan.stimulus_sets(dataset, subject) if needs_images else ():
                job_settings.Source(*plan.image_source(dataset, stimulus_set, folder)).fingerprint()
    for population in config["populations"]:
        networks.layer_count(population)
        seeds = networks.seeds(population)
        if "train" in population:
            job_settings.training_images(population, folder)
        if "features" not in population:
            job_settings.extraction(population, seeds[0], folder, config["device"])


def _stop_for(problems: list[str]) -> None:
    try:
        refuse(problems)
    except InputError as error:
        sys.exit(f"Error: {error}")


def require_plan(config: Settings) -> None:
    """Exit with all problems if the jobs cannot even be listed."""
    try:
        _plan_everything(config)
    except (InputError, OSError) as error:
        _stop_for(check(config).problems or [str(error)])


def require_check(config: Settings, outputs: Iterable[str]) -> None:
    """Check the inputs if any of the `outputs` to be made rests on them; exit on problems."""
    if any(_FROM_INPUTS.match(output) for output in outputs):
        found = check(config)
        print("\n".join(found.findings), file=sys.stderr)
        _stop_for(found.problems)


def repeat_errors(logs: Iterable[str], mark: str) -> None:
    """Print the sentence that ends each failed job's log, since Snakemake's own text buries it."""
    texts = (Path(log).read_text(errors="replace") for log in logs if Path(log).is_file())
    sentences = (text.rpartition(f"\n{mark}")[2].strip() for text in texts if f"\n{mark}" in text)
    for sentence in dict.fromkeys(sentences):
        print(mark + sentence, file=sys.stderr)
