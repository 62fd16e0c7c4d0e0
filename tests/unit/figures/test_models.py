"""The figures that set models side by side."""

from dataclasses import replace

import pandas as pd
import pytest

from integrated_reliability import plots
from integrated_reliability.analysis import population
from integrated_reliability.analysis.registry import BASES
from integrated_reliability.figures.dataset import drawn_layers
from integrated_reliability.figures.files import read_dimensions
from integrated_reliability.figures.overview import plot_overview
from integrated_reliability.storage.tables import write_table
from tests.support.figures import results, rivals, words


def bars(axes):
    return [bar.ravel()[::2].tolist() for lines in axes.collections for bar in lines.get_segments()]


def test_a_ranking_shows_scores_and_the_differences_from_the_first():
    table = rivals().ranking
    scores, differences = plots.plot_ranking(table).figure.axes
    labels = [label.get_text() for label in scores.get_yticklabels()]
    assert labels == ["full\nlate", "rival\nonly"]
    assert differences.get_title("left") == "Winner: full"
    first, second = table.itertuples()
    assert [first.asymptote_low, first.asymptote_high] in bars(scores)
    own = ["brain_corrected_difference_low", "brain_corrected_difference_high"]
    assert table[own].iloc[1].tolist() in bars(differences)
    assert table[own].iloc[0].tolist() not in bars(differences)
    assert second.brain_corrected_difference < 0


def test_equal_models_have_no_winner():
    assert "No winner" in words(plots.plot_ranking(rivals(copy=True).ranking).figure)


def test_rankings_beyond_the_limit_are_counted():
    plot = plots.plot_ranking(rivals(regions=("V1", "V4")).ranking, rows=2)
    assert plot.numbers["region"].unique().tolist() == ["all regions", "V1"]
    assert "Showing 2 of 3 rankings" in words(plot.figure)


def test_the_overview_is_the_first_ranking_or_a_lone_models_layers():
    several, alone = rivals(regions=("V1", "V4")), results(bases=("model_pc", "channel"))
    numbers = plot_overview(several.ranking, several.pooled).numbers
    assert numbers["region"].tolist() == ["all regions"] * 2
    numbers = plot_overview(alone.ranking, alone.pooled).numbers
    assert numbers[["basis", "layer"]].to_numpy().tolist() == [
        ["channel", "early"],
        ["channel", "late"],
    ]


def test_layer_curves_share_one_panel():
    pooled = rivals().pooled
    (axes,) = plots.plot_curves(pooled).figure.axes
    scores = pooled.set_index(["population", "layer"])["brain_corrected"]
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[1, scores["rival", "only"]]],
        [[0, scores["full", "early"]], [1, scores["full", "late"]]],
    ]


@pytest.mark.parametrize("plot", [plots.plot_layers, plots.plot_curves])
def test_a_baseline_is_a_line_across_the_models_panel(plot):
    pooled = rivals().pooled
    drawn = plot(pooled, baselines=["rival"])
    (axes,) = drawn.figure.axes
    score = pooled.query("population == 'rival'")["brain_corrected"].item()
    assert [[0, score], [1, score]] in [line.get_xydata().tolist() for line in axes.lines]
    assert "Baseline rival (brain-corrected)" in words(drawn.figure)
    assert "Model rival" not in words(drawn.figure)
    assert "rival" in set(drawn.numbers["population"])


def test_a_baseline_has_no_layer_in_the_ranking_and_no_panel_elsewhere():
    tables, options = rivals(), {"baselines": ["rival"]}
    assert "rival baseline" in words(plots.plot_ranking(tables.ranking, **options).figure)
    assert set(plots.plot_gap(tables.gap, **options).numbers["population"]) == {"full"}


def test_the_joint_layer_has_no_depth():
    own = results(bases=("channel",)).pooled.query("layer != 'all layers'")
    pooled = pd.concat([own, own.tail(1).assign(layer=population.JOINT)])
    plot = plots.plot_curves(pooled)
    assert plot.numbers["depth"].tolist() == pytest.approx([0, 1, float("nan")], nan_ok=True)
    assert sorted(len(line.get_xdata()) for line in plot.figure.axes[0].lines) == [1, 2]
    assert "one fit" in plot.caption


def test_a_new_basis_is_drawn_as_its_entry_says(monkeypatch):
    monkeypatch.setitem(BASES, "toy", replace(BASES["cka"], heading="Mean activity"))
    figure = plots.plot_similarity(results(bases=("cka",)).reliability.assign(basis="toy")).figure
    assert "Mean activity" in words(figure)
    assert "2 scores" in words(figure)


def test_decoding_has_no_winner():
    table = rivals().ranking.assign(basis="model_pc")
    assert "No winner" in words(plots.plot_ranking(table).figure)


def test_of_many_models_the_highest_are_named():
    own = results(bases=("channel",)).pooled
    pooled = pd.concat(own.assign(population=f"m{n}", brain_corrected=n / 30) for n in range(30))
    figure = plots.plot_curves(pooled).figure
    named = [text.get_text() for text in figure.legends[0].get_texts()]
    assert named == [*(f"Model m{n}" for n in range(29, 21, -1)), "Other models"]
    assert len(figure.axes[0].lines) == 30


def test_a_geometry_has_a_point_for_each_layer():
    table = results(bases=("cka", "rsa")).reliability
    plot = plots.plot_similarity(table)
    for axes, (_, rows) in zip(plot.figure.axes, table.groupby("basis"), strict=True):
        assert sorted(axes.collections[0].get_offsets()[:, 1]) == sorted(rows["r_xy"])
    assert [axes.get_title("left").split()[-1] for axes in plot.figure.axes] == ["CKA", "RSA"]


def test_universality_is_averaged_over_subjects_and_set_beside_the_published_values():
    own = results().reliability.query("basis == 'model_pc'")
    table = pd.concat(
        own.assign(subject=name, universality=0.8, r_xy_averaged=score)
        for name, score in (("a", 0.2), ("b", 0.4))
    )
    numbers = plots.plot_universality(table).numbers.dropna(subset="universality")
    assert (numbers["mark"] == "dimension").sum() == len(own)
    at = numbers[numbers["universality"].round(6) == 0.8].groupby("mark")["brain_similarity"].mean()
    assert at.to_dict() == pytest.approx({"dimension": 0.3, "mean": 0.3, "published": 0.21})
    single = results(layers=("only",), seeds=1, bases=("model_pc",)).reliability
    assert "unknown" in words(plots.plot_universality(single).figure)


def test_only_the_layers_that_are_drawn_are_kept_in_memory(tmp_path):
    tables = results()
    write_table(tmp_path / "part.tsv", tables.reliability)
    kept = read_dimensions([tmp_path / "part.tsv"], drawn_layers(tables.pooled))
    assert kept.groupby("basis")["layer"].agg(set).to_dict() == {
        "channel": {"late"},
        "brain_pc": {"late"},
        "model_pc": {"early", "late"},
    }
