"""Make a folder a project, in which plain `snakemake` runs the installed workflow."""

from pathlib import Path

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.fingerprint import visible_files
from integrated_reliability.pipeline.layout import WORKFLOW_ROOT
from integrated_reliability.storage.atomic import atomic_path

_SNAKEFILE = '''\
# The rules come from the installed integrated-reliability, so they follow its upgrades.
from integrated_reliability.pipeline.layout import WORKFLOW_ROOT


include: WORKFLOW_ROOT / "Snakefile"


rule project:
    """Everything that is configured. Add the outputs of any rules of your own."""
    default_target: True
    input:
        rules.all.input,
'''


def _project_files() -> dict[Path, bytes]:
    copied = [
        WORKFLOW_ROOT / "config.yaml",
        *visible_files(WORKFLOW_ROOT / "configs"),
        *visible_files(WORKFLOW_ROOT / "profiles"),
    ]
    files = {path.relative_to(WORKFLOW_ROOT): path.read_bytes() for path in copied}
    return {Path("Snakefile"): _SNAKEFILE.encode(), **files}


def init_project(folder: Path) -> list[Path]:
    """Write the files that a project lacks, and list those kept that differ from this release's."""
    kept = []
    try:
        for name, content in _project_files().items():
            path = folder / name
            if not (path.exists() or path.is_symlink()):
                with atomic_path(path) as partial:
                    partial.write_bytes(content)
            elif not path.is_file() or path.read_bytes() != content:
                kept.append(name)
    except OSError as error:
        raise InputError(
            f"{folder} cannot become a project: {error}. Name a folder that you can write to."
        ) from error
    return kept
