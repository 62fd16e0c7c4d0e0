"""Progress of long loops: a bar on a terminal, or lines in a job's log."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_is_job = False


def report_as_job() -> None:
    """From now on, report to the log unless there is a terminal."""
    global _is_job
    _is_job = True


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Report on a loop every ten seconds, once it has run that long."""
    # A job with no terminal reports to its log: a file would fill with the codes that redraw a bar.
    to_log = _is_job and not sys.stderr.isatty()
    bar = _LoggedBar if to_log else tqdm
    yield from bar(items, desc=label, total=total, delay=10, mininterval=10, leave=False)


class _LoggedBar(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None:
            logging.info("%s", self.format_meter(**self.format_dict | {"ncols": 0}))
        return False
