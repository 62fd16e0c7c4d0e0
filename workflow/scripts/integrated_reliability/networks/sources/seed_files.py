"""The files that a population's patterns name, with none passed over in silence."""

import functools
import glob
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from integrated_reliability.networks.sources.base import ModelSource

# Each seed is a job, and r_xx compares all pairs. More are most likely a pattern's mistake.
MAX_SEEDS = 1000


@functools.cache
def _matches(pattern: str, working_directory: str) -> list[str]:
    return [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))


def _files(pattern: str) -> list[str]:
    return list(filter(os.path.isfile, _matches(pattern, os.getcwd())))


def _passed_over(pattern: str) -> dict[str, str]:
    """Map each path that may stand for a further file of the pattern to what is wrong with it."""
    found = _matches(pattern, os.getcwd())
    on_the_way = [
        path
        for folder in Path(pattern).parents
        if glob.has_magic(str(folder))
        for path in _matches(str(folder), os.getcwd())
        # `**` also matches every file below it.
        if folder.name != "**" or not Path(path).suffix
    ]
    endings = {Path(file).suffix for file in _files(pattern)} - {""}
    faults = {
        path: "is a folder, not a file"
        for path in filter(os.path.isdir, found)
        if Path(path).suffix in endings
    }
    for path in [*found, *on_the_way]:
        if not os.path.exists(path):
            faults[path] = f"is a broken link to {os.path.realpath(path)}"
        elif not os.access(path, os.R_OK) and (path in found or os.path.isdir(path)):
            faults[path] = "may not be read by this user"
    return faults


def matching_files(population: ModelSource, key: str) -> Iterator[tuple[str, str]]:
    """Yield each file that the patterns under a population's key match, with its pattern."""
    patterns = population.entry.get(key, ())
    for written in [patterns] if isinstance(patterns, str) else patterns:
        pattern = os.path.expanduser(written)
        for path, fault in _passed_over(pattern).items():
            raise population.refusal(
                f"has `{key}: {written}`, but {path} {fault}. Restore it, or narrow the pattern.",
            )
        if not (files := _files(pattern)):
            raise population.refusal(
                f"has `{key}: {written}`, which matches no file. "
                f"Correct it; relative paths start at {os.getcwd()}.",
            )
        yield from ((file, pattern) for file in files)


def short_hash(text: str) -> str:
    """Give 16 hexadecimal digits that stand for a text in a file's name."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def _seed_name(file: str, pattern: str) -> str:
    """Name a seed by its path from the first wildcard on, which no other file affects."""
    start = next((n for n, part in enumerate(Path(pattern).parts) if re.search(r"[*?[]", part)), 0)
    parts = Path(os.path.splitext(file)[0]).parts[start:]
    name = re.sub(r"[^\w.=-]+", "_", "_".join(parts)).strip("._-")
    # The name becomes part of file names, which have at most 255 bytes.
    return name if 0 < len(name.encode()) <= 100 else short_hash(name) + name[-40:]


def seed_files(population: ModelSource, key: str) -> dict[str, str]:
    """Map each seed's name to its file, in natural order."""
    files: dict[str, str] = {}
    taken: dict[str, str] = {}
    for file, pattern in matching_files(population, key):
        name = _seed_name(file, pattern)
        # Some disks ignore case.
        if name.lower() in taken:
            raise population.refusal(
                f"would take both {taken[name.lower()]} and {file} as the seed {name!r}. "
                f"Narrow `{key}`, or rename one file.",
            )
        files[name] = taken[name.lower()] = file
    if len(files) > MAX_SEEDS:
        raise population.refusal(
            f"has {len(files):,} seeds; the limit is {MAX_SEEDS:,}. Narrow `{key}`."
        )
    return {name: files[name] for name in sorted(files, key=_natural_order)}
