"""Files that appear whole or not at all."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextmanager
def atomic_path(path: FilePath, *, exclusive: bool = True) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which becomes `path` if the block succeeds.

    An `exclusive` writer, which any Snakemake job is, also clears what a killed one left behind.
    """
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    if exclusive:
        for stale in final.parent.glob(f".partial-{'?' * 8}-{glob.escape(final.name)}"):
            stale.unlink(missing_ok=True)
    partial = final.with_name(f".partial-{uuid.uuid4().hex[:8]}-{final.name}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
