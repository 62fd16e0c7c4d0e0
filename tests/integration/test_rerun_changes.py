"""Change the files of a finished project, or the library, and see what would run."""

import functools
import os
import re
import shutil
import time

import numpy as np
import pytest
from PIL import Image

from tests.support import networks, projects
from tests.support import reruns as dry_runs
from tests.support.reruns import (
    ACTIVATIONS,
    FEATURES,
    FIGURES,
    FINDINGS,
    JOINED,
    LAYERS,
    PCS,
    RECORD,
    RESIZED,
    RESPONSES,
    SIMULATION,
    TABLES,
    TRAINING,
)

pytestmark = pytest.mark.slow
# With the jobs of a large study, which tell more precisely what a change reaches.
jobs_of, pretend_finished, reruns = (
    functools.partial(function, large=True)
    for function in (dry_runs.jobs_of, dry_runs.pretend_finished, dry_runs.reruns)
)
LIBRARY = "workflow/scripts/integrated_reliability"
# Only dry runs see this address.
SERVER = "http://127.0.0.1:9"
BETWEEN = {"score_between_subjects"}
SECOND_SUBJECT = RESPONSES - {"decompose_layers"}
POPULATIONS = (networks.LAB_POPULATION, projects.FEATURES, projects.TRAINED)
CONFIG = projects.lab_config(*POPULATIONS, subjects=("m1", "m2"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = projects.write_lab(tmp_path_factory.mktemp("finished"), subjects=("m1", "m2", "m3"))
    (folder / "labnet.py").write_text(networks.LABNET)
    (folder / "lab_blocks.py").write_text(networks.LAB_BLOCKS)
    (folder / "seeds").mkdir()
    for seed in (1, 2, 3):
        (folder / "seeds" / f"seed{seed}.pt").write_text(f"weights {seed}")
    pretend_finished(folder, CONFIG)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved project")


def outputs_of(rule, jobs):
    return sorted(output for name, output in jobs if name == rule)


def overwrite(path, write):
    """As `mv` or `rsync` would: new content under the old date."""
    before = path.stat()
    write(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_new_dates_other_files_and_another_spelling_of_the_config_rerun_nothing(folder):
    for path in folder.rglob("*"):
        if path.relative_to(folder).parts[0] not in ("results", ".snakemake"):
            os.utime(path, (time.time() + 60,) * 2)
    (folder / "stimuli" / "Thumbs.db").write_text("previews")
    (folder / "classes" / "notes.txt").write_text("red and blue")
    (folder / "spelt.yaml").write_text(
        "analysis: {folds: 5, seed: 0}\n"
        "populations:\n"
        "- {name: lab, preprocess: {std: [0.2, 0.25, 0.3], size: 8, mean: [0.5, 0.4, 0.3]},\n"
        "   layers: [stage1, stage2], checkpoints: seeds/seed*.pt,\n"
        "   architecture: labnet.py:LabNet}\n"
        "- {name: given, synthetic: false, features: features/seed*.npz}\n"
        "- {name: trained, seeds: [1, 2], preprocess: {size: 8},\n"
        "   train: {widths: [4, 8], images: classes, epochs: 2, batch_size: 8}}\n"
    )
    shutil.copy(folder / "spelt.yaml", folder / "config.yaml")
    assert reruns(folder, {"datasets": CONFIG["datasets"]}) == {}


def test_a_new_seed_gets_only_its_own_activations(folder):
    (folder / "seeds" / "seed0.pt").write_text("weights 0")
    jobs = jobs_of(folder, CONFIG)
    assert {rule for rule, _ in jobs} == ACTIVATIONS | BETWEEN
    assert outputs_of("extract_activations", jobs) == [
        "results/lab/activations/lab/images/seed0.h5"
    ]
    assert {output.split("/")[4] for rule, output in jobs if rule.startswith("score")} == {"lab"}


def test_a_new_seed_is_the_only_one_trained(folder):
    populations = [*POPULATIONS[:2], projects.TRAINED | {"seeds": [0, 1, 2]}]
    jobs = reruns(folder, CONFIG | {"populations": populations})
    assert (jobs["train_network"], jobs["extract_activations"]) == (1, 1)


def test_a_removed_seed_updates_the_tables(folder):
    (folder / "seeds" / "seed2.pt").unlink()
    assert set(reruns(folder, CONFIG)) == LAYERS | BETWEEN


def test_a_new_subject_leaves_the_others_alone(folder):
    jobs = jobs_of(folder, projects.lab_config(*POPULATIONS, subjects=("m1", "m2", "m3")))
    # It saw the same images, so their decompositions serve.
    assert {rule for rule, _ in jobs} == SECOND_SUBJECT | BETWEEN
    assert [output for _, output in jobs if "m1" in output or "m2" in output] == []


@pytest.mark.parametrize(
    "config",
    [
        CONFIG | {"populations": POPULATIONS[1:]},
        CONFIG | {"populations": POPULATIONS[::-1]},
        CONFIG | {"bases": ["model_pc", "brain_pc", "channel"]},
    ],
    ids=["population removed", "populations reordered", "bases reordered"],
)
def test_the_joined_tables_follow_the_lists_in_the_config(folder, config):
    assert set(reruns(folder, config)) == JOINED


@pytest.mark.parametrize(
    ("name", "write", "expected", "count"),
    [
        ("m2.npy", lambda path: np.save(path, -np.load(path)), SECOND_SUBJECT, 1),
        ("m2.csv", lambda path: path.write_text(path.read_text().replace("001", "002")),
         RESPONSES, 1),
        ("seeds/seed2.pt", lambda path: path.write_text("weights 9"), ACTIVATIONS, 1),
        ("labnet.py", lambda path: path.write_text(networks.LABNET + "x = 1"), ACTIVATIONS, 3),
        ("lab_blocks.py", lambda path: path.write_text("block = None"), ACTIVATIONS, 3),
        ("features/seed1.npz", lambda path: np.savez(path, image=[], late=[]), FEATURES, 1),
        ("stimuli/007.png", Image.new("RGB", (8, 8)).save, RESIZED, 7),
        ("classes/red/007.png", Image.new("RGB", (8, 8)).save,
         {"store_training_images"} | TRAINING, 6),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_replaced_file_reruns_what_was_made_from_it(folder, name, write, expected, count):
    overwrite(folder / name, write)
    jobs = reruns(folder, CONFIG)
    assert set(jobs) == expected | BETWEEN
    assert sum(jobs[rule] for rule in expected - LAYERS - {"decompose_brain"}) == count


def test_results_without_snakemakes_records_are_not_trusted(folder):
    everything = reruns(folder, CONFIG, "--forceall")
    shutil.rmtree(folder / ".snakemake")
    assert reruns(folder, CONFIG) == everything


DOWNLOADING = {
    "datasets": [
        {"name": "v4", "kind": "v4", "source": SERVER},
        {"name": "nsd", "kind": "nsd", "source": SERVER, "subjects": [1], "sessions": 1},
    ],
    "populations": [
        {"name": "zoo", "architecture": networks.ZOO, "seeds": [1, 6], "zoo": {"source": SERVER}},
        {"name": "timm", "architecture": "timm/resnet18.a1_in1k", "layers": ["layer4"]},
        {"name": "cifar", "train": {}, "seeds": [1, 2]},
    ],
    "bases": ["brain_pc", "model_pc"],
}
NSD_READING = {"check_nsd_subject", "write_nsd_quality_page", "assemble_nsd_responses"}
SPLIT = {"decompose_brain", "decompose_layers"} | PCS


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloaded")
    pretend_finished(folder, DOWNLOADING)
    return folder


@pytest.fixture
def checkout(tmp_path):
    return projects.copy_workflow(tmp_path / "another checkout")


def test_a_fresh_checkout_with_new_comments_and_pins_reruns_nothing(downloaded, checkout):
    ridge = checkout / LIBRARY / "stats" / "fit" / "ridge.py"
    ridge.write_text(ridge.read_text().replace('"""', '"""Reworded. ', 1) + "# A comment.\n")
    with (checkout / "envs" / "analysis.yaml").open("a") as environment:
        environment.write("  - ipython\n")
    assert reruns(downloaded, DOWNLOADING, root=checkout) == {}


def test_rewording_every_message_reruns_nothing(downloaded, checkout):
    opening = r"""((?:raise \w+|logging\.\w+)\(\s*f?"|progress\([\w.]+, f?")"""
    reworded = 0
    for path in (checkout / "workflow" / "scripts").rglob("*.py"):
        text, count = re.subn(opening, r"\1Reworded. ", path.read_text())
        path.write_text(text)
        reworded += count
    assert reworded > 200
    assert reruns(downloaded, DOWNLOADING, root=checkout) == {}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("download/remote.py", set()),
        ("../download_nsd.py", set()),
        ("datasets/nsd/sessions.py", NSD_READING | SPLIT),
        ("report/quality_page.html", {"write_nsd_quality_page"}),
        ("datasets/files/responses.py", {"import_responses"} | SPLIT),
        ("images/resizing.py", {"store_training_images", "resize_images"} | TRAINING),
        ("networks/training.py", TRAINING),
        ("networks/pooling.py", ACTIVATIONS),
        # The simulations import the verdicts, and those the fits.
        ("stats/fit/ridge.py", SPLIT | SIMULATION),
        ("analysis/model_pc.py", {"score_model_pcs"} | TABLES),
        ("analysis/brain_pc.py", {"score_brain_pcs"} | TABLES),
        ("../score.py", PCS),
        ("tables/verdicts.py", TABLES | SIMULATION),
        ("simulation/paper.py", SIMULATION),
        (
            "figures/style.py",
            {"draw_simulation", "draw_universality", "draw_across_datasets"} | FIGURES,
        ),
        ("report/provenance.py", RECORD),
        ("report/templates/page.css", FINDINGS),
        ("common/costs.py", set()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_edit_reruns_its_stage_and_never_a_download(downloaded, checkout, file, expected):
    overwrite(checkout / LIBRARY / file, lambda path: path.write_text(path.read_text() + "x = 1"))
    if "write_tables" in expected:
        # This config has several datasets. Universality is drawn from NSD's model PCs alone.
        expected = expected | {"tabulate_ranking", "draw_across_datasets"}
        if file not in ("datasets/files/responses.py", "analysis/brain_pc.py"):
            expected |= {"draw_universality"}
    assert set(reruns(downloaded, DOWNLOADING, root=checkout)) == expected - {"score_channels"}


def test_download_fetches_all_and_a_colleague_fetches_nothing(tmp_path):
    config = DOWNLOADING | {"downloads": str(tmp_path / "lab downloads")}
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    fetching = {rule for rule in reruns(tmp_path / "first", config) if rule.startswith("download")}
    assert len(fetching) == 7
    pretend_finished(tmp_path / "first", config, "download")
    for name in ("first", "second"):
        assert not fetching & set(reruns(tmp_path / name, config))
