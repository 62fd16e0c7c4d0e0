"""Decide whether a run can start and which results it outdates, and repeat its errors."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from integrated_reliability.common.inspection import refuse
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline import layout, shelf
from integrated_reliability.pipeline.check import check
from integrated_reliability.pipeline.jobs import ERROR_MARK
from integrated_reliability.pipeline.plan import Plan

# Any path in one of these folders is made from the user's inputs.
_FROM_INPUTS = re.compile(
    r"results/[^/]+/(responses|resized|activations|scores|predictions)/|.*/checkpoints/"
)
_DEVICE_PROBE = """
import sys
from integrated_reliability.errors import InputError
from integrated_reliability.networks.runtime import require_device
try:
    require_device(sys.argv[1])
except InputError as error:
    sys.exit(f"Error: {error}")
"""


def _stop_for(problems: list[str]) -> None:
    try:
        refuse(problems)
    except InputError as error:
        sys.exit(f"Error: {error}")


class RunPolicy:
    """What the workflow decides about a run, for `pipeline.engine` to carry out."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._study = plan, plan.study
        self._config_text = json.dumps(plan.study.config)
        self._claimed: set[str] = set()

    def require_inputs(self) -> None:
        """Exit with all problems if the jobs cannot even be listed."""
        try:
            self._plan.require_inputs()
        except (InputError, OSError) as error:
            _stop_for(check(self._plan).problems or [str(error)])

    def require_ready(self, outputs: list[str], *, uses_local_gpu: bool) -> None:
        """Exit if the device is unusable, or if an output rests on inputs that have problems."""
        if uses_local_gpu:
            # In a process of its own, since a process keeps its hold on a GPU until it ends.
            probe = subprocess.run([sys.executable, "-c", _DEVICE_PROBE, self._study.device])
            if probe.returncode:
                sys.exit("No job was started, and no file was changed.")
        if any(_FROM_INPUTS.search(output) for output in outputs):
            found = check(self._plan)
            print("\n".join(found.findings), file=sys.stderr)
            _stop_for(found.problems)

    def claim(self, config_name: str) -> None:
        """Note which config runs the datasets."""
        self._claimed = shelf.claim_datasets(config_name, self._study.datasets)

    def stays(self, path: str) -> bool:
        """Trained networks serve all configs of a project, and a config can name a result."""
        return path.startswith("results/networks/") or json.dumps(path)[1:] in self._config_text

    def is_dropped(self, wildcards: dict[str, str]) -> bool:
        """Tell whether a result's dataset, subject, population, seed or basis is gone."""
        name, populations = wildcards.get("dataset", ""), self._study.populations
        if name not in self._study.datasets:
            return name in self._claimed
        subjects = self._plan[name].subjects
        allowed: dict[str, Collection[str]] = {
            "subject": [*subjects, layout.BETWEEN_SUBJECTS] if len(subjects) > 1 else subjects,
            "population": populations,
            "basis": self._study.options.bases,
        }
        if "seed" in wildcards and wildcards["population"] in populations:
            # If the seeds' files are out of reach, nothing is known about them.
            with suppress(InputError):
                allowed["seed"] = populations[wildcards["population"]].seeds
        return any(wildcards[key] not in allowed[key] for key in wildcards.keys() & allowed)


def tell_findings(outputs: Collection[str]) -> None:
    """End a run with where its figures are, and each dataset's findings in one sentence."""
    figures = (path for path in outputs if path.endswith(".pdf") and "/slices/" not in path)
    for folder in sorted({os.path.dirname(path) for path in figures} - {"results"}):
        print(f"Figures are in {os.path.abspath(folder)}", file=sys.stderr)
    sentences = (Path(path) for path in outputs if path.endswith("/findings.txt"))
    # The one across datasets comes last, and has a figure in place of a page.
    for path in sorted(sentences, key=lambda path: (-len(path.parts), path)):
        shown = path.with_name("findings.html" if len(path.parts) > 2 else "across_datasets.png")
        print(f"\n{path.read_text(encoding='utf-8')}See {shown.absolute()}", file=sys.stderr)


def repeat_errors(logs: Iterable[str]) -> None:
    """Print the sentence that ends each failed job's log, since Snakemake's own text buries it."""
    mark = f"\n{ERROR_MARK}"
    texts = (Path(log).read_text(errors="replace") for log in logs if Path(log).is_file())
    sentences = (text.rpartition(mark)[2].strip() for text in texts if mark in text)
    for sentence in dict.fromkeys(sentences):
        print(ERROR_MARK + sentence, file=sys.stderr)
