"""The files that a pattern names, with none passed over in silence."""

import functools
import glob
import os
from pathlib import Path


@functools.cache
def _matches(pattern: str, working_directory: str) -> list[str]:
    return [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))


def matching_files(pattern: str) -> list[str]:
    """List a pattern's files, in sorted order."""
    return list(filter(os.path.isfile, _matches(pattern, os.getcwd())))


def passed_over(pattern: str) -> dict[str, str]:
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
    endings = {Path(file).suffix for file in matching_files(pattern)} - {""}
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
