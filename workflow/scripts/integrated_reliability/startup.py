"""Decide whether a run can start and which results it outdates, and repeat its errors."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from integrated_reliability.check import check
from integrated_reliability.errors import InputError
from integrated_reliability.networks import job_settings
from integrated_reliability.networks import plan as networks
from integrated_reliability.pipeline import layout, shelf
from integrated_reliability.pipeline.config import Settings, refuse
from integrated_reliability.pipeline.kinds import plan_of

# Any path in one of these folders is made from the user's inputs.
_FROM_INPUTS = re.compile(r"results/[^/]+/(responses|resized|activations|scores)/|.*/checkpoints/")
_SCORES = re.compile(r"/scores/.*/(channel|brain_pc|model_pc|decodings)\.h5$")
_DEVICE_PROBE = """
import sys
from integrated_reliability.errors import InputError
from integrated_reliability.networks.runtime import require_device
try:
    require_device(sys.argv[1])
except InputError as error:
    sys.exit(f"Error: {error}")
"""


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


class RunPolicy:
    """The answers that `pipeline.engine` needs, from a resolved config."""

    def __init__(self, config: Settings) -> None:
        self._config = config
        self._text = json.dumps(config)
        self._datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
        self._populations = {entry["name"]: entry for entry in config["populations"]}
        self._claimed: set[str] = set()

    def require_ready(self, outputs: list[str], *, uses_local_gpu: bool) -> None:
        """Exit if the device is unusable, or if an output rests on inputs that have problems."""
        if uses_local_gpu:
            # In a process of its own, since a process keeps its hold on a GPU until it ends.
            probe = subprocess.run([sys.executable, "-c", _DEVICE_PROBE, self._config["device"]])
            if probe.returncode:
                sys.exit("No job was started, and no file was changed.")
        if any(_FROM_INPUTS.search(output) for output in outputs):
            found = check(self._config)
            print("\n".join(found.findings), file=sys.stderr)
            _stop_for(found.problems)

    def claim(self, config_name: str) -> None:
        """Note which config runs the datasets."""
        self._claimed = shelf.claim_datasets(config_name, self._datasets)

    def stays(self, path: str) -> bool:
        """Trained networks serve all configs of a project, and a config can name a result."""
        return path.startswith("results/networks/") or json.dumps(path)[1:] in self._text

    def is_dropped(self, path: str, wildcards: dict[str, str]) -> bool:
        """Tell whether a result's dataset, subject, population, seed or basis is gone."""
        name, bases = wildcards.get("dataset"), self._config["bases"]
        if name not in self._datasets:
            return name in self._claimed
        subjects = list(plan_of(self._datasets[name]).subjects(self._datasets[name]))
        if len(subjects) > 1:
            subjects.append(layout.BETWEEN_SUBJECTS)
        allowed = {"subject": subjects, "population": list(self._populations), "basis": bases}
        if "seed" in wildcards and wildcards["population"] in self._populations:
            # If the seeds' files are out of reach, nothing is known about them.
            with suppress(InputError):
                allowed["seed"] = networks.seeds(self._populations[wildcards["population"]])
        if basis := _SCORES.search(path):
            wildcards = wildcards | {"basis": basis[1].replace("decodings", "model_pc")}
        return any(wildcards[key] not in allowed[key] for key in wildcards.keys() & allowed)


def repeat_errors(logs: Iterable[str], mark: str) -> None:
    """Print the sentence that ends each failed job's log, since Snakemake's own text buries it."""
    texts = (Path(log).read_text(errors="replace") for log in logs if Path(log).is_file())
    sentences = (text.rpartition(f"\n{mark}")[2].strip() for text in texts if f"\n{mark}" in text)
    for sentence in dict.fromkeys(sentences):
        print(mark + sentence, file=sys.stderr)
