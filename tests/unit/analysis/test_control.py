from dataclasses import replace

import numpy as np
import pytest

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.validation.arrays import coverage


def results(design, seed=0, **options):
    made = simulate_experiment(design, seed)
    return analyse_all(
        made.features, made.responses[0], made.images, test_images=made.test_images, **options
    )


def called(table):
    return (table["verdict"] == "mismatch").groupby(table["basis"]).mean()


@pytest.mark.parametrize(
    "design",
    [
        Experiment(200, readout=0.25),
        Experiment(1000, channels=50),
        Experiment(150, features=400, readout=0.25),
        Experiment(200, readout=0, unit_reliability=0.3),
    ],
    ids=["few images", "few channels", "wide", "unstable seeds"],
)
def test_a_right_model_that_looks_wrong_is_not_called_wrong(design):
    found = results(design)
    assert (found.reliability["corrected_high"] < 1).mean() > 0.5
    assert (called(found.reliability) <= 0.05).all()
    assert "mismatch" not in set(found.pooled["verdict"])


def test_brain_pcs_of_pure_noise_are_no_mismatch():
    design = Experiment(300, 1000, features=48, channels=100, unit_reliability=0.98)
    for seed in range(4):
        found = results(design, seed, bases=["brain_pc"])
        assert found.reliability["r_yy"][63:].mean() > 0.02
        assert (called(found.reliability) <= 0.05).all()
        assert "mismatch" not in set(found.pooled["verdict"])


def test_late_brain_pcs_that_only_faint_features_carry_are_no_mismatch():
    random, ranks = np.random.default_rng(0), np.arange(1.0, 49)
    latents, names = random.normal(size=(6000, 48)), np.arange(6000).astype(str)
    shared = np.geomspace(0.98, 0.3, 48)
    seeds = shared**0.5 * latents + (1 - shared) ** 0.5 * random.normal(size=(5, 6000, 48))
    signal = latents / ranks @ random.normal(size=(48, 300))
    responses = 0.73 * np.tile(signal / signal.std(axis=0), (3, 1))
    pooled = analyse_all(
        [{"image": names, "layer": seed * ranks**-1.5} for seed in seeds],
        responses + random.normal(size=responses.shape),
        names.tolist() * 3,
        test_images=names[1000:].tolist(),
        bases=["brain_pc"],
    ).pooled.set_index("ranks")
    assert pooled.loc["64-100", "corrected_high"] < 0.2
    assert (pooled["control"][2:] < pooled["corrected_high"][2:]).all()
    assert "mismatch" not in set(pooled["verdict"])


def test_model_pcs_that_the_brain_carries_faintly_are_no_mismatch():
    found = results(Experiment(features=100, readout=0.75, spectrum=2), bases=["model_pc"])
    assert found.pooled["corrected_high"].iloc[-1] < 0.5
    assert (called(found.reliability) <= 0.05).all()
    assert "mismatch" not in set(found.pooled["verdict"])


def test_dead_channels_that_are_reliable_by_chance_are_no_mismatch():
    made = simulate_experiment(Experiment(features=20, channels=600), 0)
    responses = made.responses[0]
    responses[:, 30:] = np.random.default_rng(1).normal(size=responses[:, 30:].shape)
    rows = analyse_all(
        made.features, responses, made.images, test_images=made.test_images, bases=["channel"]
    ).reliability
    assert (rows["r_yy_low"][30:] > 0).sum() > 5
    assert "mismatch" not in set(rows["verdict"])


def test_a_similarity_of_six_tenths_is_found_in_every_basis():
    found = results(Experiment(similarity=0.6))
    # The brain's last PCs are far less reliable than its channels, and may stay undetermined.
    rows = found.reliability
    assert (called(rows[(rows["basis"] != "brain_pc") | (rows["r_yy"] > 0.15)]) >= 0.9).all()
    assert "reliability_limited" not in set(rows["verdict"])
    assert set(found.pooled["verdict"]) == {"mismatch"}


def test_the_control_is_what_the_hardest_right_model_scores():
    pooled = results(Experiment(500, 1000, features=100, readout=0)).pooled.query("ranks == 'all'")
    assert pooled["control"].to_numpy() == pytest.approx(pooled["corrected"], abs=0.04)


def test_intervals_in_folds_cover_a_similarity_of_zero():
    design = Experiment(200, 0, features=30, channels=1000, seeds=3, r_yy=0)
    table = results(design, bases=["channel"], analysis={"control": False}).reliability
    assert coverage(table, "r_xy", 0)[0] >= 0.92


def test_the_analysis_seed_alone_decides_the_randomness():
    design = replace(Experiment(100, 0), features=10, channels=10)
    first, again, other = (results(design, analysis={"seed": s}).reliability for s in (0, 0, 1))
    assert first.equals(again)
    assert not np.allclose(first["control"], other["control"])
