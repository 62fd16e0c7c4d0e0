"""The rows of all subjects."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.validation.arrays import coverage
from integrated_reliability.validation.groups import pool_group


def width(rows, name="asymptote"):
    return rows[f"{name}_high"] - rows[f"{name}_low"]


def test_two_clear_mismatches_make_a_mismatch():
    *own, group = (row for _, row in pool_group((0.35, 0.7), 0.3, 0, alike=False).iterrows())
    assert [row["verdict"] for row in (*own, group)] == ["mismatch"] * 3
    assert "2 of 2 subjects" in group["reason"]
    assert group[["n_subjects", "n_mismatch", "n_reliability_limited"]].tolist() == [2, 2, 0]
    assert width(group, "corrected") < max(width(row, "corrected") for row in own)
    assert group["new_subjects_verdict"] == ""
    assert np.isnan([group["new_subjects_low"], own[0]["n_subjects"]]).all()


def test_independent_noise_averages_out_but_shared_images_do_not():
    ratios = []
    for r_yy, alike in ((0.15, False), (0.95, True)):
        widths = width(pool_group([0.6] * 4, r_yy, 0, alike=alike))
        ratios.append(widths.iloc[-1] / widths.iloc[:-1].mean())
    assert 0.45 < ratios[0] < 0.7
    assert ratios[1] > 0.9


def test_subjects_who_differ_leave_new_ones_open():
    group = pool_group((0.2, 0.4, 1, 1), 0.5, 0, alike=False).iloc[-1]
    assert (group["verdict"], group["n_mismatch"]) == ("mismatch", 2)
    assert "2 of 4 subjects" in group["reason"]
    assert (group["new_subjects_score"], group["new_subjects_verdict"]) == (
        "asymptote",
        "undetermined",
    )
    alike = pool_group([0.5] * 4, 0.5, 0, alike=False).iloc[-1]
    assert alike["new_subjects_verdict"] == "mismatch"


def test_subjects_as_replicates_are_fixed_too():
    made = simulate_experiment(Experiment(300, 0, features=4, channels=20, seeds=3), 0, subjects=4)
    noise = np.random.default_rng(0).normal(size=made.responses[0].shape)
    responses = dict(zip("abcd", [made.responses[0] + 8 * noise, *made.responses[1:]], strict=True))
    results = analyse_all(made.features, responses, made.images, bases=["model_pc"])
    pooled = results.pooled.query("replicates == 'subjects'").set_index("ranks")
    assert (pooled["n_subjects"] == 4).all()
    assert width(pooled.loc["all"], "r_xy") < 0.15
    assert (width(pooled, "new_subjects") >= width(pooled, "corrected") - 1e-9).all()
    first = results.reliability.query("replicates == 'subjects'").iloc[0]
    assert width(first, "r_xy") == pytest.approx(width(pooled.loc["1"], "r_xy"), rel=1e-3)


@pytest.mark.slow
def test_the_asymptote_of_the_subjects_at_hand_is_covered():
    rows = pd.concat(pool_group((0.4, 0.7), 0.3, seed, alike=False)[-1:] for seed in range(40))
    assert coverage(rows, "asymptote", np.sqrt((0.4**2 + 0.7**2) / 2))[0] >= 0.875
