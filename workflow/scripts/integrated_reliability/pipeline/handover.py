"""What Snakemake's own process hands to its jobs: an interpreter, the library and the settings."""

import hashlib
import json
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from integrated_reliability.common.schemas import Config
from integrated_reliability.storage.atomic import atomic_path

_SETTINGS_VARIABLE = "INTEGRATED_RELIABILITY_SETTINGS"
_LINKS = Path(".snakemake", "links")


def _prepend(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


def share_interpreter() -> None:
    """Let jobs start a Python whose path has spaces: Snakemake puts it into commands unquoted."""
    if shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        _prepend("PATH", folder)


def share_library(scripts: Path, *, uses_conda: bool) -> None:
    """Make the library beside the scripts win over an installed one, in every job."""
    if uses_conda:
        # The user's own entries would hide the environment's packages.
        os.environ.pop("PYTHONPATH", None)
    _prepend("PYTHONPATH", str(scripts))


def without_braces(path: str) -> str:
    """Name a file or folder so that Snakemake finds no wildcard in it: by a link, if need be."""
    if "{" not in path:
        return path
    target = Path(path).absolute()
    folder = _LINKS / hashlib.sha256(os.fsencode(target)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    link = folder / target.name.replace("{", "(").replace("}", ")")
    with suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)


def folder_without_braces(folder: str) -> str:
    """Do the same for a folder of outputs, which cannot be made through a link."""
    if "{" in folder:
        os.makedirs(folder, exist_ok=True)
    return os.path.normpath(without_braces(folder))


def share_settings(resolve: Callable[[], Config], folder: Path, *, is_job: bool) -> Config:
    """Give the settings with sorted keys, since their order would count as a change.

    A cluster job reads the workflow again, perhaps days later. It gets the settings that the run
    started with, whatever has become of the config since.
    """
    if is_job and _SETTINGS_VARIABLE in os.environ:
        return dict(json.loads(Path(os.environ[_SETTINGS_VARIABLE]).read_bytes()))
    text = json.dumps(resolve(), sort_keys=True).encode()
    path = folder.absolute() / f"{hashlib.sha256(text).hexdigest()[:16]}.json"
    if not path.exists():
        with atomic_path(path, exclusive=False) as partial:
            partial.write_bytes(text)
    os.environ[_SETTINGS_VARIABLE] = str(path)
    return dict(json.loads(text))
