"""All use of Snakemake's internals, for which pyproject.toml pins its minor version.

Snakemake's hooks run neither in a module, nor in a dry run, nor when it sees nothing to do. So
this workflow steps in where Snakemake builds the graph, which it does for every command and target.
"""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from snakemake.io import IOCache, IOFile
from snakemake.logging import ColorizingTextHandler, logger
from snakemake.utils import update_config
from snakemake_interface_storage_plugins.io import WILDCARD_REGEX

from integrated_reliability.common.schemas import Config
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline import config_files, shelf, startup
from integrated_reliability.pipeline.batches import SHARED
from integrated_reliability.pipeline.machine import memory_for_jobs_mb
from integrated_reliability.pipeline.outdated import JobRecord, StoredResults, is_recorded
from integrated_reliability.pipeline.plan import Plan
from integrated_reliability.pipeline.progress_line import ProgressLine

# Enough to fill a fast line, and few enough to be polite to a public server.
_DOWNLOADS_AT_ONCE = 4


def _as_expression(output: str) -> str:
    """Match a rule's output, whichever names the config now allows in it."""
    names = [f"(?P<{match['name']}>[^/]+)" for match in WILDCARD_REGEX.finditer(output)]
    parts = map(re.escape, WILDCARD_REGEX.sub("\0", output).split("\0"))
    return "".join(part + name for part, name in zip(parts, [*names, ""], strict=True))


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

    def supervise(self, plan: Plan) -> None:
        """Take charge of the rules that were added since this object was made."""
        for rule in self._workflow.rules:
            params = set() if rule.name in self._foreign_rules else set(rule.params.keys())
            if "code" in params:
                self._rules[rule.name] = rule
            elif "program" in params:
                self._downloads.add(rule.name)
        if not self.is_job:
            build = self._workflow._build_dag
            self._workflow._build_dag = functools.partial(self._build, build, plan)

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

    def _build(self, build: Callable[[], None], plan: Plan) -> None:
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
            startup.require_ready(plan, outputs, uses_local_gpu=on_gpu)
        if moves:
            self._shelve(plan, set(outputs), doubted)

    def _limit_resources(self) -> None:
        """Set the limits that the user has not. Snakemake lowers a larger request to the limit."""
        limits = {"downloads": _DOWNLOADS_AT_ONCE}
        if self._workflow.local_exec:
            limits |= {"gpu": 1, "mem_mb": memory_for_jobs_mb()}
        for name, limit in limits.items():
            if self._workflow.global_resources.get(name).value is None:
                self._workflow.register_resource(name, limit)
        # The default of 100 jobs a second never binds, but each finished job would leave a timer
        # that wakes the scheduler every second.
        scheduling = self._workflow.scheduling_settings
        if (rate := scheduling.max_jobs_per_timespan) and rate.max_jobs / rate.timespan >= 100:
            scheduling.max_jobs_per_timespan = None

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

    def _record(self, path: str) -> JobRecord | None:
        record = self._workflow.persistence.metadata(IOFile(path))
        if not (record and record.endtime):
            return None
        # A rule that no longer exists is taken for ours: a shared job's rule goes with its dataset.
        if record.rule not in self._rules and self._workflow.is_rule(record.rule):
            return None
        return JobRecord(record.endtime, record.input or [])

    def _doubted(self, *, bring_back: bool) -> Iterator[str]:
        """Yield this workflow's outputs that no record vouches for, such as a restored backup."""
        for job in self._workflow.dag.jobs:
            outputs = list(map(str, job.output if job.rule.name in self._rules else ()))
            records = {path: self._record(path) for path in outputs}
            for path, record in records.items() if bring_back else ():
                if not os.path.exists(path) and is_recorded(record, shelf.place_of(path)):
                    shelf.bring_back(path)
                    self._forget_files()
            present = list(filter(os.path.exists, outputs))
            yield from (path for path in present if not is_recorded(records[path], path))
            # Snakemake compares no params if a job has gained an output, such as a new subject's.
            yield from (path for path, record in records.items() if present and record is None)

    def _shelve(self, plan: Plan, pending: set[str], doubted: set[str]) -> None:
        files = self._workflow.config_settings.configfiles
        config_name = " ".join(map(os.path.relpath, files)) or "config.yaml"
        claimed = shelf.claim_datasets(config_name, plan.datasets)
        # The rules for large datasets cover what a shared job, with its fixed names, makes.
        general = (rule for name, rule in self._rules.items() if SHARED not in name)
        outputs = (output for rule in general for output in rule.output)
        results = StoredResults(plan, map(_as_expression, outputs), self._record, claimed)
        used = {str(path) for job in self._workflow.dag.jobs for path in (*job.input, *job.output)}
        outdated = results.outdated(used, pending, doubted)
        for path in outdated:
            shelf.shelve(path)
        if outdated:
            self._forget_files()
            print(f"Moved {len(outdated):,} outdated results to {shelf.SHELF}/.", file=sys.stderr)
