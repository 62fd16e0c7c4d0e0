import numpy as np
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import estimate
from integrated_reliability.validation.arrays import Planted, coverage, replications
from tests.support.planted import pairwise, planted_arrays


@pytest.mark.parametrize(
    "planted",
    [
        Planted(200, 3, 2, 0.15, 0.15, 0.6),
        Planted(200, 10, 4, 0.8, 0.3, 1.0),
        Planted(200, 10, 3, 0.5, 0.3, 0.8, seed_spread=0.13),
    ],
    ids=str,
)
def test_intervals_cover_the_truth(planted):
    table = replications(planted, 3000, seed=0)
    for column, truth in planted.truth.items():
        assert 0.93 <= coverage(table, column, truth)[0] <= 0.97, column


def test_intervals_agree_with_resampling_stimuli():
    models, brains = planted_arrays(0, 0.6, 0.4, 0.7, seeds=2, trials=4, dimensions=1)
    rng = np.random.default_rng(1)
    brains[rng.random(brains.shape) < 0.2] = np.nan
    draws = np.array(
        [
            pairwise(models[:, rows, 0], brains[:, rows, 0])
            for rows in rng.integers(500, size=(1500, 500))
        ]
    )
    ceiling = np.sqrt(draws[:, 0] * draws[:, 1])
    names = ["r_xx", "r_yy", "r_xy", "integrated_reliability", "corrected"]
    row = estimate(models, brains).iloc[0]
    for name, values in zip(names, [*draws.T, ceiling, draws[:, 2] / ceiling], strict=True):
        low, high = np.percentile(values, [2.5, 97.5])
        assert_allclose(
            row[[f"{name}_low", f"{name}_high"]].tolist(), [low, high], atol=0.08 * (high - low)
        )


def test_copies_of_a_stimulus_in_one_group_add_no_certainty():
    arrays = planted_arrays(1, 0.6, 0.4, 0.7, stimuli=200)
    copies = [np.repeat(array, 4, axis=1) for array in arrays]
    grouped = estimate(*copies, groups=np.repeat(np.arange(200), 4))
    bounds = ["r_xy_low", "corrected_high", "r_xx_low"]
    assert_allclose(grouped[bounds], estimate(*arrays)[bounds])


def test_a_ceiling_that_may_be_zero_leaves_the_score_unbounded():
    table = estimate(*planted_arrays(2, 0.7, 0.03, 1.0, stimuli=300, dimensions=200))
    doubtful = table[(table["r_yy_low"] < -0.02) & (table["r_yy"] > 0) & (table["r_xy_low"] > 0.05)]
    assert len(doubtful) > 10
    assert np.isposinf(doubtful["corrected_high"]).all()
    assert (doubtful["corrected_low"] > 0).all()
    assert set(doubtful["verdict"]) == {"undetermined"}


@pytest.mark.parametrize(
    ("similarity", "verdict"), [(1.0, "reliability_limited"), (0.6, "mismatch")]
)
def test_planted_verdicts(similarity, verdict):
    table = estimate(*planted_arrays(3, 0.7, 0.5, similarity, stimuli=2000, dimensions=50))
    assert set(table["verdict"]) == {verdict}


def test_a_model_on_the_margin_is_not_called_by_chance():
    table = estimate(*planted_arrays(4, 0.7, 0.5, 0.9, stimuli=300, dimensions=1000))
    assert (table["corrected_high"] < 0.9).sum() > 5
    assert (table["verdict"] != "undetermined").sum() <= 2
