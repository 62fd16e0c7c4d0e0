import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import InputError, estimate
from tests.support.planted import pairwise, planted_arrays

CORRELATIONS = ["r_xx", "r_yy", "r_xy"]


def exact_arrays(r_xy, r_yy):
    """One model given twice, and two trials, with exactly these sample correlations."""
    noise = np.random.default_rng(0).normal(size=(400, 3))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    wanted = [[1, r_xy, r_xy], [r_xy, 1, r_yy], [r_xy, r_yy, 1]]
    model, *trials = (np.linalg.cholesky(wanted) @ white.T)[..., None]
    return np.array([model, model]), np.array(trials)


@pytest.mark.parametrize("truth", [(0.8, 0.3, 1.0), (0.4, 0.6, 0.6), (0.2, 0.15, 0.0)])
def test_planted_values_come_back(truth):
    table = estimate(*planted_arrays(0, *truth, stimuli=5000, dimensions=20))
    assert_allclose(table[["r_xx", "r_yy", "corrected"]].mean(), truth, atol=0.02)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_equals_a_loop_over_pairs(seed, missing):
    models, brains = planted_arrays(seed, 0.6, 0.4, 0.7, trials=4, stimuli=60)
    brains[np.random.default_rng(seed).random(brains.shape) < missing] = np.nan
    shown = ~np.isnan(brains).all(axis=0)
    expected = [pairwise(models[:, own, d], brains[:, own, d]) for d, own in enumerate(shown.T)]
    assert_allclose(estimate(models, brains)[CORRELATIONS], expected, atol=1e-12)


def test_rescaling_an_instance_changes_nothing():
    models, brains = planted_arrays(1, 0.6, 0.4, 0.7)
    before = estimate(models, brains)
    models[0], models[1], brains[2] = models[0] * 1e-200, models[1] * 1e200, brains[2] * 7 + 1000
    pd.testing.assert_frame_equal(estimate(models, brains), before, rtol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_similarity_respects_the_bound_for_averaged_correlations(seed):
    rng = np.random.default_rng(seed)
    seeds, trials = rng.integers(2, 6, size=2)
    shared = rng.standard_t(2, size=(8, 10)) * rng.uniform(0, 3)
    models, brains = (shared + rng.standard_t(2, size=(n, 8, 10)) for n in (seeds, trials))
    t = estimate(models, brains)
    bound = np.sqrt((t.r_xx + (1 - t.r_xx) / seeds) * (t.r_yy + (1 - t.r_yy) / trials))
    assert (t.r_xy.abs() <= bound + 1e-12).all()


def test_small_and_constant_repeats_do_not_spoil_the_rest():
    models, brains = planted_arrays(2, 0.6, 0.4, 0.7)
    extra = np.full((3, *brains.shape[1:]), np.nan)
    extra[0, :2], extra[1, :49] = [[5.0], [-9.0]], 0.1
    table = estimate(models, np.concatenate([brains, extra]))
    pd.testing.assert_frame_equal(table, estimate(models, brains))


def test_undefined_rows_stay_with_a_reason_and_leave_others_alone():
    models, brains = planted_arrays(3, 0.6, 0.4, 0.7, trials=2)
    before = estimate(models, brains)
    brains[..., 0], brains[..., 1], brains[1, :, 2] = 3.0, np.nan, -brains[0, :, 2]
    table = estimate(models, brains)
    assert table["corrected"].isna().tolist() == [True, True, True, False]
    assert table["reason"][:2].str.contains("constant or missing").all()
    assert table["r_yy"][2] == pytest.approx(-1)
    assert "r_yy is not positive" in table["reason"][2]
    assert set(table["verdict"][:3]) == {"undetermined"}
    pd.testing.assert_series_equal(table.iloc[3], before.iloc[3])


def test_two_negative_reliabilities_make_no_ceiling():
    models, brains = planted_arrays(3, 0.9, 0.9, 1, seeds=2, trials=2)
    models[1], brains[1] = -models[1], -brains[1]
    assert estimate(models, brains)["integrated_reliability"].isna().all()


def test_one_seed_gets_the_brain_only_result():
    table = estimate(*planted_arrays(4, 1.0, 0.4, 0.7, seeds=1))
    assert table[["r_xx", "corrected"]].isna().all(axis=None)
    assert set(table["verdict"]) == {"network_mismatch"}
    assert_allclose(table["r_xx_needed"], table["brain_corrected"] ** 2)
    assert ((table["brain_corrected_low"] < 0.75) & (table["brain_corrected_high"] > 0.65)).all()


def test_reliability_is_not_squared_again_and_the_row_shows_every_step():
    (row,) = estimate(*exact_arrays(0.4, 0.25)).itertuples()
    assert_allclose([row.r_xy, row.r_yy, row.r_xx], [0.4, 0.25, 1])
    assert_allclose([row.brain_ceiling, row.integrated_reliability], 0.5)
    assert_allclose([row.corrected, row.corrected**2], [0.8, 0.64])


def test_a_score_above_one_is_kept_and_flagged():
    (row,) = estimate(*exact_arrays(0.55, 0.25)).itertuples()
    assert row.corrected == pytest.approx(1.1)
    assert row.above_ceiling
    assert row.corrected_low < 1.1 < row.corrected_high < np.inf


def test_deterministic_models_give_the_normalised_correlation():
    models, brains = planted_arrays(5, 1.0, 0.3, 0.7, trials=6, stimuli=2000)
    # CCnorm of Schoppe et al. (2016), from the signal power of the raw trials.
    power = (brains.sum(0).var(0) - brains.var(1).sum(0)) / (6 * 5)
    covariance = ((models[0] - models[0].mean(0)) * brains.mean(0)).mean(0)
    table = estimate(models, brains)
    assert_allclose(table["r_xx"], 1)
    assert_allclose(table["corrected"], covariance / np.sqrt(models[0].var(0) * power), atol=1e-3)


@pytest.mark.parametrize("missing", [0, 0.4])
def test_averaged_columns_match_really_averaging(missing):
    models, brains = planted_arrays(6, 0.7, 0.25, 0.8, trials=5, stimuli=20000, dimensions=1)
    brains[1:][np.random.default_rng(0).random(brains[1:].shape) < missing] = np.nan
    table = estimate(models, brains)
    _, _, measured = pairwise(models[..., 0], [np.nanmean(brains[..., 0], axis=0)] * 2)
    assert table["r_xy_averaged"][0] == pytest.approx(measured, abs=0.005)
    assert_allclose(table.r_xy_averaged / table.integrated_reliability_averaged, table.corrected)


def test_masked_values_and_integers_are_read_as_meant():
    models, brains = (np.round(3000 * a).astype(np.int16) for a in planted_arrays(7, 0.6, 0.4, 1))
    hidden = np.random.default_rng(0).random(brains.shape) < 0.2
    table = estimate(models, np.ma.array(brains, mask=hidden))
    pd.testing.assert_frame_equal(table, estimate(1.0 * models, np.where(hidden, np.nan, brains)))


@pytest.mark.parametrize(
    ("brains", "message"),
    [
        (np.zeros((3, 20)), r"\(instances, stimuli, dimensions\)"),
        (np.zeros((3, 21, 2)), "20 stimuli.*brains have 21"),
        (np.full((3, 20, 2), np.inf), "infinite"),
        (np.full((3, 20, 2), "a"), "real numbers"),
    ],
)
def test_bad_arrays_are_named(brains, message):
    with pytest.raises(InputError, match=message):
        estimate(np.zeros((3, 20, 2)), brains)


@pytest.mark.slow
def test_the_public_names_load_neither_torch_nor_snakemake():
    code = (
        "import sys; from integrated_reliability import estimate, RidgeGCV, analyse;"
        "print([name for name in ('torch', 'snakemake') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
