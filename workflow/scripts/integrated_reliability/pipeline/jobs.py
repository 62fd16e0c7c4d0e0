"""The frame around every job: a log, and errors as a sentence."""

import errno
import gc
import logging
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from integrated_reliability.common.progress import report_as_job
from integrated_reliability.errors import InputError

ERROR_MARK = "Error: "
# For a terminal, where the run's progress line may be in the way.
ERASE_LINE = "\r\033[K"


@contextmanager
def logged(log_path: str) -> Iterator[None]:
    """Send `logging` and warnings to the job's log, and a user's mistake to the terminal too."""
    report_as_job()
    logging.basicConfig(
        filename=log_path, filemode="w", level=logging.INFO, format="%(asctime)s %(message)s"
    )
    logging.captureWarnings(True)
    # It would write a hundred lines for each PDF.
    logging.getLogger("fontTools").setLevel(logging.WARNING)
    # The package's __init__ paused the collector. What has been imported never becomes garbage.
    gc.freeze()
    gc.enable()
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError):
            sentence = str(error)
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            sentence = "The disk is full. Free some space and run the same command again."
        else:
            sentence = f"Unexpected {type(error).__name__}: {error} (traceback in {log_path})"
        print(ERASE_LINE * sys.stderr.isatty() + ERROR_MARK + sentence, file=sys.stderr)
        logging.error("failed\n%s%s%s", traceback.format_exc(), ERROR_MARK, sentence)
        raise SystemExit(1) from error
    logging.info("finished: %.1f s of CPU%s", time.process_time(), _peak_memory())
    # Python would search all that is left for garbage as it exits: half a second, with PyTorch.
    gc.freeze()


def _peak_memory() -> str:
    """Say it where Linux does. `getrusage` would count Snakemake's memory as the job's."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f", {int(peak[1]) / 1e3:.0f} MB at most" if peak else ""
