"""Which results must not pass for current ones. `shelf` moves them, and `engine` asks when."""

import functools
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline import layout, shelf
from integrated_reliability.pipeline.plan import Plan

# Snakemake dates a folder that is an output by this file in it.
_STAMP = ".snakemake_timestamp"
_MAPS = (".nii.gz", ".mgz", "scalar.nii", ".func.gii")


class JobRecord(NamedTuple):
    """What Snakemake noted when one of this workflow's jobs made a file."""

    ended: float
    inputs: list[str]


def _date_of(path: str | Path) -> float:
    stamp = Path(path, _STAMP)
    return (stamp if stamp.exists() else Path(path)).lstat().st_mtime


def is_recorded(record: JobRecord | None, file: str | Path) -> bool:
    """Tell whether `file` exists, and is the very one that the record describes."""
    if record is None or not os.path.exists(file):
        return False
    found = _date_of(file)
    # Some archives and disks keep only whole or even seconds.
    return abs(record.ended - found) < (2 if found.is_integer() else 1e-3)


def _results() -> Iterator[str]:
    """Walk results/. A folder that is itself an output counts as one result."""
    for parent, folders, files in os.walk(shelf.RESULTS, followlinks=True):
        if _STAMP in files or Path(parent) == shelf.SHELF:
            folders.clear()
            yield parent
        else:
            yield from (os.path.join(parent, name) for name in files)


def _additions(folder: str) -> list[str]:
    """List what the user has put into a folder of maps, which Snakemake would empty."""
    return [
        str(file)
        for file in Path(folder).iterdir()
        if file.name != _STAMP
        and (not file.name.endswith(_MAPS) or _date_of(file) > _date_of(folder))
    ]


class StoredResults:
    """A project's stored results, as one config sees them.

    Args:
        plan: what the config names.
        patterns: the rules' outputs, as expressions with a group for each wildcard.
        record_of: gives the record of a file, if one of this workflow's jobs made it.
        claimed: the datasets that this config was the last to run.
    """

    def __init__(
        self,
        plan: Plan,
        patterns: Iterable[str],
        record_of: Callable[[str], JobRecord | None],
        claimed: Collection[str],
    ) -> None:
        self._plan, self._record_of, self._claimed = plan, record_of, claimed
        self._patterns = list(map(re.compile, set(patterns)))
        self._config_text = json.dumps(plan.study.config)

    def _stays(self, path: str) -> bool:
        """Trained networks serve all configs of a project, and a config can name a result."""
        return path.startswith("results/networks/") or json.dumps(path)[1:] in self._config_text

    def _is_dropped(self, names: dict[str, str]) -> bool:
        """Tell whether a result's dataset, subject, population, seed or basis is gone."""
        study, dataset = self._plan.study, names.get("dataset", "")
        if dataset not in study.datasets:
            return dataset in self._claimed
        subjects = self._plan[dataset].subjects
        allowed: dict[str, Collection[str]] = {
            "subject": [*subjects, layout.BETWEEN_SUBJECTS] if len(subjects) > 1 else subjects,
            "population": study.populations,
            "basis": study.options.bases,
        }
        if "seed" in names and names["population"] in study.populations:
            # If the seeds' files are out of reach, nothing is known about them.
            with suppress(InputError):
                allowed["seed"] = study.populations[names["population"]].seeds
        return any(names[key] not in allowed[key] for key in names.keys() & allowed)

    def outdated(self, used: set[str], pending: set[str], doubted: set[str]) -> list[str]:
        """List what a run leaves outdated, and what it replaces but could not make again.

        Args:
            used: the inputs and outputs of all jobs behind the targets.
            pending: the outputs of those that will run.
            doubted: those among them that no record vouches for.
        """

        @functools.cache
        def rests_on(path: str, *, remade: bool) -> bool:
            """Follow the records back to something dropped, or also to something remade now."""
            if remade and path in pending:
                return True
            record = self._record_of(path)
            if record is None or self._stays(path):
                return False
            matches = filter(None, (pattern.fullmatch(path) for pattern in self._patterns))
            readings = [match.groupdict() for match in matches]
            if readings and path not in used and all(map(self._is_dropped, readings)):
                return True
            return bool(readings) and any(rests_on(one, remade=remade) for one in record.inputs)

        replaced = [path for path in sorted(pending) if os.path.exists(path)]
        return [
            *(path for path in _results() if path not in used and rests_on(path, remade=True)),
            *(file for path in replaced if os.path.isdir(path) for file in _additions(path)),
            *(
                path
                for path in replaced
                if path in doubted or "/checkpoints/" in path or rests_on(path, remade=False)
            ),
        ]
