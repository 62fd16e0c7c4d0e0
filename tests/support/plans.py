"""List a config's jobs in this process, and work out which of them a change makes run again."""

import contextlib
import functools
import json
import os
import sys
from typing import NamedTuple

import pytest
from snakemake import api, workflow

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.networks.sources.base import count_files
from integrated_reliability.pipeline import plan
from tests.support.workflow import ROOT, stage

_translated = {}


class PlannedJob(NamedTuple):
    rule: str
    inputs: frozenset
    params: str


def _parse_once(parse, path, owner, linemap, rulecount=0):
    """Most of a start goes into translating the same rule files to Python."""
    key = path.get_path_or_uri(secret_free=True)
    if key not in _translated:
        _translated[key] = parse(path, owner, linemap, rulecount=rulecount)
    return _translated[key]


def _tracked(job):
    """Snakemake misses a change to anything but plain data, so json must take it as it is."""
    return json.dumps({name: value for name, value in job.params.items() if name != "program"})


def jobs(folder, config, *, large):
    """Give the job that makes each file behind the default target."""
    (folder / ".snakemake").mkdir(exist_ok=True)
    for cached in (fingerprint, count_files):
        cached.cache_clear()
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.chdir(folder),
        api.SnakemakeApi(api.OutputSettings(dryrun=True)) as snakemake,
    ):
        patch.setattr(os, "environ", os.environ.copy())
        patch.setattr(sys, "path", sys.path.copy())
        patch.setattr(workflow, "parse", functools.partial(_parse_once, workflow.parse))
        for limit in ("SMALL_VALUES", "SMALL_MINUTES") if large else ():
            patch.setattr(plan, limit, 0)
        read = snakemake.workflow(
            api.ResourceSettings(cores=1), api.ConfigSettings(config), snakefile=ROOT / "Snakefile"
        )
        read.dag()
        read._workflow._prepare_dag(forceall=False, ignore_incomplete=True, lock_warn_only=True)
        read._workflow._build_dag()
        described = {
            job: PlannedJob(stage(job.rule.name), frozenset(map(str, job.input)), _tracked(job))
            for job in read._workflow.dag.jobs
        }
    return {str(path): found for job, found in described.items() for path in job.output}


def stale(before, after):
    """Name the rules with a job that is new, has other inputs or params, or follows such a job."""

    @functools.cache
    def reruns(path):
        return path in after and (
            before.get(path) != after[path] or any(map(reruns, after[path].inputs))
        )

    return {after[path].rule for path in after if reruns(path)}
