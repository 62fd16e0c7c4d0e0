"""The workflow outside its checkout: from a wheel, and as a module of another workflow."""

import sys
import zipfile

import pytest
import yaml

from tests.support import projects
from tests.support.installs import build_wheel, call, install
from tests.support.reruns import reruns
from tests.support.workflow import ROOT

pytestmark = pytest.mark.slow
LIBRARY = ROOT / "workflow" / "scripts" / "integrated_reliability"
RESPONSES = "results/lab/responses/m1.h5"
MODULE = """
configfile: "config.yaml"


module reliability:
    snakefile:
        {snakefile!r}
    config:
        config["reliability"]


use rule * from reliability as reliability_*


onstart:
    reliability.onstart()
"""


@pytest.fixture(autouse=True)
def _only_the_installed_library(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_holds_the_library_once_and_the_whole_workflow(wheel):
    expected = set()
    for name in ("Snakefile", "config.yaml", "configs", "envs", "profiles", "workflow"):
        for path in [ROOT / name, *(ROOT / name).rglob("*")]:
            if path.is_relative_to(LIBRARY):
                place = path.relative_to(LIBRARY).as_posix()
            else:
                place = f"bundle/{path.relative_to(ROOT).as_posix()}"
            if path.is_file() and "__pycache__" not in path.parts:
                expected.add(f"integrated_reliability/{place}")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_a_project_runs_the_installed_workflow_from_paths_with_spaces(wheel, tmp_path):
    programs, project = install(tmp_path / "my env", wheel), tmp_path / "my project"
    snakemake = (programs / "python", "-m", "snakemake")
    call(programs / "integrated-reliability", "init", project)
    assert "rule train_demo_teachers:" in call(*snakemake, "--dry-run", cwd=project)

    config = projects.lab_config(projects.FEATURES)
    (projects.write_lab(project) / "config.yaml").write_text(yaml.safe_dump(config))
    call(*snakemake, RESPONSES, cwd=project)
    assert (project / RESPONSES).is_file()
    assert reruns(project, config, RESPONSES) == {}, "the checkout has the same code"
    with next(programs.parent.rglob("datasets/files/responses.py")).open("a") as installed:
        installed.write("UPGRADED = True\n")
    assert "rule import_responses_of_lab:" in call(*snakemake, RESPONSES, "--dry-run", cwd=project)


def test_an_editable_install_has_no_copy_of_the_workflow(tmp_path):
    programs = install(tmp_path, "--editable", ROOT)
    where = "from integrated_reliability.pipeline.layout import WORKFLOW_ROOT; print(WORKFLOW_ROOT)"
    assert call(programs / "python", "-c", where).strip() == str(ROOT)
    assert list(tmp_path.rglob("bundle")) == []


def test_as_a_module_from_a_path_with_spaces(tmp_path):
    checkout = projects.copy_workflow(tmp_path / "our checkout")
    project = projects.write_lab(tmp_path / "larger study")
    config = {"other": 1, "reliability": projects.lab_config(projects.FEATURES)}
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    (project / "Snakefile").write_text(MODULE.format(snakefile=str(checkout / "Snakefile")))
    snakemake = (sys.executable, "-m", "snakemake")
    profile = ("--workflow-profile", checkout / "profiles" / "default")
    assert "Dataset 'lab'" in call(*snakemake, RESPONSES, *profile, cwd=project)
    planned = call(*snakemake, "reliability_all", "--dry-run", *profile, cwd=project)
    assert "rule reliability_draw_figures:" in planned
    assert "rule reliability_import_responses_of_lab:" not in planned
