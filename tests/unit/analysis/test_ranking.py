"""ranking.tsv, and comparison.tsv with many layers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.ranking import ranking_across, ranking_table
from integrated_reliability.validation.ranking import Contest, rank_contest, winners
from tests.support.planted import planted_arrays
from tests.unit.analysis.test_tables import scored

MADE = simulate_experiment(Experiment(300, 0, features=12, channels=16, seeds=6), 0, subjects=2)
FULL = [{**seed, "part": seed["layer"][:, :2]} for seed in MADE.features[:3]]
POOR = [{"image": seed["image"], "part": seed["layer"][:, :3]} for seed in MADE.features[3:]]


def analysed(populations, responses=MADE.responses[0], images=MADE.images, **options):
    return analyse_all(populations, responses, images, **{"bases": ["channel"]} | options)


@pytest.fixture(scope="module")
def results():
    return analysed({"poor": POOR, "full": FULL, "single": POOR[:1]})


def test_a_clear_winner_has_the_scores_of_its_pooled_row(results):
    first, *others = results.ranking.itertuples()
    assert (first.population, first.layer, first.standing) == ("full", "layer", "winner")
    assert (first.rank_low, first.rank_high, first.n_comparisons) == (1, 1, 3)
    assert first.statement.startswith("full scores highest: its brain-corrected score is 0.")
    assert {(row.standing, row.compared_with) for row in others} == {("behind", "full")}
    names = [
        "r_xy",
        "brain_corrected",
        "corrected",
        "asymptote",
        "asymptote_low",
        "brain_asymptote",
    ]
    pooled = results.pooled.query("population == 'full' and layer == 'layer'")
    assert_allclose(results.ranking[names][:1], pooled[names], atol=1e-6)


def test_a_single_network_stands_beside_populations(results):
    single = results.ranking.set_index("population").loc["single"]
    assert single["brain_corrected_difference_high"] < 0
    assert single["brain_asymptote_difference_high"] < 0
    assert single[["corrected", "asymptote_difference"]].isna().all()


def test_differences_are_those_of_the_comparison_with_wider_intervals(results):
    row = results.ranking.set_index("population").loc["poor"]
    pair = results.comparison.query("population_a == 'poor' and layer_b == 'layer'").iloc[0]
    assert row["brain_corrected_difference"] == pytest.approx(pair["brain_corrected_difference"])
    assert row["brain_corrected_difference_low"] < pair["brain_corrected_difference_low"]


def test_a_model_does_not_beat_its_copy_and_one_alone_does_not_win():
    assert set(analysed({"a": FULL, "b": FULL}).ranking["standing"]) == {"tied"}
    (row,) = analysed(FULL).ranking.itertuples()
    assert (row.standing, row.layer) == ("alone", "layer")
    assert np.isnan(row.r_xy_difference)


def test_without_repeats_the_raw_score_ranks():
    once = analysed({"poor": POOR, "full": FULL}, MADE.responses[0][:300], MADE.images[:300])
    first = once.ranking.iloc[0]
    assert first[["population", "ranked_by", "standing"]].tolist() == ["full", "r_xy", "winner"]


def test_a_group_is_ranked_in_each_region_and_over_all():
    table = analysed(
        {"poor": POOR, "full": FULL},
        dict(zip("ab", MADE.responses, strict=True)),
        regions={"a": ["V1"] * 8 + ["V4"] * 8, "b": ["V1"] * 16},
    ).ranking.query("rank == 1")
    assert table["region"].tolist() == ["all regions", "V1", "V4"]
    assert table["subject"].tolist() == ["all subjects", "all subjects", "a"]
    assert table["r_xy"].iloc[0] == pytest.approx(table["r_xy"].iloc[1:].mean())


def test_model_pcs_are_ranked_only_where_that_is_fair():
    table = analysed({"poor": POOR, "full": FULL}, bases=["model_pc"]).ranking
    assert table["ranks"].tolist() == ["1", "1"]
    assert analysed({"single": POOR[:1], "full": FULL}, bases=["model_pc"]).ranking.empty


def test_datasets_with_other_images_add_certainty_and_a_copy_adds_none(results):
    pools = [one.pools for one in results.scores]
    renamed = [replace(one, clusters=[f"other {n}" for n in one.clusters]) for one in pools]

    def half_width(second):
        table = ranking_across([("a", with_means(pools)), ("b", with_means(second))])
        assert table["dataset"].unique().tolist() == ["all datasets", "a", "b"]
        return (table["r_xy_high"] - table["r_xy"])[table["population"] == "single"].tolist()

    both, one, _ = half_width(pools)
    assert both == pytest.approx(one)
    assert half_width(renamed)[0] == pytest.approx(one / 2**0.5, rel=0.02)


@pytest.mark.slow
def test_the_best_of_many_equal_layers_gets_no_credit_for_its_luck():
    naive, ranked = [], []
    for draw in range(40):
        models, brains = planted_arrays(draw, 0.5, 0.5, 0, seeds=1, stimuli=100, dimensions=1)
        layers = np.random.default_rng([draw, 1]).normal(size=(30, *models.shape))
        pools = [scored(own, brains, layer=str(at)).pools for at, own in enumerate(layers)]
        naive.append(max(one.influence.values[0, 1] for one in pools))
        ranked.append(ranking_table(pools)["r_xy"].item())
    assert np.mean(naive) > 0.13
    assert abs(np.mean(ranked)) < 0.04


def test_the_planted_layer_and_model_win():
    first = rank_contest(Contest(models=4, layers=3, images=600, advantage=0.2), 0).iloc[0]
    assert first[["population", "layer", "standing"]].tolist() == ["0", "layer 2", "winner"]
    assert first["statement"].endswith("for these very features.")


@pytest.mark.slow
@pytest.mark.parametrize(
    "contest", [Contest(), Contest(seeds=3, layers=2, test_images=100, seed_spread=0.1)], ids=str
)
def test_equal_models_seldom_have_a_winner(contest):
    # At a rate of 5%, more than 5 of 40 has a chance of 1.4%.
    assert len(winners(contest, 40)) <= 5


def test_many_layers_are_compared_with_the_best_only():
    models, brains = planted_arrays(0, 0.8, 0.5, 1, seeds=3, stimuli=200, dimensions=1)
    noise = np.random.default_rng(1).normal(size=models.shape)
    pools = [
        scored(
            models + noise * (abs(at - 7) + own), brains, population=str(own), layer=str(at)
        ).pools
        for own in range(3)
        for at in range(20)
    ]
    table = comparison_table(pools)
    assert len(table) == 3 * 19 + 3
    assert ((table["layer_a"] == "7") | (table["layer_b"] == "7")).all()
    alone = comparison_table([pools[7], pools[27]])
    pair = table.query("population_a == '0' and population_b == '1'").reset_index(drop=True)
    pd.testing.assert_frame_equal(pair, alone)


def test_further_bases_do_not_widen_the_first_and_decoding_names_no_winner():
    models = {"poor": POOR, "full": FULL}
    alone = analysed(models).ranking
    among = analysed(models, bases=["model_pc", "channel", "cka"]).ranking
    pd.testing.assert_frame_equal(among.query("primary").reset_index(drop=True), alone)
    assert among.query("basis == 'cka'")["n_comparisons"].tolist() == [3, 3]
    decoded = among.query("basis == 'model_pc'")
    assert set(decoded["standing"]) == {"untested"}
    assert decoded["statement"].str.startswith("No winner is named").all()
