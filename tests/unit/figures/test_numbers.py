"""Each plot draws its table's numbers, and no others."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import plots
from integrated_reliability.figures.files import read_dimensions
from integrated_reliability.storage.tables import write_table
from tests.support.figures import results, words


def only(table, basis="channel"):
    return table[table["basis"] == basis].reset_index(drop=True)


def drawn_values(axes):
    return np.concatenate([line.get_ydata() for line in axes.lines])


def test_similarity_draws_every_defined_point_unclipped_and_counts_the_rest():
    table = only(results().reliability)
    table.loc[:2, "integrated_reliability"] = np.nan
    table.loc[3:4, "r_xy"] = [1.3, -0.4]
    plot = plots.plot_similarity(table)
    (axes,) = plot.figure.axes
    points = sorted(map(tuple, axes.collections[0].get_offsets().data))
    expected = table[["integrated_reliability", "r_xy"]].dropna().to_numpy()
    assert points == sorted(map(tuple, expected))
    assert axes.get_ylim()[0] < -0.4 < 1.3 < axes.get_ylim()[1]
    assert "3 undefined" in words(plot.figure)
    assert plot.numbers.query("mark != 'dimension'")["count"].sum() == len(table)


def test_the_control_is_drawn_on_the_scale_of_similarity():
    table = only(results().reliability).head(4)
    table = table.assign(integrated_reliability=[0.2, 0.2, 0.8, 0.8], control=[0.4, 0.6, 1, 0.5])
    (axes,) = plots.plot_similarity(table).figure.axes
    assert axes.lines[-1].get_xydata() == pytest.approx(np.array([[0.2, 0.1], [0.8, 0.6]]))


def test_dense_points_are_sampled_and_rasterised_while_lines_use_them_all():
    table = pd.concat([only(results().reliability)] * 100)
    plot = plots.plot_similarity(table, points=1200)
    points = plot.figure.axes[0].collections[0]
    assert (len(points.get_offsets()), points.get_rasterized()) == (1200, True)
    assert "1,200 drawn at random" in words(plot.figure)
    means = plot.numbers.query("mark == 'mean'")
    assert np.average(means["r_xy"], weights=means["count"]) == pytest.approx(table["r_xy"].mean())


def test_a_single_network_gets_the_brain_only_ceiling():
    table = only(results(layers=("only",), seeds=1).reliability)
    plot = plots.plot_similarity(table)
    (axes,) = plot.figure.axes
    assert axes.get_xlabel().startswith("Brain-only ceiling")
    assert sorted(axes.collections[0].get_offsets()[:, 0]) == pytest.approx(
        sorted(np.sqrt(table["r_yy"]))
    )


@pytest.mark.parametrize(
    ("layers", "pool"), [(["early", "late"], "all layers"), (["early"], "early")]
)
def test_ranks_come_with_the_bins_of_the_same_layers(layers, pool):
    table, pooled = (only(each, "brain_pc") for each in (results().reliability, results().pooled))
    table = table[table["layer"].isin(layers)]
    numbers = plots.plot_ranks(table, pooled=pooled).numbers
    second = numbers.query("mark == 'rank' and rank == 2")["r_xy"].item()
    assert second == pytest.approx(table.query("dimension == '2'")["r_xy"].mean())
    expected = pooled[(pooled["layer"] == pool) & (pooled["ranks"] != "all")]
    assert numbers.query("mark == 'bin'")["r_xy_low"].tolist() == expected["r_xy_low"].tolist()


def test_layers_show_the_group_and_mark_an_unbounded_interval():
    own = only(results().pooled)
    group = own.assign(subject="all subjects", corrected=1.4, corrected_high=np.inf)
    plot = plots.plot_layers(pd.concat([own, own.assign(subject="other"), group]))
    (axes,) = plot.figure.axes
    assert plot.numbers["layer"].tolist() == ["early", "late"]
    assert (drawn_values(axes) == 1.4).sum() == 2
    assert 1.4 < axes.get_ylim()[1] < np.inf
    assert [len(line.get_xdata()) for line in axes.lines if line.get_marker() == "^"] == [2]


def test_subjects_without_a_group_row_get_a_panel_each():
    own = only(results().pooled)
    figure = plots.plot_layers(pd.concat([own, own.assign(subject="other")])).figure
    assert ["other" in axes.get_title("left") for axes in figure.axes] == [False, True]


@pytest.mark.parametrize("options", [{}, {"control": False}, {"seeds": 1}])
def test_the_bars_of_the_gap_sum_to_one(options):
    (axes,) = plots.plot_gap(only(results(bases=("channel",), **options).gap)).figure.axes
    bars = pd.DataFrame(
        [(round(bar.get_center()[0]), bar.get_height()) for bar in axes.patches], columns=[*"xh"]
    )
    assert bars.groupby("x")["h"].sum().tolist() == pytest.approx([1, 1])


def test_with_a_control_of_one_the_planners_right_model_is_its_ceiling():
    tables = results()
    numbers = plots.plot_plan(
        only(tables.plan, "brain_pc"), reliability=tables.reliability.assign(control=1.0)
    ).numbers
    assert set(numbers["layer"]) == {"late"}
    assert numbers["right_model"].tolist() == pytest.approx(numbers["ceiling"].tolist(), abs=1e-6)


@pytest.mark.parametrize("layers", [("early", "late"), ("late", "early")])
def test_differences_are_taken_from_the_highest_on_either_side(layers):
    pair = only(results().comparison)
    if layers[0] == "late":
        ends = pair[["r_xy_difference_low", "r_xy_difference_high"]].to_numpy()
        pair = pair.assign(
            layer_a="late",
            layer_b="early",
            r_xy_a=pair["r_xy_b"],
            r_xy_b=pair["r_xy_a"],
            r_xy_difference=-pair["r_xy_difference"],
            r_xy_difference_low=-ends[:, 1],
            r_xy_difference_high=-ends[:, 0],
        )
    (row,) = plots.plot_comparison(pair).numbers.itertuples()
    scores = only(results().pooled).set_index("layer")["r_xy"]
    assert (row.layer_a, row.layer_b) == ("early", "late")
    assert row.r_xy_difference == pytest.approx(scores["early"] - scores["late"], abs=1e-6)
    assert row.r_xy_difference_low < row.r_xy_difference < row.r_xy_difference_high


def test_panel_d_takes_the_rows_nearest_to_the_papers():
    simulation = plots.simulate_figure1(stimuli=100, dimensions=10)
    table = results().reliability
    between = only(table, "model_pc").assign(subject="all subjects", replicates="subjects")
    for rows, expected in [
        (pd.concat([table, between]), "Model PCs between subjects"),
        (pd.concat([table, between.assign(r_xy=np.nan, corrected=np.nan)]), "Model PCs"),
        (table[table["basis"] != "model_pc"], "Brain PCs"),
    ]:
        figure = plots.plot_figure1(simulation, reliability=rows).figure
        titles = [axes.get_title("left").split("\n") for axes in figure.axes]
        assert [lines[0] for lines in titles[1:]] == [*["Simulated"] * 3, "Synthetic data"]
        assert titles[-1][-1] == expected
        assert "No panel shows that paper's own results" in words(figure)


def test_stored_parts_draw_as_the_whole_table_does(tmp_path):
    table = results().reliability.replace({"early": "007", "late": "NA"})
    parts = [table.head(0), *(rows for _, rows in table.groupby("basis", sort=False))]
    for number, part in enumerate(parts):
        write_table(tmp_path / f"{number}.tsv", part)
    stored = read_dimensions(sorted(tmp_path.iterdir()))
    pd.testing.assert_frame_equal(
        *(plots.plot_similarity(each).numbers for each in (stored, table)), check_dtype=False
    )
