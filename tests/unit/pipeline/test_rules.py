"""What every rule promises, as Snakemake reads it: its environment, its digest, its one thread."""

import ast
import inspect
import json
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from integrated_reliability.analysis.registry import BASES
from integrated_reliability.common.layout import LIBRARY
from integrated_reliability.datasets.registry import KINDS
from integrated_reliability.networks.sources.registry import SOURCES
from integrated_reliability.pipeline.code_digest import imported_names, job_files
from tests.support.workflow import ROOT

SCRIPTS = ROOT / "workflow" / "scripts"
CONDA_NAMES = {"torch": "pytorch", "matplotlib": "matplotlib-base", "seaborn": "seaborn-base"}
CONDA_NAMES |= {"huggingface-hub": "huggingface_hub", "mne": "mne-base"}
# conda-forge builds these later than PyPI gets them.
COMPANIONS = {"pytorch", "torchvision", "timm"}
# pip's version, and conda-forge's newest then. test_hugging_face.py passes with both.
LAGGING = {"transformers": ("5.27.1", "5.17.0"), "huggingface_hub": ("2.8.0", "1.32.0")}
LAGGING |= {"pynwb": ("4.2.0", "3.1.3")}
DESCRIBING_SNAKEFILE = f"""
include: "{ROOT / "Snakefile"}"

import inspect, json
from snakemake.io import is_flagged

def tracked_script(params):
    code = params.get("code")
    return inspect.getclosurevars(code).nonlocals["script"] if code else ""

Path("rules.json").write_text(json.dumps([
    dict(
        name=each.name,
        script=os.path.basename(each.script or ""),
        tracked=tracked_script(each.params),
        environment=os.path.basename(str(each.conda_env)),
        threads=each.resources["_cores"].value,
        local=workflow.is_local(each),
        limited="downloads" in each.resources,
        kept=all(is_flagged(path, "update") for path in each.output),
        params=list(each.params.keys()),
    )
    for each in workflow.rules if each.output
]))
"""


def attributes(entries, *names):
    return [found for each in entries for name in names if (found := getattr(each, name, None))]


# The scripts that take their work from a registry.
LOADERS = {
    "score.py": attributes(BASES.values(), "within_subject", "between_subjects"),
    "import_responses.py": attributes(KINDS.values(), "reader"),
    "import_features.py": attributes(SOURCES.values(), "store"),
    "extract_activations.py": attributes(SOURCES.values(), "load"),
}


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "Snakefile").write_text(DESCRIBING_SNAKEFILE)
    subprocess.run([sys.executable, "-m", "snakemake", "--list-rules"], cwd=folder, check=True)
    return json.loads((folder / "rules.json").read_text())


def digested_files(rules):
    return {
        file
        for script in {rule["script"] for rule in rules} - {""}
        for loader in LOADERS.get(script, [None])
        for file in [SCRIPTS / script, *job_files(SCRIPTS / script, loader)]
    }


def imports_of(files):
    return {name for file in files for name in imported_names(ast.parse(file.read_bytes()))}


def imported_at_once(names):
    """Follow the imports at the top of the library's modules, which no job can avoid."""
    found, pending = set(), list(names)
    while pending:
        name = pending.pop()
        path = (SCRIPTS / name.replace(".", "/")).with_suffix(".py")
        if name not in found and path.is_file():
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    pending += imported_names(node)
        found.add(name)
    return found


def pins_of(environment):
    content = yaml.safe_load((ROOT / "envs" / f"{environment}.yaml").read_text())
    assert content["channels"] == ["conda-forge"]
    return dict(entry.split("=") for entry in content["dependencies"])


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions()


@pytest.mark.slow
@pytest.mark.parametrize("environment", ["analysis", "networks"])
def test_an_environment_holds_exactly_what_its_scripts_import(rules, distributions, environment):
    files = digested_files(rule for rule in rules if rule["environment"] == f"{environment}.yaml")
    modules = {name.split(".")[0] for name in imported_at_once(imports_of(files))}
    if any('engine="calamine"' in file.read_text() for file in files):
        modules.add("python_calamine")  # pandas imports it.
    needed = {
        distributions[module][0].lower().replace("_", "-")
        for module in modules - sys.stdlib_module_names - {"integrated_reliability", "snakemake"}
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
    for name in LAGGING.keys() & conda:
        assert (pip[name], conda.pop(name)) == LAGGING[name]
    assert conda == {name: pip[name] for name in conda}


def test_a_rule_tracks_the_code_of_its_own_script_and_passes_settings_as_params(rules):
    assert [rule["name"] for rule in rules if rule["tracked"] != rule["script"]] == []
    assert [path for path in SCRIPTS.glob("*.py") if "snakemake.config" in path.read_text()] == []


def test_no_result_can_depend_on_the_number_of_cores(rules):
    assert {rule["threads"] for rule in rules} == {1}


def test_every_download_is_local_limited_untracked_and_kept(rules):
    downloads = [rule for rule in rules if rule["name"].startswith("download_")]
    assert downloads == [rule for rule in rules if not rule["script"]]
    for rule in downloads:
        assert (rule["local"], rule["limited"], rule["kept"]) == (True, True, True), rule["name"]
        assert rule["params"] == ["program"], rule["name"]


def test_digests_miss_nothing_that_shapes_a_result(rules):
    """Jobs may take only these from the packages that no digest covers."""
    harmless = {
        *("logged", "progress", "refuse", "Inspection", "file_sha256", "fingerprint", "remembered"),
        # Types, whose values come from the params.
        *("AnalysisSettings", "VerdictSettings", "PlannerSettings", "AnalysisOptions"),
        *("InputFile", "Params", "RecordingSize"),
        *("ModelSource", "ImportedSource", "NetworkSource", "SOURCES"),
        # Defaults, which the rules pass as params.
        *("schema", "schema_problems", "with_defaults", "resolve_options"),
        # Which files a job gets, and so what its inputs hold.
        "TABLES",
    }
    uncovered = r"integrated_reliability\.(?:common|pipeline|networks\.sources)\.\w+\.(\w+)"
    taken = re.findall(uncovered, " ".join(imports_of(digested_files(rules))))
    assert set(taken) - harmless == set()
    for package in LIBRARY.glob("*/**/__init__.py"):
        assert len(ast.parse(package.read_bytes()).body) == 1, f"{package} must be a docstring"


def test_a_source_loads_its_networks_with_no_code_of_another_source():
    for loader in LOADERS["extract_activations.py"] + LOADERS["import_features.py"]:
        used = filter(inspect.isfunction, inspect.getclosurevars(loader).globals.values())
        homes = {Path(inspect.getfile(each)) for each in used} - {Path(inspect.getfile(loader))}
        assert [home for home in homes if home.parent.name == "sources"] == [], loader
