"""Synthetic subjects, who share a known part of their signal."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from integrated_reliability import InputError, analyse_all

OTHERS = {"others": "baseline/other-subjects"}
CHANNEL = {"bases": ["channel"]}


def study(shared=1.0, subjects="abcd", images=300, repeats=3, seed=0, one_order=False, drift=0.0):
    """Each channel has a signal of variance 1, of which all subjects have the share `shared`."""
    rng = np.random.default_rng(seed)
    common, responses, shown = rng.normal(size=(images, 5)), {}, {}

    def channels(latents, count):
        weights = rng.normal(size=(latents.shape[1], count))
        return latents @ (weights / np.linalg.norm(weights, axis=0))

    order = None
    for number, name in enumerate(subjects):
        count = 24 + 2 * number
        own = channels(rng.normal(size=(images, 5)), count)
        signal = shared**0.5 * channels(common, count) + (1 - shared) ** 0.5 * own
        if order is None or not one_order:
            order = np.concatenate([rng.permutation(images) for _ in range(repeats)])
        time = np.linspace(0, 1, len(order))[:, None]
        slow = channels(2**0.5 * np.cos(np.pi * time * np.arange(4, 10) + rng.random(6)), count)
        responses[name] = signal[order] + rng.normal(size=slow.shape) + drift * slow
        shown[name] = order.astype(str)
    return responses, shown, [{"image": np.arange(images), "layer": common}]


def pooled(*arguments, **options):
    table = analyse_all(*arguments, **options).pooled
    return table.query("ranks == 'all' and subject != 'all subjects'")


@pytest.mark.parametrize("shared", [1.0, 0.5, 0.0])
def test_the_corrected_score_is_the_root_of_the_shared_signal(shared):
    responses, images, _ = study(shared)
    table = pooled(OTHERS, responses, images, **CHANNEL)
    assert table["subject"].tolist() == list("abcd")
    assert (table["n_models"] == 3).all()
    if shared:
        assert table["corrected"].mean() == pytest.approx(shared**0.5, abs=0.04)
        assert (table["asymptote_low"] <= shared**0.5).all()
        assert (table["asymptote_high"] >= shared**0.5).all()
        assert (table["brain_corrected"] < table["corrected"]).all()
    else:
        # A subject who had a part in its own prediction would score far above 0.
        assert table["r_xy"].abs().max() < 0.05


def test_it_is_the_same_as_giving_the_others_means_as_features():
    responses, images, _ = study(0.7, "abc", 100)
    seeds = []
    for name in "bc":
        trials = pd.DataFrame(responses[name] / responses[name].std(axis=0))
        means = trials.groupby(images[name]).mean()
        seeds.append({"image": means.index.to_numpy(str), "layer": means - means.mean()})
    bases = ["channel", "brain_pc", "model_pc", "cka", "rsa"]
    responses["c"] *= np.geomspace(1e-6, 1e6, 28)
    ours = pooled(OTHERS, responses, images, bases=bases)
    assert set(ours["replicates"]) == {"trials"}
    bases.remove("model_pc")
    by_hand = pooled(seeds, responses["a"], images["a"], bases=bases)
    columns = ["r_xx", "r_xy", "r_yy", "corrected"]
    np.testing.assert_allclose(ours.query("subject == 'a'")[columns], by_hand[columns], atol=1e-3)


def test_a_region_is_predicted_from_the_same_region_alone():
    (same, images, _), (apart, _, _) = study(1.0, "abc"), study(0.0, "abc")
    responses = {name: np.c_[same[name][:, :24], apart[name][:, :24]] for name in same}
    regions = {name: {"same": range(24), "apart": range(24, 48)} for name in same}
    regions["a"]["only in a"] = range(5)
    # Were channels taken by position, `swapped` would be predicted well.
    for name, members in zip("ab", (range(24), range(24, 48)), strict=True):
        regions[name]["swapped"] = members
    table = pooled(OTHERS, responses, images, regions=regions, **CHANNEL)
    scores = table.query("subject == 'a'").set_index("region")["brain_corrected"]
    assert set(scores.index) == {"same", "apart", "swapped"}
    assert scores["same"] > 0.9
    assert scores[["apart", "swapped"]].abs().max() < 0.1


def test_with_two_subjects_only_the_brains_ceiling_applies_and_one_is_refused():
    responses, images, _ = study(1.0, "ab", 100)
    table = pooled(OTHERS, responses, images, **CHANNEL)
    assert table["r_xx"].isna().all()
    assert (table["brain_corrected"] > 0.85).all()
    with pytest.raises(InputError, match="needs two subjects"):
        analyse_all(OTHERS, responses["a"], images["a"])


def test_a_few_gaps_keep_the_subjects_images_and_its_rank():
    responses, images, model = study()
    responses["b"][np.isin(images["b"], ["1", "2", "3"])] = np.nan
    responses["c"][np.random.default_rng(0).random(responses["c"].shape) < 0.3] = np.nan
    responses["c"][:, 0], responses["c"][:, 1] = np.nan, 7
    results = analyse_all(OTHERS | {"model": model}, responses, images, **CHANNEL)
    row = results.pooled.query("subject == 'a' and population == 'others'").iloc[0]
    assert row["n_stimuli"] == 300
    assert row["corrected"] == pytest.approx(1, abs=0.04)
    assert results.ranking["population"].tolist() == ["model", "others"]


def test_subjects_who_share_only_their_test_set_are_scored_on_it_and_not_ranked():
    responses, images, model = study(subjects="abc", images=450)
    for number, name in enumerate(responses):
        image = images[name].astype(int)
        kept = (image < 150) | (image % 3 == number)
        responses[name], images[name] = responses[name][kept], images[name][kept]
    populations = OTHERS | {"model": model}
    results = analyse_all(populations, responses, images, test_images=range(150), **CHANNEL)
    own = results.pooled.query("population == 'others'")
    assert (own["n_stimuli"] == 150).all()
    assert own["corrected"].iloc[-1] == pytest.approx(1, abs=0.05)
    assert results.ranking["population"].tolist() == ["model"]


def test_a_subject_whose_images_no_other_saw_is_refused():
    responses, images, _ = study(subjects="abc", images=60)
    images["c"] = np.char.add("own", images["c"])
    with pytest.raises(InputError, match=r"No other subject has .* of 'c'"):
        analyse_all(OTHERS, responses, images)


def test_rdms_take_the_place_of_features():
    rng = np.random.default_rng(0)
    common = pdist(rng.normal(size=(60, 4)))
    rdms, images = {}, {}
    for name in "abcd":
        own = 0.5**0.5 * (common + pdist(rng.normal(size=(60, 4))))
        rdms[name], images[name] = own + 0.5 * rng.normal(size=(2, len(own))) + 5, range(60)
    options = {"bases": ["rsa"], "analysis": {"rsa_comparison": "pearson"}}
    table = pooled(OTHERS, rdms=rdms, images=images, **options).query("subject == 'a'")
    expected = [
        np.corrcoef(session, sum(one / one.std() for one in rdms[other]))[0, 1]
        for session in rdms["a"]
        for other in "bcd"
    ]
    assert table["r_xy"].item() == pytest.approx(np.mean(expected), abs=1e-3)
    assert table["corrected"].item() == pytest.approx(0.5**0.5, abs=0.1)


def test_drift_under_one_order_of_trials_is_refused_since_it_raises_the_score():
    def score(allow=False, **design):
        responses, images, _ = study(0.5, "abc", **design)
        table = pooled(OTHERS, responses, images, allow_shared_noise=allow, **CHANNEL)
        return table["corrected"].mean()

    assert score(one_order=True) == pytest.approx(0.5**0.5, abs=0.05)
    assert score(drift=1.5) < 0.5**0.5 + 0.05
    assert score(allow=True, one_order=True, drift=1.5) > 0.5**0.5 + 0.15
    with pytest.raises(InputError, match="one order of trials"):
        score(one_order=True, drift=1.5)


def test_a_bin_of_time_is_predicted_from_the_same_bin():
    (same, images, _), (apart, _, _) = study(1.0, "abc"), study(0.0, "abc", seed=1)
    responses = {name: np.dstack([same[name], same[name], apart[name]]) for name in same}
    # The first bin's signal is in the others' second bin too, but not in their first.
    for name in "bc":
        responses[name] = responses[name][..., [2, 1, 0]]
    table = pooled(OTHERS, responses, images, times=[0, 50, 100], **CHANNEL)
    scores = table.query("subject == 'a'").dropna(subset="time").set_index("time")["r_xy"]
    assert scores[50] > 0.6
    assert scores[[0, 100]].abs().max() < 0.05


def test_a_run_that_would_have_no_rows_is_refused():
    responses = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 60, 4)), strict=True))
    with pytest.raises(InputError, match="Add 'channel'"):
        analyse_all({"others": "baseline/other-subjects"}, responses, range(60), bases=["model_pc"])
