"""Each plot draws its table's numbers, and no others."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.transforms import Bbox

from integrated_reliability import plots
from integrated_reliability.figures.files import read_dimensions
from integrated_reliability.storage.tables import write_table
from tests.support.figures import results, words


def only(table, basis="channel"):
    return table[table["basis"] == basis].reset_index(drop=True)


def gap_bars(axes):
    """Each bar's box, whose height is negative where it runs back down."""
    parts = (each for each in axes.collections if isinstance(each, PolyCollection))
    return [Bbox(path.vertices[[0, 2]]) for part in parts for path in part.get_paths()]


def drawn_values(axes):
    return np.concatenate([line.get_ydata() for line in axes.lines])


def test_similarity_draws_every_defined_point_unclipped_and_counts_the_rest():
    table = only(results().reliability.query("layer == 'late'"))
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


@pytest.mark.parametrize("colour_by", ["verdict", "layer"])
def test_unlike_controls_are_not_averaged(colour_by):
    table = only(results().reliability)
    late = table["layer"] == "late"
    table = table.assign(integrated_reliability=0.5, control=np.where(late, 0.9, 0.1))
    plot = plots.plot_similarity(table, colour_by=colour_by)
    (mean,) = plot.numbers.query("mark == 'mean'").itertuples()
    assert (mean.r_xy, mean.right_model) == pytest.approx((table["r_xy"][late].mean(), 0.45))
    assert "Layer late" in words(plot.figure)


def test_dense_points_are_sampled_and_rasterised_while_lines_use_them_all():
    table = pd.concat([only(results().reliability.query("layer == 'late'"))] * 60)
    plot = plots.plot_similarity(table, points=1200)
    points = plot.figure.axes[0].collections[0]
    assert (len(points.get_offsets()), points.get_rasterized()) == (1200, True)
    assert "1,200 drawn at random" in words(plot.figure)
    means = plot.numbers.query("mark == 'mean'")
    assert np.average(means["r_xy"], weights=means["count"]) == pytest.approx(table["r_xy"].mean())


def test_a_single_network_gets_the_brain_only_ceiling():
    table = only(results(bases=("channel",), seeds=1).reliability.query("layer == 'late'"))
    plot = plots.plot_similarity(table)
    (axes,) = plot.figure.axes
    assert axes.get_xlabel().startswith("Brain-only ceiling")
    assert sorted(axes.collections[0].get_offsets()[:, 0]) == pytest.approx(
        sorted(np.sqrt(table["r_yy"]))
    )


@pytest.mark.parametrize(
    ("basis", "layers", "pool"),
    [
        ("model_pc", ["early", "late"], "all layers"),
        ("brain_pc", ["early", "late"], "late"),
        ("brain_pc", ["early"], "early"),
    ],
)
def test_ranks_come_with_the_bins_of_the_same_layers(basis, layers, pool):
    table, pooled = (only(each, basis) for each in (results().reliability, results().pooled))
    table = table[table["layer"].isin(layers)]
    numbers = plots.plot_ranks(table, pooled=pooled).numbers
    table = table if pool == "all layers" else table[table["layer"] == pool]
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


def test_no_control_stands_beside_a_raw_score_alone():
    pooled = only(results().pooled).assign(brain_corrected=np.nan, corrected=np.nan)
    assert "(control)" not in words(plots.plot_layers(pooled).figure)


def test_subjects_without_a_group_row_get_a_panel_each():
    own = only(results().pooled)
    figure = plots.plot_layers(pd.concat([own, own.assign(subject="other")])).figure
    assert ["other" in axes.get_title("left") for axes in figure.axes] == [False, True]


@pytest.mark.parametrize("options", [{}, {"control": False}, {"seeds": 1}])
def test_the_bars_of_the_gap_sum_to_one(options):
    (axes,) = plots.plot_gap(only(results(bases=("channel",), **options).gap)).figure.axes
    bars = pd.DataFrame([(round(bar.x0), bar.height) for bar in gap_bars(axes)], columns=[*"xh"])
    assert bars.groupby("x")["h"].sum().tolist() == pytest.approx([1, 1])


def test_no_bar_of_the_gap_is_painted_over():
    gap = only(results().gap).assign(r_xy=0.5, mismatch=-0.2, fitting_error=0.3)
    (axes,) = plots.plot_gap(gap).figure.axes
    boxes = gap_bars(axes)
    assert [box.height for box in boxes if box.height < 0] == pytest.approx([-0.2, -0.2])
    for first, second in combinations(boxes, 2):
        shared = first.intersection(first, second)
        assert shared is None or shared.width * shared.height < 1e-9


def test_with_a_control_of_one_the_planners_right_model_is_its_ceiling():
    tables = results()
    numbers = plots.plot_plan(
        only(tables.plan), reliability=tables.reliability.assign(control=1.0)
    ).numbers.query("is_current")
    assert set(numbers["layer"]) == {"late"}
    assert numbers["right_model"].tolist() == pytest.approx(numbers["ceiling"].tolist(), abs=1e-6)


def test_the_planner_changes_one_number_along_each_line():
    plan = only(results().plan).query("layer == 'late'")
    (now,) = plan.query("is_current").itertuples()
    plot = plots.plot_plan(plan)
    assert set(plot.numbers["step"]) == {"images", "trials", "seeds"}
    doubled = plan[plan["images"] == 2 * now.images]["similarity"].item()
    assert [2, doubled] in plot.figure.axes[0].lines[0].get_xydata().tolist()
    for step, line in plot.numbers.groupby("step"):
        assert line[["images", "trials", "seeds"]].nunique().drop(step).tolist() == [1, 1]


def test_the_learning_curve_is_that_of_the_best_layer_with_its_asymptote():
    learning = only(results().learning)
    late = learning.query("layer == 'late'")
    _, measured, forecast, asymptote, *_ = plots.plot_learning(learning).figure.axes[0].lines
    points = late[["images", "brain_corrected"]].to_numpy()
    count = (late["kind"] == "measured").sum()
    assert measured.get_xydata() == pytest.approx(points[:count])
    assert forecast.get_xydata() == pytest.approx(points[count - 1 :])
    pooled = only(results().pooled).set_index("layer")
    assert asymptote.get_ydata() == pytest.approx(pooled.loc["late", "brain_asymptote"])


@pytest.mark.parametrize(("seeds", "name"), [(4, "asymptote"), (1, "brain_asymptote")])
def test_layers_show_the_asymptote_with_its_interval(seeds, name):
    pooled = only(results(bases=("channel",), seeds=seeds).pooled).query("layer == 'late'")
    (axes,) = plots.plot_layers(pooled).figure.axes
    assert pooled[name].item() in drawn_values(axes)
    bars = [bar[:, 1].tolist() for lines in axes.collections for bar in lines.get_segments()]
    assert [pooled[f"{name}_low"].item(), pooled[f"{name}_high"].item()] in bars


@pytest.mark.parametrize(("name", "along"), [("layers", 1), ("learning", 1), ("ranking", 0)])
def test_the_extrapolated_part_of_an_asymptote_is_shaded_from_its_floor(name, along):
    plot = getattr(plots, f"plot_{name}")
    table = getattr(results(bases=("channel",), seeds=1), "pooled" if name == "layers" else name)
    table = table.query("layer == 'late'")
    narrow = words(plot(table).figure)
    assert "Measured up to here" in narrow
    assert "Extrapolated" not in narrow
    assert "rain asymptote" not in narrow
    wide = plot(table.assign(brain_asymptote_floor=0.5, brain_asymptote=0.75)).figure
    assert "Extrapolated" in words(wide)
    lines = (each for each in wide.axes[0].collections if isinstance(each, LineCollection))
    assert [0.5, 0.75] in [bar[:, along].tolist() for one in lines for bar in one.get_segments()]


def test_the_highest_scoring_models_of_each_region_are_the_ones_shown():
    own = only(results().pooled)
    table = pd.concat(
        own.assign(region=region, population=f"m{n}", r_xy=score)
        for region, scores in (("V1", (0.1, 0.3, 0.2)), ("V4", (0.1, 0.2, 0.3)))
        for n, score in enumerate(scores)
    )
    numbers = plots.plot_layers(table, rows=2).numbers
    assert set(zip(numbers["region"], numbers["population"], strict=True)) == {
        ("V1", "m1"),
        ("V4", "m2"),
    }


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
    simulation = plots.simulate_figure1(stimuli=50, dimensions=5)
    table = results().reliability
    between = only(table, "model_pc").assign(subject="all subjects", replicates="subjects")
    for rows, expected in [
        (pd.concat([table, between]), "Decoded model PCs between subjects"),
        (pd.concat([table, between.assign(r_xy=np.nan, corrected=np.nan)]), "Decoded model PCs"),
        (table[table["basis"] != "model_pc"], "Brain PCs"),
    ]:
        figure = plots.plot_figure1(simulation, reliability=rows).figure
        titles = [axes.get_title("left").split("\n") for axes in figure.axes]
        assert [lines[0] for lines in titles[1:]] == [*["Simulated"] * 3, "Synthetic data"]
        assert " ".join(titles[-1]).endswith(expected)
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
