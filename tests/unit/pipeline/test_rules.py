"""What the rule files promise about each script: its environment, and its digest."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

import pytest
import yaml

from integrated_reliability.pipeline.code_digest import imported_names, library_files
from integrated_reliability.pipeline.layout import LIBRARY
from tests.support.workflow import ROOT

SCRIPTS = ROOT / "workflow" / "scripts"
RULES = {
    name: body
    for file in sorted((ROOT / "workflow" / "rules").glob("*.smk"))
    for name, body in re.findall(r"^rule (\w+):\n((?: .*\n)+)", file.read_text(), re.MULTILINE)
}
SCRIPT_RULES = {name: body for name, body in RULES.items() if "    script:\n" in body}
CONDA_NAMES = {"torch": "pytorch", "matplotlib": "matplotlib-base", "seaborn": "seaborn-base"}
# conda-forge builds these later than PyPI gets them.
COMPANIONS = {"pytorch", "torchvision", "timm"}


def script_of(body):
    return SCRIPTS / re.search(r'"\.\./scripts/(.*)"', body)[1]


def imports_of(files):
    return {name for file in files for name in imported_names(ast.parse(file.read_bytes()))}


def pins_of(environment):
    content = yaml.safe_load((ROOT / "envs" / f"{environment}.yaml").read_text())
    assert content["channels"] == ["conda-forge"]
    return dict(entry.split("=") for entry in content["dependencies"])


@pytest.mark.parametrize("environment", ["analysis", "networks"])
def test_an_environment_holds_exactly_what_its_scripts_import(environment):
    bodies = [body for body in SCRIPT_RULES.values() if f"envs/{environment}.yaml" in body]
    files = {
        file
        for script in map(script_of, bodies)
        for file in [script, *library_files(script, skipped=())]
    }
    modules = {name.split(".")[0] for name in imports_of(files)} - sys.stdlib_module_names
    if any('engine="calamine"' in file.read_text() for file in files):
        modules.add("python_calamine")  # pandas imports it.
    distributions = packages_distributions()
    needed = {
        distributions[module][0].lower().replace("_", "-")
        for module in modules - {"integrated_reliability", "snakemake"}
    }
    assert {CONDA_NAMES.get(name, name) for name in needed} | {"python"} == set(
        pins_of(environment)
    )


@pytest.mark.parametrize("environment", ["analysis", "networks"])
def test_an_environment_has_pips_versions(environment):
    lines = re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    pip = {CONDA_NAMES.get(name.lower(), name.lower()): version for name, version in lines}
    conda = pins_of(environment)
    assert f'requires-python = ">={conda.pop("python")}"' in (ROOT / "pyproject.toml").read_text()
    for name in COMPANIONS & set(conda):
        ours, theirs = (list(map(int, each.split("."))) for each in (conda.pop(name), pip[name]))
        assert ours[0] == theirs[0], name
        assert abs(ours[1] - theirs[1]) <= 1, name
    assert conda == {name: pip[name] for name in conda}


@pytest.mark.parametrize("rule", SCRIPT_RULES)
def test_a_rule_tracks_the_code_of_its_own_script(rule):
    script = script_of(RULES[rule])
    assert f'code=code("{script.name}")' in RULES[rule]
    assert "snakemake.config" not in script.read_text()


def test_no_result_can_depend_on_the_number_of_cores():
    assert set(re.findall(r"threads: (.*)", "".join(RULES.values()))) == {"1"}


def test_every_download_is_local_limited_untracked_and_kept():
    shell_rules = {name: body for name, body in RULES.items() if "    shell:\n" in body}
    assert set(shell_rules) == {name for name in RULES if name.startswith("download_")}
    for name, body in shell_rules.items():
        for part in ("=update(", "localrule: True", "downloads=1", "untracked_program("):
            assert part in body, name


def test_digests_miss_nothing_that_shapes_a_result():
    """Jobs may take only these from pipeline/, whose code no digest covers."""
    harmless = {
        *("jobs.logged", "jobs.progress", "config.Settings", "config.refuse"),
        "fingerprint.file_sha256",
        # Defaults, which the rules pass as params.
        *("config.schema", "config.schema_problems", "config.with_defaults"),
        "config.resolve_options",
        # Which files a job gets or reads, and so what its inputs or their fingerprint hold.
        *("layout.TABLES", "fingerprint.visible_files"),
    }
    scripts = set(map(script_of, SCRIPT_RULES.values()))
    files = scripts | {file for script in scripts for file in library_files(script)}
    taken = re.findall(r"integrated_reliability\.pipeline\.(\S+)", " ".join(imports_of(files)))
    assert set(taken) - {"jobs", "config", "fingerprint", "layout"} <= harmless
    assert [file for file in files if "import_module" in file.read_text()] == []
    for package in LIBRARY.glob("*/**/__init__.py"):
        assert len(ast.parse(package.read_bytes()).body) == 1, f"{package} must be a docstring"
