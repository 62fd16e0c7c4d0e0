"""What all the plots promise."""

import functools
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from integrated_reliability import InputError, plots
from tests.support.figures import averaged, results, words

TABLES = ("reliability", "pooled", "gap", "plan", "comparison", "learning", "ranking")


@functools.cache
def simulation():
    return plots.simulate_figure1(stimuli=50, dimensions=5)


PLOTS = {
    "similarity": lambda r, **more: plots.plot_similarity(r.reliability, **more),
    "ranks": lambda r, **more: plots.plot_ranks(r.reliability, pooled=r.pooled, **more),
    "layers": lambda r, **more: plots.plot_layers(r.pooled, **more),
    "gap": lambda r, **more: plots.plot_gap(r.gap, **more),
    "plan": lambda r, **more: plots.plot_plan(r.plan, reliability=r.reliability, **more),
    "comparison": lambda r, **more: plots.plot_comparison(r.comparison, **more),
    "learning": lambda r, **more: plots.plot_learning(r.learning, **more),
    "ranking": lambda r, **more: plots.plot_ranking(r.ranking, **more),
    "curves": lambda r, **more: plots.plot_curves(r.pooled, **more),
    "figure1": lambda r, **more: plots.plot_figure1(
        simulation(), reliability=r.reliability, **more
    ),
}
WITH_CONTROL = ("similarity", "ranks", "layers", "gap", "plan", "comparison", "figure1")


class Changed:
    """Results with a change to each table that is read."""

    def __init__(self, change, bases=("channel",)):
        self._change, self._source = change, results(bases=bases)

    def __getattr__(self, name):
        return self._change(getattr(self._source, name).copy())


def for_plot(name, change):
    """Tables with the one basis that this plot can draw."""
    return Changed(change, bases=("brain_pc" if name == "ranks" else "channel",))


@pytest.mark.parametrize("name", PLOTS)
def test_a_figure_shows_its_label_a_right_model_and_how_many_regions_it_leaves_out(name):
    many = for_plot(name, lambda table: pd.concat(table.assign(region=f"r{n}") for n in range(3)))
    drawn = PLOTS[name](many, rows=1)
    text = words(drawn.figure)
    assert "SYNTHETIC DATA" in text
    assert drawn.caption.startswith("Synthetic data.")
    assert bool(re.search(r"right models? \(control\)", text)) == (name in WITH_CONTROL)
    if name != "ranking":
        assert set(drawn.numbers["region"].dropna()) == {"r0"}
        assert "Showing 1 of 3" in text
        assert "Showing 1 of 3" in drawn.caption


@pytest.mark.parametrize("name", WITH_CONTROL)
def test_without_a_control_no_right_model_is_shown(name):
    drawn = PLOTS[name](results(control=False, bases=("brain_pc",)))
    assert drawn.figure.axes
    assert "(control)" not in words(drawn.figure)


@functools.cache
def first_release():
    folder = Path(__file__).parents[2] / "stored" / "v1" / "scores"
    stored = {table: plots.read_table(folder / f"{table}.tsv") for table in TABLES[:5]}
    kept = "basis != 'channel' and replicates == 'trials'"
    return SimpleNamespace(**{name: table.query(kept) for name, table in stored.items()})


def undefined(table):
    scores = table.select_dtypes("float").columns.drop(["trials", "images"], errors="ignore")
    return table.assign(**dict.fromkeys(scores, np.nan))


@pytest.mark.parametrize("name", PLOTS)
@pytest.mark.parametrize(
    ("tables", "left_out"),
    [
        (lambda: results(layers=("only",), seeds=1, bases=("model_pc",)), "comparison learning"),
        (lambda: results(bases=("cka",)), "ranks learning"),
        (averaged, "similarity ranks gap plan learning"),
        (lambda: Changed(lambda table: table.head(0)), " ".join(PLOTS)),
        (lambda: Changed(undefined), " ".join(PLOTS)),
    ],
    ids=["one seed", "geometry", "averaged", "no rows", "nothing defined"],
)
def test_sparse_results_draw_no_empty_panel(name, tables, left_out):
    drawn = PLOTS[name](tables())
    assert not re.search(r"\bnan\b", f"{drawn.caption} {words(drawn.figure)}")
    if name == "figure1":
        assert len(drawn.figure.axes) == (4 if "similarity" in left_out else 5)
    elif name in left_out.split():
        assert not drawn.figure.axes
        assert drawn.caption.removeprefix("Synthetic data. ") in words(drawn.figure)
    else:
        assert len(drawn.figure.axes) == 1
        assert len(drawn.numbers)


@pytest.mark.parametrize("name", WITH_CONTROL)
def test_tables_of_the_first_release_draw_with_no_control_for_model_pcs(name):
    drawn = PLOTS[name](first_release())
    assert len(drawn.numbers)
    decoded = drawn.numbers[drawn.numbers["basis"] == "model_pc"]
    assert len(decoded) or name in ("gap", "plan", "comparison")
    assert decoded.filter(regex="control|right_model").isna().all(axis=None)


@pytest.mark.parametrize("name", ["similarity", "layers", "learning", "ranking"])
def test_tables_of_the_second_release_draw_without_a_floor(name):
    paths = (Path(__file__).parents[2] / "stored" / "v2").glob("*.tsv")
    stored = {path.stem: plots.read_table(path).query("basis == 'channel'") for path in paths}
    figure = PLOTS[name](SimpleNamespace(**stored)).figure
    assert figure.axes
    assert "Measured up to" not in words(figure)


@pytest.mark.parametrize("name", PLOTS)
def test_real_data_have_no_label_and_long_names_stay_whole_text(name):
    # Not valid mathtext, so drawing would fail if it were parsed.
    odd = r"_$\no$"
    names = {old: f"{old}.encoder.layers.self_attention.{odd}" for old in ("early", "late")}

    def renamed(table):
        return table.replace(names).assign(region=f"left-ventral-{odd}-cortex", synthetic=False)

    drawn = PLOTS[name](for_plot(name, renamed), colour_by="layer")
    drawn.figure.draw_without_rendering()
    assert odd in words(drawn.figure)
    assert "SYNTHETIC" not in words(drawn.figure)
    assert "Synthetic" not in drawn.caption
    inked = drawn.figure.get_tightbbox()
    assert (inked.min >= 0).all()
    assert (inked.max <= drawn.figure.get_size_inches()).all()


def test_plots_draw_into_subfigures_and_leave_the_global_style_alone():
    before = dict(mpl.rcParams)
    left, right = plt.figure().subfigures(1, 2)
    assert PLOTS["layers"](results(bases=("channel", "cka")), figure=left).figure is left
    assert (len(left.axes), len(right.axes)) == (2, 0)
    assert {key for key in before if before[key] != mpl.rcParams[key]} <= {"backend"}


def test_the_wrong_table_and_unknown_options_are_refused():
    with pytest.raises(InputError, match=r"needs the pooled table.*'ranks'"):
        plots.plot_layers(results().reliability)
    with pytest.raises(InputError, match="Did you mean 'font_size'"):
        plots.plot_layers(results().pooled, fontsize=9)


@pytest.mark.slow
def test_files_are_reproducible_and_the_text_is_editable(tmp_path):
    tables = results(bases=("brain_pc",))
    PLOTS["ranks"](tables, dpi=50).save(tmp_path / "first")
    with mpl.rc_context({"axes.facecolor": "red", "pdf.fonttype": 3}):
        PLOTS["ranks"](tables, dpi=50).save(tmp_path / "second")
    for ending in ("pdf", "png", "tsv"):
        first, second = (tmp_path / f"{name}.{ending}" for name in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()
    pdf = (tmp_path / "first.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"CreationDate" not in pdf
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", tmp_path / "first.pdf", "-"], text=True)
        assert "Brain reliability" in text


@pytest.mark.slow
def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "figures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert {path.suffix for path in tmp_path.iterdir()} == {".pdf", ".png", ".tsv"}
