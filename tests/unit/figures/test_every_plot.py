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
from tests.support.figures import results, words

TABLES = ("reliability", "pooled", "gap", "plan", "comparison", "learning", "ranking")


@functools.cache
def simulation():
    return plots.simulate_figure1(stimuli=100, dimensions=10)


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
each_plot = pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)


def changed(change, **options):
    source = results(**({"bases": ("channel", "brain_pc")} | options))
    return SimpleNamespace(**{name: change(getattr(source, name).copy()) for name in TABLES})


@each_plot
@pytest.mark.parametrize("synthetic", [True, False])
def test_the_synthetic_column_sets_the_label(plot, synthetic):
    drawn = plot(changed(lambda table: table.assign(synthetic=synthetic)))
    assert ("SYNTHETIC DATA" in words(drawn.figure)) == synthetic
    assert drawn.caption.startswith("Synthetic data.") == synthetic


@pytest.mark.parametrize("name", WITH_CONTROL)
@pytest.mark.parametrize("control", [True, False])
def test_a_right_model_is_shown_if_there_is_a_control(name, control):
    drawn = PLOTS[name](results(control=control, bases=("brain_pc",)))
    assert bool(re.search(r"right models? \(control\)", words(drawn.figure))) == control


@each_plot
@pytest.mark.parametrize(
    "case", ["one seed", "only channels", "only geometry", "no rows", "nothing defined"]
)
def test_sparse_results_still_draw(plot, case):
    def undefined(table):
        scores = table.select_dtypes("float").columns.drop(["trials", "images"], errors="ignore")
        return table.assign(**dict.fromkeys(scores, np.nan))

    tables = {
        "one seed": lambda: results(layers=("only",), seeds=1, bases=("model_pc",)),
        "only channels": lambda: results(bases=("channel",)),
        "only geometry": lambda: results(bases=("cka", "rsa")),
        "no rows": lambda: changed(lambda table: table.head(0)),
        "nothing defined": lambda: changed(undefined),
    }[case]()
    drawn = plot(tables)
    assert words(drawn.figure)
    assert not re.search(r"\bnan\b", f"{drawn.caption} {words(drawn.figure)}")
    if case == "nothing defined":
        assert re.search("undefined|unknown", words(drawn.figure))


@pytest.mark.parametrize("name", WITH_CONTROL)
def test_released_tables_draw_without_a_control_for_model_pcs(name):
    folder = Path(__file__).parents[2] / "stored" / "v1" / "scores"
    stored = {table: plots.read_table(folder / f"{table}.tsv") for table in TABLES[:5]}
    assert stored["pooled"].query("basis == 'model_pc'")["control"].notna().any()
    assert len(PLOTS[name](SimpleNamespace(**stored)).numbers)
    stored = {key: table.query("basis == 'model_pc'") for key, table in stored.items()}
    numbers = PLOTS[name](SimpleNamespace(**stored)).numbers
    decoded = numbers[numbers["basis"] == "model_pc"]
    assert len(decoded)
    assert decoded.filter(regex="control|right_model|verdict").isna().all(axis=None)


@each_plot
def test_names_stay_text(plot):
    # Not valid mathtext, so drawing would fail if it were parsed.
    name = r"_$\no$"

    def renamed(table):
        return table.assign(region=name).replace({"early": f"{name}1", "late": f"{name}2"})

    drawn = plot(changed(renamed), colour_by="layer")
    drawn.figure.draw_without_rendering()
    assert name in words(drawn.figure)


@pytest.mark.parametrize("name", [name for name in PLOTS if name != "ranking"])
def test_a_figure_says_how_many_regions_it_leaves_out(name):
    many = changed(lambda table: pd.concat([table.assign(region=f"r{n}") for n in range(5)]))
    drawn = PLOTS[name](many, rows=2)
    assert set(drawn.numbers["region"].dropna()) == {"r0", "r1"}
    assert "Showing 2 of 5" in words(drawn.figure)
    assert "Showing 2 of 5" in drawn.caption


@each_plot
def test_long_names_are_not_clipped(plot, tmp_path):
    names = {old: f"{old}.encoder.layers.self_attention.output" for old in ("early", "late")}
    long = changed(lambda table: table.replace(names).assign(region="left-ventral-temporal-cortex"))
    drawn = plot(long, dpi=110)
    drawn.save(tmp_path / "figure")
    pixels = plt.imread(tmp_path / "figure.png")
    assert (pixels[[0, -1]] == 1).all()
    assert (pixels[:, [0, -1]] == 1).all()


def test_plots_draw_into_subfigures_and_leave_the_global_style_alone():
    before = dict(mpl.rcParams)
    left, right = plt.figure().subfigures(1, 2)
    assert PLOTS["layers"](results(), figure=left).figure is left
    assert (len(left.axes), len(right.axes)) == (3, 0)
    assert {key for key in before if before[key] != mpl.rcParams[key]} <= {"backend"}


def test_the_wrong_table_and_unknown_options_are_refused():
    with pytest.raises(InputError, match=r"needs the pooled table.*'ranks'"):
        plots.plot_layers(results().reliability)
    with pytest.raises(InputError, match="Did you mean 'font_size'"):
        plots.plot_layers(results().pooled, fontsize=9)


@pytest.mark.slow
def test_files_are_reproducible_and_the_text_is_editable(tmp_path):
    tables = results(bases=("brain_pc",))
    PLOTS["similarity"](tables).save(tmp_path / "first")
    with mpl.rc_context({"axes.facecolor": "red", "pdf.fonttype": 3}):
        PLOTS["similarity"](tables).save(tmp_path / "second")
    for ending in ("pdf", "png", "tsv"):
        first, second = (tmp_path / f"{name}.{ending}" for name in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()
    pdf = (tmp_path / "first.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"CreationDate" not in pdf
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", tmp_path / "first.pdf", "-"], text=True)
        assert "Integrated reliability" in text


@pytest.mark.slow
def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "figures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert {path.suffix for path in tmp_path.iterdir()} == {".pdf", ".png", ".tsv"}
