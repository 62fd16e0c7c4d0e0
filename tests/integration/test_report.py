"""Figures, provenance and the report, from a run in a path with spaces."""

import hashlib
import html
import json
import os
import re
import shutil
import subprocess

import pytest

from integrated_reliability.pipeline.layout import FIGURES, OPTIONAL_FIGURES
from integrated_reliability.storage.tables import read_table
from tests.support.figures import project
from tests.support.workflow import ROOT, planned, run

pytestmark = pytest.mark.slow
# One model with no time axis.
DRAWN = [
    name for name in FIGURES + OPTIONAL_FIGURES if name not in ("added", "missed", "time_course")
]
LAYER = "</script><u>*a* `b`_ {{ 1 }}"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    config = project(folder, layers=("early", LAYER), similarity=0.6, subjects=1) | {
        "bases": ["channel", "model_pc"],
        "analysis": {"folds": 3},
        "verdicts": {"margin": 0.85},
        "simulation": {"stimuli": 200, "dimensions": 20},
        "figures": {"dpi": 72},
    }
    printed = run(folder, config, "--report", "report.html", "--report-after-run")
    (folder / "printed.txt").write_text(printed, encoding="utf-8")
    return folder, config


def test_each_figure_has_its_files(finished):
    results = finished[0] / "results"
    stems = [*(f"lab/figures/{name}" for name in DRAWN), "simulation/figure1"]
    for stem in stems:
        assert (results / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        assert (results / f"{stem}.png").read_bytes().startswith(b"\x89PNG")
        assert set(read_table(results / f"{stem}.tsv")["synthetic"]) == {True}


def test_the_page_states_the_runs_own_numbers_settings_and_hashes(finished):
    folder, _ = finished
    page = " ".join((folder / "results/lab/findings.html").read_text(encoding="utf-8").split())
    pooled = read_table(folder / "results/lab/pooled.tsv")
    row = pooled[(pooled["basis"] == "channel") & (pooled["layer"] == LAYER)].iloc[0]
    assert f"raw score is {row.r_xy:.2f} ({row.r_xy_low:.2f} to {row.r_xy_high:.2f})" in page
    assert "rain asymptote" not in page
    assert "in 3 folds" in page
    assert "An asymptote credibly below 0.85" in page
    assert "early (6 units)" in page
    assert not re.search(
        "CKA|Bonferroni|z-scored|subjects at hand", re.sub('"data:[^"]*', "", page)
    )
    for name in ("s0.npy", "trials.csv", "seed0.npz"):
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_a_run_ends_with_the_pages_sentence_and_its_path(finished):
    folder, _ = finished
    sentence = (folder / "results/lab/findings.txt").read_text(encoding="utf-8")
    assert "falls short of the brain" in sentence
    page = folder / "results/lab/findings.html"
    assert f"{sentence}See {page}" in (folder / "printed.txt").read_text(encoding="utf-8")
    opening = page.read_text(encoding="utf-8").split("<figure")[0]
    assert sentence.strip() in html.unescape(opening)


def test_provenance_has_resolved_settings_and_no_machine_paths(finished):
    folder, _ = finished
    text = (folder / "results/lab/provenance.json").read_text(encoding="utf-8")
    record = json.loads(text)
    assert record["settings"]["verdicts"] == {"margin": 0.85, "false_discovery_rate": 0.05}
    table = (folder / "results/lab/reliability.tsv").read_bytes()
    assert record["tables_sha256"]["reliability.tsv"] == hashlib.sha256(table).hexdigest()
    assert "scipy" in record["software"]["scores"][0]
    assert str(folder) not in text
    assert str(ROOT) not in text


@pytest.mark.parametrize(
    ("section", "change", "rules"),
    [
        ("figures", {"dpi": 90}, {"draw_figures", "draw_simulation"}),
        ("figures", {"colour_by": "layer"}, {"draw_figures"}),
        ("simulation", {"seed": 1}, {"simulate", "draw_figures", "draw_simulation"}),
    ],
)
def test_a_change_of_look_only_redraws(finished, section, change, rules):
    folder, config = finished
    jobs = planned(folder, config | {section: config[section] | change})
    assert set(jobs) == rules | {"write_findings", "all"}


def test_outdated_results_are_not_reported(finished):
    folder, config = finished
    changed = config | {"verdicts": {"margin": 0.5}}
    printed = run(folder, changed, "--report", "stale.html", succeeds=False)
    assert "The results are out of date" in printed
    assert not (folder / "stale.html").exists()


def test_the_simulation_needs_no_data(tmp_path):
    subject = {"name": "s", "responses": "absent.npy", "trials": "absent.csv"}
    config = {
        "datasets": [{"name": "lab", "kind": "files", "subjects": [subject]}],
        "populations": [{"name": "net", "features": "absent*.npz"}],
        "simulation": {"stimuli": 50, "dimensions": 5},
    }
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked" / "torch.py").write_text("raise ImportError('torch was imported')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "blocked"))
        run(tmp_path, config, "simulation", fresh=True)
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["simulation"]
    assert (tmp_path / "results/simulation/figure1.pdf").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_report_opens_on_the_findings_in_a_browser_without_a_network(finished, tmp_path):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    address = (finished[0] / "report.html").as_uri()
    page = subprocess.check_output(
        ["chromium", *flags, "--virtual-time-budget=5000", "--dump-dom", address],
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        timeout=180,
    )
    # The element is empty in the file: only scripts that ran can have filled it.
    shown = page.split('<div id="app">')[1].split("<script")[0]
    assert shown.index("SYNTHETIC DATA") < shown.index("falls short")
    assert shown.index("falls short") < shown.index('<img src="data:image/png')
    assert shown.count("<figcaption>") == len(DRAWN)
    assert f"layer {html.escape(LAYER, quote=False)}" in shown
    assert "<u>" not in shown
    assert not re.search(r'src="(?!data:)', shown)


def test_geometry_alone_is_reported_for_each_dataset_and_across_them(tmp_path):
    config = project(tmp_path, seeds=2, similarity=0.6)
    (lab,) = config["datasets"]
    config["datasets"].append(lab | {"name": "007", "subjects": lab["subjects"][:1]})
    config["populations"].append({"name": "01", "features": "seed0.npz", "layers": ["early"]})
    config |= {"bases": ["rsa"], "figures": {"dpi": 72}, "simulation": {"dimensions": 5}}
    printed = run(tmp_path, config, "results/lab/findings.html", "results/findings.txt")
    assert "Across datasets, model net wins, with a brain-corrected RSA score" in printed
    drawn = read_table(tmp_path / "results/across_datasets.tsv")
    assert drawn["dataset"].unique().tolist() == ["all datasets", "lab", "007"]
    page = " ".join((tmp_path / "results/lab/findings.html").read_text(encoding="utf-8").split())
    assert "2. <b>01</b>" in page
    assert "Each subject alone" in page
    assert "ridge regressions" not in page
    figures = {path.name.split(".")[0] for path in (tmp_path / "results/lab/figures").iterdir()}
    assert "layers" in figures
    assert not figures & {"ranks", "learning"}
    assert not planned(tmp_path, config, "results/lab/findings.html")
