"""The frame around every job: a log, and errors as a sentence."""

import errno
import logging
import re
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from integrated_reliability.errors import InputError

ERROR_MARK = "Error: "
Item = TypeVar("Item")


@contextmanager
def logged(log_path: str) -> Iterator[None]:
    """Send `logging` and warnings to the job's log, and a user's mistake to the terminal too."""
    logging.basicConfig(
        filename=log_path, filemode="w", level=logging.INFO, format="%(asctime)s %(message)s"
    )
    logging.captureWarnings(True)
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError):
            sentence = str(error)
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            sentence = "The disk is full. Free some space and run the same command again."
        else:
            sentence = f"Unexpected {type(error).__name__}: {error} (traceback in {log_path})"
        print(ERROR_MARK + sentence, file=sys.stderr)
        logging.error("failed\n%s%s%s", traceback.format_exc(), ERROR_MARK, sentence)
        raise SystemExit(1) from error
    logging.info("finished: %.1f s of CPU%s", time.process_time(), _peak_memory())


def _peak_memory() -> str:
    """Say it where Linux does. `getrusage` would count Snakemake's memory as the job's."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f", {int(peak[1]) / 1e3:.0f} MB at most" if peak else ""


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Report on a loop every ten seconds, once it has run that long."""
    yield from tqdm(items, desc=label, total=total, delay=10, mininterval=10, leave=False)
