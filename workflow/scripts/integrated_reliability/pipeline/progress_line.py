"""One line that says how far a run is, in place of Snakemake's text about every job."""

import logging
import re
import shutil
import threading
from collections import Counter
from datetime import timedelta
from time import monotonic
from typing import Any, TextIO

from integrated_reliability.pipeline.jobs import ERASE_LINE

# Snakemake and its cluster plugins say these of every job, without marking them as events.
_ROUTINE = re.compile(
    r"Select jobs to execute|Job \S+ has been submitted|Submitted (group )?job \S+ with"
)
_HIDDEN_EVENTS = {"run_info", "job_started", "job_info", "job_finished", "progress"}
# A file gets a line for each tenth of the jobs, and for any news after this long.
_SECONDS_BETWEEN_LINES = 60


class ProgressLine(logging.Filter):
    """A filter for the handler that writes Snakemake's log to `stream`."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._lock = threading.Lock()
        self._started = self._written = monotonic()
        self._done = self._total = 0
        self._tenth = -1
        self._running: dict[int, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        """Count what a record says, and tell whether it is still to be shown."""
        fields = vars(record)
        event = getattr(fields.get("event"), "value", "")
        hidden = event in _HIDDEN_EVENTS or bool(_ROUTINE.match(str(record.msg)))
        # A rule of the user's that has a `message` is meant to be heard.
        shown = not hidden or record.levelno > logging.INFO or bool(fields.get("rule_msg"))
        with self._lock:
            self._count(event, fields)
            if shown and self._stream.isatty():
                self._write(ERASE_LINE)
            elif not shown and event in ("job_info", "progress"):
                self._show()
        return shown

    def _count(self, event: str, fields: dict[str, Any]) -> None:
        match event:
            case "run_info":
                self._total = fields["stats"]["total"]
            case "progress":
                self._done, self._total = fields["done"], fields["total"]
            case "job_info":
                self._running[fields["jobid"]] = fields["rule_name"]
            case "job_finished":
                self._running.pop(fields["job_id"], None)
            case "job_error":
                self._running.pop(fields["jobid"], None)

    def _show(self) -> None:
        now, tenth = monotonic(), 10 * self._done // max(self._total, 1)
        elapsed = timedelta(seconds=round(now - self._started))
        line = f"{self._done:,} of {self._total:,} jobs done after {elapsed}"
        if rules := Counter(self._running.values()):
            names = (name if count == 1 else f"{name} ({count})" for name, count in rules.items())
            line += f"; now {', '.join(names)}"
        if self._stream.isatty():
            # A line that wraps cannot be erased.
            fitting = line[: shutil.get_terminal_size().columns - 1]
            self._write(ERASE_LINE + fitting + "\n" * (self._done == self._total))
        elif tenth > self._tenth or now - self._written > _SECONDS_BETWEEN_LINES:
            self._tenth, self._written = tenth, now
            self._write(line + "\n")

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
