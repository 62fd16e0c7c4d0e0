"""Decide whether a run can start, and end it with its findings or its errors."""

import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from integrated_reliability.common.inspection import refuse
from integrated_reliability.errors import InputError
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


def require_inputs(plan: Plan) -> None:
    """Exit with all problems if the jobs cannot even be listed."""
    try:
        plan.require_inputs()
    except (InputError, OSError) as error:
        _stop_for(check(plan).problems or [str(error)])


def require_ready(plan: Plan, outputs: Iterable[str], *, uses_local_gpu: bool) -> None:
    """Exit if the device is unusable, or if an output rests on inputs that have problems."""
    if uses_local_gpu:
        # In a process of its own, since a process keeps its hold on a GPU until it ends.
        probe = subprocess.run([sys.executable, "-c", _DEVICE_PROBE, plan.study.device])
        if probe.returncode:
            sys.exit("No job was started, and no file was changed.")
    if any(_FROM_INPUTS.search(output) for output in outputs):
        found = check(plan)
        print("\n".join(found.findings), file=sys.stderr)
        _stop_for(found.problems)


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
