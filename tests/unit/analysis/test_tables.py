from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

from integrated_reliability import analyse_all
from integrated_reliability.analysis.basis import Measurement
from integrated_reliability.analysis.population import Layer, Population, SeedArrays
from integrated_reliability.analysis.score import layer_scores
from integrated_reliability.analysis.scored import Key, rank_bins, rank_names
from integrated_reliability.analysis.store import read_scores, write_scores
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisOptions, PlannerSettings
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED, discoveries
from integrated_reliability.stats.reliability.standardise import Stimuli
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.storage.responses import Responses
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.dimensions import dimension_table
from integrated_reliability.tables.forecast import forecast_table
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.pooled import GAP_PARTS, gap_table, pooled_table
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.backtest import backtest
from tests.support.planted import planted_arrays

DEFAULTS = AnalysisOptions.of(resolve_options({}))
VERDICTS = DEFAULTS.verdicts


def scored(models, brains, **labels):
    """Score arrays that need no fitting."""
    seeds, length, count = models.shape
    stimuli = Stimuli((length,), tuple(map(str, range(length))))
    statistics = correlate_dimensions([Aligned(models, brains)], stimuli, rank_bins(count))
    key = Key("s", "r", "p", "l", "brain_pc", "trials")._replace(**labels)
    measurement = Measurement((key.region, None), rank_names(count), statistics, NOTHING_FITTED)
    own = [Representation(model, []) for model in models]
    layer = Layer(key.layer, own, own, np.ones(seeds, bool), own)
    return layer_scores(key, measurement, layer, length, length, synthetic=True)


def test_an_even_pool_averages_correlations_before_dividing():
    one = scored(*planted_arrays(0, 0.6, 0.03, 0.7, dimensions=127))
    rows, pooled = dimension_table([one], VERDICTS), pooled_table([one.pools], VERDICTS)
    assert pooled["ranks"].tolist() == [
        "all",
        "1",
        "2-3",
        "4-7",
        "8-15",
        "16-31",
        "32-63",
        "64-127",
    ]
    assert rows["corrected"].isna().mean() > 0.05
    assert_allclose(
        pooled.loc[0, ["r_xx", "r_yy", "r_xy"]].tolist(),
        rows[["r_xx", "r_yy", "r_xy"]].mean(),
        rtol=0.01,
    )
    assert pooled["corrected"][0] == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(
    "r_yy",
    [np.linspace(0, 0.5, 200), np.repeat([0.4, 0], 100), 0.9 / np.arange(1, 201)],
    ids=["graded", "half without signal", "falling with rank"],
)
def test_uneven_reliability_does_not_make_a_pool_look_wrong(r_yy):
    one = scored(
        *planted_arrays(0, np.linspace(0.9, 0.4, 200), r_yy, 1.0, stimuli=1000, dimensions=200)
    )
    means = dimension_table([one], VERDICTS)[["r_xx", "r_yy", "r_xy"]].mean()
    assert means.r_xy / np.sqrt(means.r_xx * means.r_yy) < 0.92
    pooled = pooled_table([one.pools], VERDICTS).iloc[0]
    assert pooled["corrected"] == pytest.approx(1, abs=0.05)
    assert pooled["verdict"] != "mismatch"


def test_layers_are_compared_on_the_ranks_that_both_have():
    models, brains = planted_arrays(0, 0.8, 0.8 / np.arange(1, 41), 1.0, dimensions=40)
    wide, narrow = (scored(models[..., :n], brains[..., :n], layer=str(n)).pools for n in (40, 10))
    (row,) = comparison_table([wide, narrow]).itertuples()
    assert row.ranks == "1-7"
    assert row.r_xy_difference == pytest.approx(0, abs=1e-12)


def test_copies_of_a_dimension_add_no_certainty():
    models, brains = (
        np.repeat(a, 7, axis=2) for a in planted_arrays(0, 0.6, 0.3, 0.7, dimensions=1)
    )
    pooled = pooled_table([scored(models, brains).pools], VERDICTS)
    assert_allclose(pooled["corrected_low"], pooled["corrected_low"][1])


@pytest.mark.slow
def test_pooled_and_paired_intervals_cover():
    pools = []
    for draw in range(400):
        rng = np.random.default_rng([draw, 1])
        models, brains = planted_arrays(draw, 0.8, 0.3, 0.7, stimuli=200, dimensions=6)
        noisier = np.sqrt(0.5) * (models + rng.normal(size=models.shape))
        pools += [
            scored(m, brains, region=str(draw), layer=n).pools
            for n, m in (("a", models), ("b", noisier))
        ]
    pooled = pooled_table(with_means(pools), VERDICTS).query("ranks == 'all'")
    assert 0.92 <= coverage(pooled[pooled.layer == "a"], "corrected", 0.7)[0] <= 0.98
    mean_r_xy = 0.7 * np.sqrt(0.3) * (np.sqrt(0.8) + np.sqrt(0.4)) / 2
    assert 0.92 <= coverage(pooled[pooled.layer == "all layers"], "r_xy", mean_r_xy)[0] <= 0.98
    compared = comparison_table(pools)
    raw = 0.7 * np.sqrt(0.3) * (np.sqrt(0.8) - np.sqrt(0.4))
    assert 0.92 <= coverage(compared, "r_xy_difference", raw)[0] <= 0.98
    assert 0.92 <= coverage(compared, "corrected_difference", 0)[0] <= 0.98


@pytest.mark.slow
def test_the_group_summary_allows_for_subjects_who_differ():
    pools, at_hand = [], []
    for draw in range(200):
        rng = np.random.default_rng(draw)
        signal = rng.normal(size=(200, 2))
        models = signal + 0.5 * rng.normal(size=(3, 200, 2))
        similarities = np.clip(rng.normal(0.6, 0.15, size=6), 0.2, 1)
        at_hand.append(similarities.mean())
        for subject, similarity in enumerate(similarities):
            own = similarity * signal + np.sqrt(1 - similarity**2) * rng.normal(size=signal.shape)
            brains = own + rng.normal(size=(3, 200, 2))
            pools.append(scored(models, brains, region=str(draw), subject=str(subject)).pools)
    group = [one for one in with_means(pools) if one.key.subject == "all subjects"]
    table = pooled_table(group, VERDICTS).query("ranks == 'all'")
    assert len(table) == 200
    assert set(table["new_subjects_score"]) == {"corrected"}
    assert 0.91 <= coverage(table.assign(new_subjects=0), "new_subjects", 0.6)[0] <= 0.99
    assert 0.91 <= coverage(table, "corrected", np.array(at_hand))[0] <= 0.99


def test_correction_can_change_the_order_of_two_populations():
    rng = np.random.default_rng(1)
    unstable, brains = planted_arrays(0, 0.3, 0.9, 1.0, seeds=4, stimuli=2000)
    partial = 0.75 * brains.mean(axis=0) + 0.66 * rng.normal(size=brains.shape[1:])
    stable = partial + 0.1 * rng.normal(size=(6, *partial.shape))
    pools = [
        scored(unstable, brains, population="u").pools,
        scored(stable, brains, population="s").pools,
    ]
    (row,) = comparison_table(pools).itertuples()
    assert (row.r_xy_better, row.corrected_better, row.order_changes) == ("b", "a", True)


def test_the_gap_sums_exactly_and_finds_the_planted_parts():
    gap = gap_table([scored(*planted_arrays(0, 0.64, 0.25, 0.5, stimuli=5000, dimensions=8)).pools])
    assert_allclose(gap[list(GAP_PARTS)].sum(axis=1), 1 - gap["r_xy"], atol=1e-12)
    assert_allclose(gap.loc[0, list(GAP_PARTS)].tolist(), [0.5, 0.1, 0, 0.2], atol=0.01)


@pytest.mark.parametrize(("r_xx", "r_yy"), [(0.9, 0.2), (0.15, 0.8)])
def test_the_planner_forecasts_real_averages(r_xx, r_yy):
    models, brains = planted_arrays(0, r_xx, r_yy, 0.8, seeds=10, trials=12, stimuli=2000)
    plan = forecast_table([scored(models[:3], brains[:3])], PlannerSettings((10,), (12,), ()))
    forecast = plan.query("seeds == 10 and trials == 12").iloc[0]
    real = np.mean(
        [np.corrcoef(models[..., d].mean(0), brains[..., d].mean(0))[0, 1] for d in range(4)]
    )
    assert forecast["similarity_low"] < real < forecast["similarity_high"]
    assert forecast["similarity_high"] - forecast["similarity_low"] < 0.08


def test_the_planner_allows_for_the_better_fit_that_more_trials_give():
    made = simulate_experiment(
        Experiment(400, 0, features=80, channels=60, trials=8, readout=0.25), 0
    )
    responses = Responses(made.responses[0], made.images, ["c"] * 60, {"all": np.arange(60)})
    seeds = [SeedArrays("", made.images[:400], {"layer": s["layer"]}) for s in made.features]
    subject = Subject.prepare("s", responses, responses, 5, 0)
    table = backtest(subject, Population.in_memory("p", seeds), DEFAULTS.analysis)
    assert table["within"].tolist() == [True] * 5


@pytest.mark.parametrize("trials", [1, 2])
@pytest.mark.parametrize("similarity", [1.0, 0.6])
def test_subjects_as_replicates(similarity, trials):
    design = Experiment(
        500, 0, features=8, channels=60, seeds=4, trials=trials, similarity=similarity
    )
    made = simulate_experiment(design, 0, subjects=3)
    # The last subject saw only some of the images.
    images, some = np.array(made.images), np.array(made.images) < "00300"
    pooled = analyse_all(
        made.features,
        {"a": made.responses[0], "b": made.responses[1], "c": made.responses[2][some]},
        {"a": images, "b": images, "c": images[some]},
        bases=["model_pc"],
        analysis={"components": 8, "reference_seeds": 2},
    ).pooled
    row = pooled.query("replicates == 'subjects'").iloc[0]
    assert (row["replicates"], row["n_brains"], row["verdict"]) == ("subjects", 3, "undetermined")
    assert row["corrected"] == pytest.approx(similarity, abs=0.06)


def test_stored_scores_give_the_same_tables(tmp_path):
    made = simulate_experiment(Experiment(80, 0, features=6, channels=7), 0)
    results = analyse_all(made.features, made.responses[0], made.images)
    write_scores(tmp_path / "scores.h5", results.scores, DEFAULTS.analysis)
    stored = replace(results, scores=list(read_scores([tmp_path / "scores.h5"])))
    assert [one.control.method for one in stored.scores] == [
        one.control.method for one in results.scores
    ]
    for name in ("reliability", "pooled", "gap", "plan", "learning"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(results, name))


@pytest.mark.parametrize("rows", [1, 7, 500])
def test_discoveries_are_those_of_scipys_benjamini_hochberg(rows):
    random = np.random.default_rng(rows)
    for power in (1, 3, 10):
        chances = (random.random(rows) ** power).round(4)
        chances[random.random(rows) < 0.1] = np.nan
        allowed = random.random(rows) < 0.9
        adjusted = false_discovery_control(np.where(allowed, np.nan_to_num(chances, nan=1), 1))
        np.testing.assert_array_equal(discoveries(chances, allowed, 0.05), adjusted <= 0.05)
