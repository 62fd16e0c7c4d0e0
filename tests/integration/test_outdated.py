"""No result passes for a current one when it is not, and nothing of the user's is lost."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from integrated_reliability.pipeline.cli import init_project
from integrated_reliability.pipeline.machine import memory_for_jobs_mb
from integrated_reliability.storage.responses import read_responses
from tests.support import projects
from tests.support.installs import call
from tests.support.reruns import pretend_finished, reruns
from tests.support.workflow import ROOT, run

pytestmark = pytest.mark.slow
CONFIG = projects.lab_config(projects.FEATURES, projects.TRAINED, subjects=("m1", "m2"))
RESPONSES = "results/lab/responses/m1.h5"
CHECKPOINT = "results/networks/trained/checkpoints/seed1.safetensors"
# A target that is up to date under every config here, so that a real run starts no job.
IDLE = "results/simulation/simulation.tsv"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = projects.write_lab(tmp_path_factory.mktemp("finished"), subjects=("m1", "m2"))
    pretend_finished(folder, CONFIG)
    run(folder, CONFIG, IDLE)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def results(folder):
    files = (path for path in (folder / "results").rglob("*") if path.is_file())
    return {str(path.relative_to(folder / "results")) for path in files}


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        ({"populations": [projects.FEATURES, projects.TRAINED | {"name": "new"}]}, "/trained/"),
        ({"populations": [projects.FEATURES, projects.TRAINED | {"seeds": [1, 3]}]},
         "trained/images/seed2"),
        (projects.lab_config(*CONFIG["populations"]), "/m2|/_between/"),
        ({"bases": ["channel", "model_pc"]}, "brain_pc"),
        ({"datasets": [CONFIG["datasets"][0] | {"name": "new"}]}, "."),
    ],
    ids=["population", "seed", "subject", "basis", "dataset"],
)  # fmt: skip
def test_what_the_config_drops_is_shelved_and_returns_with_it(folder, change, gone):
    (folder / "results/lab/tables/m2/trained/notes.txt").write_text("mine")
    before = results(folder)
    run(folder, CONFIG | change, IDLE, "--dry-run")
    assert results(folder) == before
    run(folder, CONFIG | change, IDLE)
    after = results(folder)
    assert {name.removeprefix("_outdated/") for name in after} == before
    left = [name for name in after if name.startswith("lab/") and re.search(gone, name)]
    assert set(left) | {"lab/tables/m2/trained/notes.txt"} == {"lab/tables/m2/trained/notes.txt"}
    assert not {"lab/pooled.tsv", "lab/figures/gap.pdf", "lab/findings.html"} & after
    assert {"lab/tables/m2/trained/notes.txt", CHECKPOINT.removeprefix("results/")} <= after
    assert "Nothing to be done" in run(folder, CONFIG)
    assert results(folder) == before


def test_a_large_studys_dropped_subject_is_shelved_and_its_summaries_stay(tmp_path):
    config = projects.lab_config(projects.FEATURES, subjects=("m1", "m2"))
    pretend_finished(projects.write_lab(tmp_path, subjects=("m1", "m2")), config, large=True)
    run(tmp_path, projects.lab_config(projects.FEATURES), IDLE, large=True)
    current = {name for name in results(tmp_path) if name.startswith("lab/")}
    assert not [name for name in current if re.search("/m2|/_between/", name)]
    assert {"lab/scores/m1/given/model_pc.summary.h5", "lab/scores/m1/components.h5"} <= current
    assert "Nothing to be done" in run(tmp_path, config, large=True)


def test_another_config_leaves_this_ones_datasets_alone(folder):
    before = results(folder)
    other = {"datasets": [CONFIG["datasets"][0] | {"name": "other"}]}
    (folder / "other.yaml").write_text(yaml.safe_dump(other))
    init_project(folder)
    call(sys.executable, "-m", "snakemake", IDLE, "--configfile", "other.yaml", cwd=folder)
    assert results(folder) == before


def test_a_users_own_output_is_never_forced(folder):
    init_project(folder)
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    with (folder / "Snakefile").open("a") as snakefile:
        snakefile.write('rule mine:\n    output: "results/lab/mine.txt"\n    shell: "false"\n')
    (folder / "results/lab/mine.txt").write_text("by hand")
    call(sys.executable, "-m", "snakemake", "tables", "mine", cwd=folder)
    assert (folder / "results/lab/mine.txt").read_text() == "by hand"


def test_a_restored_backup_is_recomputed_and_kept(tmp_path):
    config, file = projects.lab_config(projects.FEATURES), tmp_path / RESPONSES
    pretend_finished(projects.write_lab(tmp_path), config, RESPONSES)
    file.write_text("old numbers")
    os.utime(file, (file.stat().st_mtime - 60,) * 2)
    run(tmp_path, config, RESPONSES)
    assert np.allclose(read_responses(file).values, np.load(tmp_path / "m1.npy"))
    assert (tmp_path / "results/_outdated/lab/responses/m1.h5").read_text() == "old numbers"


@pytest.mark.parametrize(("share", "at_once"), [(0.4, ["2"]), (3, ["1", "1"])])
def test_local_jobs_fit_the_memory_and_a_larger_one_runs_alone(tmp_path, share, at_once):
    projects.write_lab(tmp_path, subjects=("m1", "m2"))
    asked = f"--set-resources=import_responses:mem_mb={int(share * memory_for_jobs_mb())}"
    targets = (RESPONSES, RESPONSES.replace("m1", "m2"))
    printed = run(tmp_path, CONFIG, *targets, asked, "--no-hooks", "-p", cores=2, large=True)
    assert re.findall(r"Execute (\d) jobs", printed) == at_once


def test_any_date_but_the_recorded_one_is_doubted_until_touch_adopts_it(folder):
    table = "results/lab/tables/m1/given/channel.tsv"
    for path in (folder / "results").rglob("*"):
        os.utime(path, (int(path.stat().st_mtime),) * 2)
    assert reruns(folder, CONFIG, table) == {}, "an archive keeps whole seconds"
    os.utime(folder / table, ((folder / table).stat().st_mtime + 60,) * 2)
    assert reruns(folder, CONFIG, table) == {"tabulate_dimensions": 1}
    run(folder, CONFIG, table, "--touch")
    assert reruns(folder, CONFIG, table) == {}


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_device_is_refused_before_any_file_changes(folder):
    before = results(folder)
    assert "`device: cpu`" in run(folder, CONFIG | {"device": "cuda"}, succeeds=False)
    assert results(folder) == before
    assert reruns(folder, CONFIG) == {}


@pytest.mark.parametrize("downloads", ["resources", "our {lab}"])
def test_downloads_survive_delete_all_output(tmp_path, downloads):
    dataset = {"name": "v4", "kind": "v4", "source": "http://127.0.0.1:9"}
    config = {"datasets": [dataset], "downloads": downloads}
    config["populations"] = [{"name": "a", "architecture": "small-resnet", "pretrained": False}]
    pretend_finished(tmp_path, config, "tables")
    fetched = [path for path in (tmp_path / downloads).rglob("*") if path.is_file()]
    run(tmp_path, config, "tables", "--delete-all-output")
    assert fetched
    assert all(map(Path.exists, fetched))
    assert results(tmp_path) == set()


def test_home_and_braces_in_paths_give_the_clean_result(tmp_path, monkeypatch):
    home = projects.write_lab(tmp_path / "{subject} {a,b}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    config = projects.lab_config({"name": "given", "features": "~/features/seed*.npz"})
    config["datasets"][0]["images"] = "~/stimuli"
    config["datasets"][0]["subjects"][0] |= {"responses": "~/m1.npy", "trials": "~/m1.csv"}
    features = "results/lab/activations/given/all/seed1.h5"
    run(tmp_path, config, RESPONSES, features)
    assert np.allclose(read_responses(tmp_path / RESPONSES).values, np.load(home / "m1.npy"))
    assert reruns(tmp_path, yaml.safe_load(yaml.safe_dump(config).replace("~", str(home))),
                  RESPONSES, features) == {}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("config.yaml", "analysis:\n\tfolds: 3\n", "tab in line 2"),
        ("config.yaml", "device: cpu\ndevice: cuda\n", "'device' of line 1 in line 2"),
        ("given.yaml", "device: cpu\ndevice: cuda\n", "'device' of line 1 in line 2"),
    ],
)
def test_snakemake_names_the_line_of_a_faulty_config(tmp_path, name, text, message):
    init_project(tmp_path)
    (tmp_path / name).write_text(text)
    given = ["--configfile", name] if name == "given.yaml" else []
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "-n", *given], cwd=tmp_path, capture_output=True
    )
    assert done.returncode
    assert message in done.stderr.decode()


def test_a_checkpoint_is_kept_when_it_is_trained_again(folder):
    (folder / CHECKPOINT).write_text("old weights")
    run(folder, CONFIG, CHECKPOINT, "--touch")
    longer = projects.TRAINED | {"train": projects.TRAINED["train"] | {"epochs": 3}}
    # The empty training images make the job fail.
    run(folder, CONFIG | {"populations": [longer]}, CHECKPOINT, "--no-hooks", succeeds=False)
    kept = folder / CHECKPOINT.replace("results/", "results/_outdated/")
    assert kept.read_text() == "old weights"


def test_old_maps_are_shelved_and_a_users_file_among_them_is_kept(tmp_path):
    config, maps = projects.SMALLEST_DEMO, "demo/maps/subj01/small-resnet"
    pretend_finished(tmp_path, config)
    (tmp_path / "results" / maps / "view.png").write_text("mine")
    arguments = (f"results/{maps}", "--force", "--no-hooks")
    # The empty table makes the job fail, after Snakemake has emptied its folder.
    run(tmp_path, config, *arguments, succeeds=False)
    assert (tmp_path / "results/_outdated" / maps / "view.png").read_text() == "mine"

    pretend_finished(tmp_path, config)
    run(tmp_path, config | {"populations": [config["populations"][0] | {"name": "new"}]}, IDLE)
    assert [name for name in results(tmp_path) if re.match("demo/.*small-resnet", name)] == []
    assert f"_outdated/{maps}/.snakemake_timestamp" in results(tmp_path)


def test_a_module_checks_its_inputs_and_leaves_the_parents_output_alone(tmp_path):
    (projects.write_lab(tmp_path, subjects=("m1", "m2")) / "results").mkdir()
    (tmp_path / "results/mine.txt").write_text("by hand")
    (tmp_path / "Snakefile").write_text(
        f"module inner:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {CONFIG!r}\n"
        "use rule * from inner as inner_*\n"
        'rule mine:\n    output: "results/mine.txt"\n    shell: "false"\n'
    )
    snakemake = (sys.executable, "-m", "snakemake", "-c1", "mine")
    assert "rule mine" not in call(*snakemake, "inner_tables", "--dry-run", cwd=tmp_path)
    (tmp_path / "m2.csv").write_text("image\n000.png\n")
    printed = call(*snakemake, RESPONSES, cwd=tmp_path, succeeds=False)
    assert re.search("Error: .*m2", printed, re.DOTALL)
    assert results(tmp_path) == {"mine.txt"}
