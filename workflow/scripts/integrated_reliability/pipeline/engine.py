"""All use of Snakemake's internals: its config, graph of jobs, records, scheduler and log.

Snakemake's hooks run neither in a module, nor in a dry run, nor when it sees nothing to do. So
this workflow steps in where Snakemake builds the graph, which it does for every command and target.
"""

import functools
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from snakemake.io import AnnotatedString, IOCache, IOFile
from snakemake.logging import ColorizingTextHandler, logger
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.utils import update_config
from snakemake_interface_storage_plugins.io import WILDCARD_REGEX

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline import config_files, shelf
from integrated_reliability.pipeline.config import Config
from integrated_reliability.pipeline.machine import memory_for_jobs_mb
from integrated_reliability.pipeline.progress_line import ProgressLine

# Enough to fill a fast line, and few enough to be polite to a public server.
_DOWNLOADS_AT_ONCE = 4
# Snakemake dates a folder that is an output by this file in it.
_STAMP = ".snakemake_timestamp"


class Policy(Protocol):
    """What the workflow decides about a run."""

    def require_ready(self, outputs: list[str], *, uses_local_gpu: bool) -> None:
        """Exit unless the jobs that make these outputs can succeed."""

    def claim(self, config_name: str) -> None:
        """Note which config runs the datasets."""

    def is_dropped(self, wildcards: dict[str, str]) -> bool:
        """Tell whether a result belongs to something that the config no longer names."""

    def stays(self, path: str) -> bool:
        """Tell whether a result stays in place until its own job runs again."""


def _same_date(recorded: float, found: float) -> bool:
    """Some archives and disks keep only whole or even seconds."""
    return abs(recorded - found) < (2 if found.is_integer() else 1e-3)


def _date_of(path: str | Path) -> float:
    stamp = Path(path, _STAMP)
    return (stamp if stamp.exists() else Path(path)).lstat().st_mtime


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
        and (not file.name.endswith((".nii.gz", ".mgz")) or _date_of(file) > _date_of(folder))
    ]


def _wildcards_of(rule: Any, path: str) -> dict[str, str] | None:
    """Match a path to a rule's outputs, whichever names the config now allows in them."""
    for output in rule.output:
        names = [match["name"] for match in WILDCARD_REGEX.finditer(output)]
        parts = WILDCARD_REGEX.sub("\0", output).split("\0")
        if match := re.fullmatch("([^/]+)".join(map(re.escape, parts)), path):
            return dict(zip(names, match.groups(), strict=True))
    return None


def _keep_braces(rule: Any) -> None:
    """Take the paths from a rule's input functions literally; Snakemake seeks wildcards in them."""
    expand = rule._apply_wildcards

    def literal(concretize: Any, path: Any, values: Any, function: Any, *rest: Any) -> Any:
        if function is None or "{" not in str(path):
            return concretize(path, values, function, *rest)
        escaped = AnnotatedString(str(path).replace("{", "{brace}"))
        escaped.flags = getattr(path, "flags", {})
        return concretize(escaped, {"brace": "{"}, function, *rest)

    def expand_literally(new: Any, old: Any, values: Any, **options: Any) -> Any:
        if old is rule.input:
            options["concretize"] = functools.partial(literal, options["concretize"])
        return expand(new, old, values, **options)

    rule._apply_wildcards = expand_literally


def _wake_once(scheduler: Any, delay: float) -> None:
    """Wake the scheduler after `delay` seconds, in place of any wake that is pending.

    Snakemake adds a timer at every wake, so each finished job would cost one more every second.
    """
    if pending := getattr(scheduler, "pending_wake", None):
        pending.cancel()
    scheduler.pending_wake = threading.Timer(delay, scheduler._open_jobs.release)
    scheduler.pending_wake.daemon = True
    scheduler.pending_wake.start()


class Engine:
    """One run of Snakemake. Make it before this workflow's rules, and `supervise` after them."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._foreign_rules = {rule.name for rule in workflow.rules}
        self._rules: dict[str, Any] = {}
        self._downloads: set[str] = set()
        self.is_job: bool = not workflow.is_main_process
        methods = workflow.deployment_settings.deployment_method
        self.uses_conda = "CONDA" in {method.name for method in methods}

    def load_config(self, config: Config) -> None:
        """Fill `config` as the `configfile` directive would, through this workflow's own reader."""
        workflow, given = self._workflow, self._workflow.config_settings
        try:
            if workflow.modifier.skip_configfile:
                for path in [*workflow.configfiles, *given.configfiles]:
                    config_files.require_distinct_keys(Path(path))
                return
            base = config_files.base_config()
            workflow.configfiles.append(str(base))
            replaced = given.replace_workflow_config and given.overwrite_config
            for path in given.configfiles if replaced else [base, *given.configfiles]:
                update_config(config, config_files.read_config(Path(path)))
            update_config(config, given.config or {})
        except InputError:
            # A cluster job has the settings of its run, whatever has become of the files.
            if not self.is_job:
                raise

    def supervise(self, policy: Policy) -> None:
        """Take charge of the rules that were added since this object was made."""
        for rule in self._workflow.rules:
            params = set() if rule.name in self._foreign_rules else set(rule.params.keys())
            if "code" in params:
                self._rules[rule.name] = rule
            elif "program" in params:
                self._downloads.add(rule.name)
            if params & {"code", "program"}:
                _keep_braces(rule)
        JobScheduler._schedule_reevalutation = _wake_once
        if not self.is_job:
            build = self._workflow._build_dag
            self._workflow._build_dag = functools.partial(self._build, build, policy)

    def pending_rules(self) -> list[str]:
        """Name the rules that would run without being forced on the command line."""
        asked = self._workflow.dag_settings
        if asked.forceall or asked.forcerun or asked.forcetargets:
            return []
        return sorted({job.rule.name for job in self._workflow.dag.needrun_jobs() if job.output})

    def outputs(self) -> list[str]:
        """List the outputs of all jobs behind the targets."""
        return [path for job in self._workflow.dag.jobs for path in job.output]

    def failed_logs(self) -> list[str]:
        """List the logs of the jobs that failed."""
        return [path for job in self._workflow.scheduler.failed for path in job.log]

    def _build(self, build: Callable[[], None], policy: Policy) -> None:
        workflow, dag = self._workflow, self._workflow.dag
        runs = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        # Files stay where they are while another Snakemake works in this folder.
        moves = runs and not any(workflow.persistence._read_locks())
        check_incomplete, clean = dag.check_incomplete, dag.clean
        doubted: set[str] = set()

        # Snakemake calls this once it knows the jobs, and before it decides which must run.
        async def check_results() -> None:
            dag.check_incomplete = check_incomplete
            doubted.update(self._doubted(bring_back=moves))
            await check_incomplete()
            dag.forcefiles.update(doubted)

        async def clean_all_but_downloads(**options: Any) -> None:
            for job in [job for job in dag.jobs if job.rule.name in self._downloads]:
                del dag._dependencies[job]
            await clean(**options)

        dag.check_incomplete, dag.clean = check_results, clean_all_but_downloads
        if runs:
            self._limit_resources()
            self._show_progress()
        build()
        pending = [job for job in dag.needrun_jobs() if job.rule.name in self._rules]
        outputs = [str(path) for job in pending for path in job.output]
        if runs and not workflow.execution_settings.no_hooks:
            on_gpu = workflow.local_exec and any(job.resources.get("gpu") for job in pending)
            policy.require_ready(outputs, uses_local_gpu=on_gpu)
        if moves:
            self._shelve(policy, set(outputs), doubted)

    def _limit_resources(self) -> None:
        """Set the limits that the user has not. Snakemake lowers a larger request to the limit."""
        limits = {"downloads": _DOWNLOADS_AT_ONCE}
        if self._workflow.local_exec:
            limits |= {"gpu": 1, "mem_mb": memory_for_jobs_mb()}
        for name, limit in limits.items():
            if self._workflow.global_resources.get(name).value is None:
                self._workflow.register_resource(name, limit)

    def _show_progress(self) -> None:
        """Shorten what the terminal gets, unless the user has chosen how much to see."""
        asked = self._workflow.output_settings
        if asked.verbose or asked.printshellcmds or asked.quiet:
            return
        for handler in logger.handlers:
            # A workflow may use this one as a module more than once.
            shortened = any(isinstance(each, ProgressLine) for each in handler.filters)
            if isinstance(handler, ColorizingTextHandler) and not shortened:
                handler.addFilter(ProgressLine(handler.stream))

    def _forget_files(self) -> None:
        """Drop what Snakemake remembers about files; its own `clear` keeps the folders' lists."""
        self._workflow.iocache = IOCache(self._workflow.iocache.max_wait_time)

    def _record(self, path: str) -> Any:
        return self._workflow.persistence.metadata(IOFile(path))

    def _is_recorded(self, path: str, file: str | Path) -> bool:
        """Tell whether `file` is the very one that Snakemake's record of `path` describes."""
        record = self._record(path)
        return bool(record and record.endtime and _same_date(record.endtime, _date_of(file)))

    def _doubted(self, *, bring_back: bool) -> Iterator[str]:
        """Yield this workflow's outputs that no record vouches for, such as a restored backup."""
        for job in self._workflow.dag.jobs:
            for path in map(str, job.output if job.rule.name in self._rules else ()):
                if os.path.exists(path):
                    if not self._is_recorded(path, path):
                        yield path
                elif bring_back:
                    with suppress(FileNotFoundError):
                        if self._is_recorded(path, shelf.place_of(path)):
                            shelf.bring_back(path)
                            self._forget_files()

    def _shelve(self, policy: Policy, pending: set[str], doubted: set[str]) -> None:
        """Shelve what this run leaves outdated, and what it could not make again if replaced."""
        files = self._workflow.config_settings.configfiles
        policy.claim(" ".join(map(os.path.relpath, files)) or "config.yaml")
        used = {str(path) for job in self._workflow.dag.jobs for path in (*job.input, *job.output)}

        @functools.cache
        def rests_on(path: str, *, remade: bool) -> bool:
            """Follow the records back to something dropped, or also to something remade now."""
            if remade and path in pending:
                return True
            record = self._record(path)
            rule = self._rules.get(record.rule) if record else None
            wildcards = _wildcards_of(rule, path) if rule else None
            if wildcards is None or policy.stays(path):
                return False
            if path not in used and policy.is_dropped(wildcards):
                return True
            return any(rests_on(source, remade=remade) for source in record.input or ())

        replaced = [path for path in sorted(pending) if os.path.exists(path)]
        outdated = [
            *(path for path in _results() if path not in used and rests_on(path, remade=True)),
            *(file for path in replaced if os.path.isdir(path) for file in _additions(path)),
            *(
                path
                for path in replaced
                if path in doubted or "/checkpoints/" in path or rests_on(path, remade=False)
            ),
        ]
        for path in outdated:
            shelf.shelve(path)
        if outdated:
            self._forget_files()
            print(f"Moved {len(outdated):,} outdated results to {shelf.SHELF}/.", file=sys.stderr)
