"""The page for designs that the workflow's own test of it does not have."""

import html
import json
import re

from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.report.page import write_findings
from integrated_reliability.storage.tables import write_table
from tests.support.figures import averaged, results, timed

TABLES = ("pooled", "gap", "plan", "ranking", "added")


def page(folder, tables, drawn, baselines=(), slices=(), **dataset):
    """Write the page with stand-ins for the figures that are `drawn`, and give its words."""
    files = {name: folder / f"{name}.tsv" for name in TABLES}
    for name, path in files.items():
        write_table(path, getattr(tables, name))
    for name in ("overview", "time_course"):
        for ending in ("png", "pdf", "tsv", "caption.html"):
            (folder / f"{name}.{ending}").write_text(name if name in drawn else "")
    subject = {"trials": 9, "images": 3, "test_images": None, "channels": 24, "hashes": []}
    subject |= {"reading": {"synthetic": True}, "times": [0] * 6, "reliability_given": False}
    settings = {"dataset": {"name": "lab", **dataset}, "baselines": baselines, "twins_kept": True}
    record = {"format_version": 1, "subjects": {"s": subject}, "populations": {}}
    record |= {"settings": resolve_options({}) | settings, "software": {"scores": []}}
    (folder / "provenance.json").write_text(json.dumps(record))
    files |= {"provenance": folder / "provenance.json", "overview": folder / "overview.png"}
    outputs = {name: folder / name for name in ("page", "table", "sentence")}
    write_findings(outputs, files | {"slices": slices}, TABLES, ["overview", "time_course"])
    text = (folder / "page").read_text(encoding="utf-8").split("</style>")[1]
    text = re.sub(r'<img[^>]*alt="([^"]*)">', r"\1", text)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


def test_a_time_axis_a_baseline_and_slices_are_on_the_page(tmp_path):
    slices = [tmp_path / f"{name}.png" for name in ("rival", "full")]
    for path in slices:
        path.touch()
    text = page(tmp_path, timed(), ["overview", "time_course"], ["rival"], slices)
    assert "From 0 to 120 ms, model full wins" in text
    assert "Over time The time_course figure" in text
    assert "mean of the bins from 0 to 120 ms" in text
    assert "Baseline rival in all channels: mismatch" in text
    assert "this one network" not in text
    assert "As a share of the reliable variance, full adds" in text
    assert text.count("The slices figure") == 1
    assert "(twins), found by" in text


def test_the_ranking_has_one_column_for_a_single_networks_corrected_score(tmp_path):
    text = page(tmp_path, results(seeds=1, bases=("rsa",)), ["overview"])
    assert "best layer Brain-corrected score Verdict" in text


def test_averaged_data_get_no_empty_column_figure_or_file(tmp_path):
    text = page(tmp_path, averaged(), ["overview"], twins="apart")
    assert "columns: {reliability: ...}" in text
    assert not re.search("Asymptote|Brain-corrected|Over time|Where in the brain|more trials", text)
    assert not list(tmp_path.glob("time_course.*"))
    assert "(twins) were treated as separate" in text
