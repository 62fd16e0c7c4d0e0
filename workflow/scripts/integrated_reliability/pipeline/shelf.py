"""results/_outdated/, where results go that must not pass for current ones. None is deleted."""

import itertools
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from integrated_reliability.storage.atomic import write_text

RESULTS = Path("results")
# No dataset's name can start with an underscore.
SHELF = RESULTS / "_outdated"
_OWNERS = Path(".snakemake", "dataset-configs.json")


def place_of(path: str) -> Path:
    """Say where a result lies once it is shelved."""
    file = Path(path)
    return SHELF / (file.relative_to(RESULTS) if file.is_relative_to(RESULTS) else path.lstrip("/"))


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
    for folder in source.parents:
        if folder == RESULTS or folder.is_symlink() or any(folder.iterdir()):
            break
        folder.rmdir()


def shelve(path: str) -> None:
    """Move a result to the shelf. An earlier one of that name gets a number."""
    place = place_of(path)
    if place.exists():
        numbered = (place.with_name(f"{n}.{place.name}") for n in itertools.count(1))
        place.rename(next(name for name in numbered if not name.exists()))
    _move(Path(path), place)


def bring_back(path: str) -> None:
    """Return a result from the shelf, with its date."""
    _move(place_of(path), Path(path))


def claim_datasets(config_name: str, datasets: Iterable[str]) -> set[str]:
    """Note that this config runs these datasets, and name all that it was the last to run.

    Several configs can share a project, and the datasets of the others are not outdated.
    """
    owners: dict[str, str] = {}
    with suppress(OSError, ValueError):
        owners = json.loads(_OWNERS.read_bytes())
    claimed = owners | dict.fromkeys(datasets, config_name)
    if claimed != owners:
        write_text(_OWNERS, json.dumps(claimed))
    return {dataset for dataset, owner in claimed.items() if owner == config_name}
