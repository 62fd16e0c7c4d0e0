"""The smallest demo from start to end, in every way that it is deployed. These take 7 minutes."""

import io
import os
import shutil

import pandas as pd
import pytest
import yaml

from tests.support.cluster import cancel_when_it_logs, needs_slurm, submit
from tests.support.installs import build_wheel, call, install
from tests.support.projects import SMALLEST_DEMO, tables_of
from tests.support.reruns import reruns
from tests.support.workflow import ROOT, command

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not os.environ.get("INTEGRATED_RELIABILITY_WHOLE_DEMO"),
        reason="set INTEGRATED_RELIABILITY_WHOLE_DEMO=1 to run the whole demo in each deployment",
    ),
]


def installed_run(folder, requirement):
    programs, project = install(folder / "my env", requirement), folder / "my project"
    call(programs / "integrated-reliability", "init", project)
    (project / "config.yaml").write_text(yaml.safe_dump(SMALLEST_DEMO))
    assert "Figures are in" in call(programs / "python", "-m", "snakemake", cwd=project)
    assert "Nothing to be done" in call(programs / "python", "-m", "snakemake", cwd=project)
    call(programs / "python", "-m", "snakemake", "--report", "report.html", cwd=project)
    return project


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return installed_run(folder, build_wheel(folder))


def test_from_a_wheel(local):
    assert (local / "results/demo/figures/figure1.pdf").is_file()
    assert (local / "report.html").is_file()


def test_from_a_git_url(local, tmp_path):
    """Installs the last commit, so commit first."""
    project = installed_run(tmp_path, f"git+{ROOT.as_uri()}")
    assert tables_of(project, "demo") == tables_of(local, "demo")


@needs_slurm
def test_on_slurm_with_a_job_cancelled(local, tmp_path):
    job = "rule_train_network_wildcards_small-resnet_seed1"
    cancel = cancel_when_it_logs("logs/networks/small-resnet/train_network/seed1.log", job)
    submitted = submit(tmp_path, SMALLEST_DEMO, meanwhile=cancel, timeout=3000)
    assert [each.state for each in submitted if each.job == job] == ["CANCELLED", "COMPLETED"]
    assert tables_of(tmp_path, "demo") == tables_of(local, "demo")


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda on PATH")
def test_under_conda(local, tmp_path, online_environment):
    call(*command(tmp_path, SMALLEST_DEMO, "--sdm", "conda", cores=2), env=online_environment)
    pins = (ROOT / "envs" / "networks.yaml").read_text()
    software = yaml.safe_load((tmp_path / "results/demo/provenance.json").read_text())["software"]
    assert f"pytorch={software['activations'][0]['torch']}" in pins
    ours, theirs = (
        pd.read_table(io.BytesIO(tables_of(folder, "demo")["reliability.tsv"]))
        for folder in (tmp_path, local)
    )
    columns = ["r_xx", "r_yy", "r_xy"]
    pd.testing.assert_frame_equal(ours[columns], theirs[columns], atol=1e-3)
    assert reruns(tmp_path, SMALLEST_DEMO) == {}
