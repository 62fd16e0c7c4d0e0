"""What one model adds to another, and what the best one misses."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from integrated_reliability import InputError, analyse_all
from integrated_reliability.analysis import channel
from integrated_reliability.analysis.store import sketch_readers, write_scores
from integrated_reliability.stats.inference import sketches
from integrated_reliability.stats.inference.missed import misses
from integrated_reliability.tables.added import added_table
from integrated_reliability.tables.sketched import Sketched
from integrated_reliability.validation.added import TwoModels, a_beyond_b, draw_two_models

SCORES = ["added", "added_low", "added_high"]
PLANTED = TwoModels(0.3, nested=True, images=200, channels=8)


def analysed(drawn, **more):
    plain = {"bases": ["channel"], "analysis": {"control": False}, "twins": "apart"}
    return analyse_all(**plain | drawn | more)


def first_row(drawn, **more):
    return analysed(drawn, **more).added.loc[0, SCORES].to_numpy(float)


def partition(a, b, y):
    """The gain in R squared by least squares, from each side's (instances, values)."""

    def r(one, other):
        pairs = combinations(one, 2) if one is other else product(one, other)
        return np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])

    sides = (a, b, y)
    raw = np.array([[r(one, other) for other in sides] for one in sides])
    rho = raw / np.sqrt(np.outer(raw.diagonal(), raw.diagonal()))
    return rho[2, :2] @ np.linalg.solve(rho[:2, :2], rho[:2, 2]) - rho[1, 2] ** 2


def test_one_channel_gets_the_usual_partition_of_the_corrected_correlations():
    drawn = draw_two_models(TwoModels(0.3, images=300, channels=1, test_images=100), 0)
    results = analysed(drawn, predictions=True)
    a, b = (results.predictions["subject 0", name, "layer 0"] for name in "AB")
    trials = drawn["responses"]["subject 0"].reshape(4, -1)[:, np.array(a.observed.images, int)]
    expected = partition(a.values[..., 0], b.values[..., 0], trials)
    assert results.added["added"][0] == pytest.approx(expected, abs=1e-3)


def test_so_does_rsa():
    drawn = draw_two_models(TwoModels(0.3, nested=True, images=80), 0)
    responses = drawn["responses"]["subject 0"]
    trials = ((responses - responses.mean(0)) / responses.std(0)).reshape(4, 80, -1)
    a, b = ([seed["layer 0"] for seed in drawn["features"][name]] for name in "AB")
    expected = partition(*([pdist(one) for one in side] for side in (a, b, trials)))
    analysis = {"rsa_distance": "euclidean", "rsa_comparison": "pearson"}
    assert first_row(drawn, bases=["rsa"], analysis=analysis)[0] == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.slow
def test_a_recipe_adds_nothing_to_itself_but_one_seed_adds_to_another():
    runs = [draw_two_models(TwoModels(images=150, layers=2), seed) for seed in range(200, 210)]
    corrected = pd.concat(a_beyond_b(drawn, ["channel", "cka"]) for drawn in runs)
    assert (corrected["added_low"] > 0).sum() <= 1
    assert corrected["added"].mean() < 0.03
    for drawn in runs:
        drawn["features"] = {name: seeds[:1] for name, seeds in drawn["features"].items()}
    assert (pd.concat(map(a_beyond_b, runs))["added_low"] > 0).sum() >= 6


def test_a_planted_share_is_found_and_only_one_way():
    table = analysed(draw_two_models(TwoModels(0.2, nested=True, uneven=True), 300)).added
    forth, back = table[SCORES].to_numpy()
    assert 0.1 < forth[1] < 0.2 < forth[2] < 0.3
    assert back[1] == 0
    assert back[2] < 0.02


def test_seeds_of_uneven_quality_widen_the_interval():
    drawn = draw_two_models(TwoModels(0.3, images=400), 0)
    _, low, high = first_row(drawn)
    seed = drawn["features"]["A"][0]
    seed["layer 0"] = seed["layer 0"] + drawn["features"]["B"][0]["layer 0"] * 3
    _, wider_low, wider_high = first_row(drawn)
    assert wider_high - wider_low > 1.5 * (high - low)


def test_a_copy_of_a_network_adds_nothing():
    drawn = draw_two_models(PLANTED, 0)
    drawn["features"] = dict.fromkeys("AB", drawn["features"]["A"][:1])
    table = analysed(drawn, bases=["channel", "cka", "rsa"]).added
    assert (table["added_low"] == 0).all()
    assert (table["added_high"] < 1e-3).all()


def test_many_models_meet_the_best_and_the_baselines_with_unchanged_numbers():
    drawn = draw_two_models(PLANTED, 0)
    alone, seeds = analysed(drawn).added, drawn["features"]["B"]
    drawn["features"] |= {"C": seeds[:1], "D": seeds[1:2], "E": seeds[2:], "F": seeds[:2]}
    table = analysed(drawn, baselines=["C"]).added
    pairs = set(table["population"] + table["beyond"])
    assert pairs == {pair for one in "BCDEF" for pair in ("A" + one, one + "A", one + "C")} - {"CC"}
    pd.testing.assert_frame_equal(table.merge(alone[["population", "beyond"]]), alone)
    with pytest.raises(InputError, match="baselines cannot be 'pixels'"):
        analysed(drawn, baselines=["pixels"])


def test_a_baseline_is_not_taken_for_the_best_model():
    results = analysed(draw_two_models(PLANTED, 0), baselines=["A"])
    assert results.ranking["population"][0] == "A"
    assert results.added.query("beyond_is_best")["beyond"].tolist() == ["B"]
    assert set(results.missed["population"]) == {"B"}


def test_a_group_is_surer_than_its_subjects():
    table = analysed(draw_two_models(TwoModels(0.3, images=200, channels=2, subjects=3), 0)).added
    rows = table[table["population"] == "A"].set_index("subject")[SCORES]
    group, subjects = rows.loc["all subjects"], rows.drop("all subjects").mean()
    assert group["added"] == pytest.approx(subjects["added"], abs=0.02)
    assert np.ptp(group) < np.ptp(subjects)


def test_without_repeats_there_is_no_share():
    results = analysed(draw_two_models(TwoModels(0.3, images=100, trials=1), 0))
    assert results.added[SCORES].isna().all(axis=None)
    assert results.missed.empty


def test_gaps_blocks_and_a_sample_of_the_channels_change_little(monkeypatch):
    drawn = draw_two_models(TwoModels(0.3, images=200, channels=60, uneven=True), 0)
    whole, responses = first_row(drawn), drawn["responses"]["subject 0"]
    monkeypatch.setattr(channel, "_BLOCK", 100_000)
    np.testing.assert_allclose(first_row(drawn), whole, atol=1e-4)
    responses[np.random.default_rng(0).random(responses.shape) < 0.1] = np.nan
    responses[:, 5] = 0
    np.testing.assert_allclose(first_row(drawn), whole, atol=0.03)
    monkeypatch.setattr(sketches, "_VALUES", 1)
    _, low, high = first_row(drawn)
    assert low < whole[0] < high
    assert high - low > 1.2 * np.ptp(whole)


def test_only_the_stated_window_counts():
    drawn = draw_two_models(PLANTED, 0)
    plain, responses = first_row(drawn), drawn["responses"]["subject 0"]
    noise = np.random.default_rng(0).standard_normal(responses.shape)
    drawn |= {"responses": np.stack([noise, responses], 2), "axes": ["trials", "channels", "time"]}
    np.testing.assert_allclose(first_row(drawn, times=[-50, 50]), plain, atol=1e-3)
    early = first_row(drawn, times=[-50, 50], verdicts={"summary_window": [-100, 0]})
    assert not early[1] > 0


def test_one_bin_alone_gives_the_rows_of_no_time_axis():
    drawn = draw_two_models(PLANTED, 0)
    timed = {"responses": drawn["responses"]["subject 0"][..., None], "times": [50]}
    np.testing.assert_allclose(first_row(drawn | timed), first_row(drawn), atol=1e-6)


def test_the_other_subjects_may_be_silent_in_a_bin():
    drawn = draw_two_models(PLANTED, 0)
    own = drawn["responses"]["subject 0"]
    other = np.roll(own, PLANTED.images, axis=0) + np.random.default_rng(0).normal(size=own.shape)
    drawn["features"]["B"] = "baseline/other-subjects"
    plain = {"responses": {"own": own, "other": other}, "allow_shared_noise": True}
    timed = {"own": np.stack([own, own], 2), "other": np.stack([0 * other, other], 2)}
    found = first_row(drawn | plain | {"responses": timed, "times": [10, 30]})
    assert found[0] == pytest.approx(first_row(drawn | plain)[0], abs=1e-3)


def test_a_silent_bin_dilutes_nothing():
    drawn = draw_two_models(PLANTED, 0)
    responses, bases = drawn["responses"]["subject 0"], ["channel", "cka"]
    timed = {"axes": ["trials", "channels", "time"], "times": [10, 30]}
    timed |= {"responses": {"subject 0": np.stack([0 * responses, responses], 2)}}
    plain, found = analysed(drawn, bases=bases), analysed(drawn | timed, bases=bases)
    np.testing.assert_allclose(found.added[SCORES], plain.added[SCORES], atol=1e-3)
    assert found.missed["image"].tolist() == plain.missed["image"].tolist() != []


def test_drift_raises_the_upper_bound_far_enough():
    drawn = draw_two_models(TwoModels(0.3, images=300, channels=10), 0)
    steady, responses = first_row(drawn), drawn["responses"]["subject 0"]
    # Every repeat has the same order, and the same slow wave.
    wave = np.sin(np.arange(len(responses))[:, None] * 2 * np.pi / 100 + np.arange(10))
    value, _, high = first_row(drawn | {"responses": responses + wave})
    assert value < 0.6 * steady[0] < steady[0] * 0.9 < high


def test_stored_sketches_give_the_same_table(tmp_path):
    drawn = draw_two_models(TwoModels(0.3, images=60, layers=2, subjects=2), 0)
    results = analysed(drawn, bases=["channel", "rsa"], regions=["V1", "V2"] * 10)
    write_scores(tmp_path / "scores.h5", results.scores, results.options.analysis)
    stored = Sketched.of(results._pools, sketch_readers(tmp_path / "scores.h5"), None)
    assert set(results.added["replicates"]) == {"trials", "subjects"}
    pd.testing.assert_frame_equal(added_table(stored, results.ranking), results.added)


def test_missed_images_hold_across_repeats():
    rng = np.random.default_rng(0)
    latents, names = rng.standard_normal((200, 4)), [f"image {at}" for at in range(200)]
    signal = latents @ rng.uniform(0.2, 1, (4, 10))
    signal[[3, 4]] += np.array([[4], [-4]])
    trials = signal + rng.standard_normal((4, 200, 10))
    # As large an error in the mean, but from one trial.
    trials[0, 5] += 16
    seeds = [{"image": names, "layer": latents + 0.1 * rng.random((200, 4))} for _ in range(3)]
    drawn = {"features": seeds, "responses": trials.reshape(-1, 10), "images": names * 4}
    found = analysed(drawn).missed.set_index("image")["direction"].to_dict()
    assert found == {"image 3": "under-predicted", "image 4": "over-predicted"}


def test_neither_noise_nor_shrinkage_is_a_miss():
    rng, runs_with_any = np.random.default_rng(0), 0
    for _ in range(200):
        signal = rng.gamma(2, size=300)
        found = misses(rng.poisson(3 * signal, (3, 300)).astype(float), 0.1 * signal[None], 0)
        runs_with_any += found.reliable.any()
    assert runs_with_any <= 10


def test_an_error_that_drift_could_explain_has_zero_in_its_interval():
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(100)
    trials = signal + np.eye(100)[0] + 0.3 * rng.standard_normal((4, 100))
    for share, spans_zero in ((0, False), (0.3, True)):
        found = misses(trials, signal[None], share).rows([0])
        assert found.reliable
        assert (found.observed - found.predicted < found.half_width) == spans_zero
