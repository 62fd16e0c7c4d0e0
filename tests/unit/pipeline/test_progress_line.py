"""What a run prints in place of Snakemake's text about each job."""

import io
import logging

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from integrated_reliability.pipeline import progress_line
from integrated_reliability.pipeline.jobs import ERASE_LINE


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Run:
    def __init__(self, stream, total):
        handler = logging.StreamHandler(stream)
        handler.addFilter(progress_line.ProgressLine(stream))
        self.log = logging.Logger("run")
        self.log.addHandler(handler)
        self.printed, self.total, self.done = stream.getvalue, total, 0
        self.say("Job stats", LogEvent.RUN_INFO, stats={"total": total})

    def say(self, text, event, level=logging.INFO, **fields):
        self.log.log(level, text, extra={"event": event, **fields})

    def start(self, job, rule, message=None):
        self.say(message, LogEvent.JOB_INFO, jobid=job, rule_name=rule, rule_msg=message)

    def finish(self, job):
        self.done += 1
        self.say("Finished", LogEvent.JOB_FINISHED, job_id=job)
        self.say(None, LogEvent.PROGRESS, done=self.done, total=self.total)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress_line, "monotonic", lambda: now[0])
    return now


def test_a_file_gets_a_plain_line_for_each_tenth():
    run = Run(io.StringIO(), 1000)
    for job in range(1000):
        run.log.info("Select jobs to execute...")
        run.start(job, "score")
        run.log.info(f"Job {job} has been submitted with SLURM jobid 7 (log: 7.log).")
        run.log.info(f"Submitted job {job} with external jobid '7.server'.")
        run.finish(job)
    assert run.printed().split("\n") == [
        "0 of 1,000 jobs done after 0:00:00; now score",
        *(f"{done:,} of 1,000 jobs done after 0:00:00" for done in range(100, 1001, 100)),
        "",
    ]


def test_a_file_hears_of_slow_jobs_in_between(clock):
    run = Run(io.StringIO(), 1000)
    for job in range(3):
        run.start(job, "train")
    clock[0] = 3700
    run.finish(0)
    assert run.printed().endswith("\n1 of 1,000 jobs done after 1:01:40; now train (2)\n")


def test_a_terminal_gets_one_line_that_fits(monkeypatch):
    monkeypatch.setenv("COLUMNS", "41")
    run = Run(Terminal(), 1)
    run.start(0, "extract_activations")
    run.finish(0)
    assert run.printed().split(ERASE_LINE) == [
        "",
        "0 of 1 jobs done after 0:00:00; now extr",
        "1 of 1 jobs done after 0:00:00\n",
    ]


def test_errors_and_a_rules_own_message_get_a_line_of_their_own():
    run = Run(Terminal(), 3)
    run.start(0, "train")
    run.say("Error in rule train", LogEvent.JOB_ERROR, logging.ERROR, jobid=0)
    run.log.info("Trying to restart job 0.")
    run.start(1, "mine", message="Copying to the lab's disk")
    run.start(2, "score")
    assert run.printed().split(ERASE_LINE)[2:] == [
        "Error in rule train\n",
        "Trying to restart job 0.\n",
        "Copying to the lab's disk\n",
        "0 of 3 jobs done after 0:00:00; now mine, score",
    ]
