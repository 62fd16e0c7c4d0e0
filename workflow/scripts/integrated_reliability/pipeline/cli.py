"""The `integrated-reliability` command."""

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from integrated_reliability.common.fingerprint import visible_files
from integrated_reliability.common.inspection import refuse
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import as_meant, resolve
from integrated_reliability.pipeline.config_files import base_config, parse_yaml, read_config
from integrated_reliability.pipeline.layout import WORKFLOW_ROOT
from integrated_reliability.storage.atomic import atomic_path
from integrated_reliability.version import __version__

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


def _keyword_arguments(text: str) -> Any:
    return as_meant(parse_yaml(text), {})


def _init(arguments: argparse.Namespace) -> None:
    for name in init_project(arguments.directory):
        print(f"Kept your {name}. For this release's, move it away and run init again.")
    print(f"To run config.yaml: cd {shlex.quote(str(arguments.directory))} && snakemake")


def _check(arguments: argparse.Namespace) -> None:
    from snakemake.utils import update_config

    from integrated_reliability.pipeline.check import check
    from integrated_reliability.pipeline.plan import Plan
    from integrated_reliability.pipeline.study import Study

    given = [read_config(path) for path in arguments.configs]
    if not arguments.directory.is_dir():
        raise InputError(f"{arguments.directory} is not a folder. Give the one that you run in.")
    os.chdir(arguments.directory)
    config = read_config(base_config())
    for overrides in given:
        update_config(config, overrides)
    found = check(Plan(Study.of(resolve(config))))
    print("\n".join(found.findings))
    refuse(found.problems)
    print("No problems found.")


def _layers(arguments: argparse.Namespace) -> None:
    from integrated_reliability.networks.layers import describe_layers

    print(
        describe_layers(
            arguments.architecture,
            arguments.size,
            arguments.arguments,
            greyscale=arguments.greyscale,
        )
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="integrated-reliability")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a folder a project; nothing is overwritten")
    init.add_argument("directory", type=Path, metavar="DIR")
    init.set_defaults(run=_init)

    check = commands.add_parser("check", help="read a config and its inputs, and report on them")
    check.add_argument(
        "configs", nargs="*", type=Path, metavar="CONFIG", help="as for --configfile"
    )
    check.add_argument(
        "-d", "--directory", type=Path, default=Path(), help="where relative paths in it start"
    )
    check.set_defaults(run=_check)

    layers = commands.add_parser("layers", help="list a model's layers and their shapes")
    layers.add_argument("architecture", help="as in a config, such as timm/resnet18 or net.py:Net")
    layers.add_argument("--size", type=int, help="the side of the input, in pixels")
    layers.add_argument("--arguments", type=_keyword_arguments, help="such as '{num_classes: 10}'")
    layers.add_argument(
        "--greyscale", action="store_true", help="for a model with one input channel"
    )
    layers.set_defaults(run=_layers)
    return parser


def main() -> None:
    """Run a command, and end a user's mistake with a sentence."""
    arguments = _parser().parse_args()
    try:
        arguments.run(arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")
