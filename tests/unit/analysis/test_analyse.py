from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from integrated_reliability import InputError, RidgeGCV, analyse, analyse_all
from integrated_reliability.analysis import channel
from integrated_reliability.analysis.brain_components import decompose_region
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.stats.fit.model_components import decode, model_components
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.storage.responses import Responses
from tests.support.planted import pairwise

SMALL = Experiment(120, 60, features=12, channels=15, seeds=4)


def run(made, responses=None, images=None, **options):
    responses = made.responses[0] if responses is None else responses
    return analyse(
        made.features, responses, images or made.images, test_images=made.test_images, **options
    )


@pytest.mark.parametrize("channels", [15, 150])
def test_every_basis_equals_a_plain_implementation(channels):
    made = simulate_experiment(replace(SMALL, channels=channels), 0)
    seeds = [seed["layer"].astype(float) for seed in made.features]
    trials = made.responses[0].reshape(3, 180, -1).astype(float)
    mean = trials.mean(axis=0)[:120]

    def predict(predictors, targets):
        return np.array([RidgeGCV().fit(x[:120], targets).predict(x[120:]) for x in predictors])

    # Channels enter the PCs and the decoder in units of their training deviation.
    scaled, scaled_trials = mean / mean.std(axis=0), trials / mean.std(axis=0)
    brain_pca, model_pca = PCA(3, svd_solver="full").fit(scaled), PCA(3, svd_solver="full")
    scores = model_pca.fit_transform(seeds[0][:120])
    decoder = RidgeGCV().fit(scaled, scores)
    expected = {
        "channel": (predict(seeds, mean), trials[:, 120:]),
        "brain_pc": (
            predict(seeds, brain_pca.transform(scaled)),
            np.array([brain_pca.transform(trial[120:]) for trial in scaled_trials]),
        ),
        "model_pc": (
            predict(seeds[1:], scores),
            np.array([decoder.predict(t[120:]) for t in scaled_trials]),
        ),
    }
    table = run(made, analysis={"components": 3, "reference_seeds": 1})
    for basis, (models, brains) in expected.items():
        values = [pairwise(models[..., d], brains[..., d]) for d in range(models.shape[-1])]
        assert_allclose(
            table.loc[table.basis == basis, ["r_xx", "r_yy", "r_xy"]], values, atol=1e-4
        )
    own = model_pca.transform(seeds[0][120:])
    agreement = [
        [np.corrcoef(own[:, d], p[:, d])[0, 1] for p in expected["model_pc"][0]] for d in range(3)
    ]
    assert_allclose(
        table.universality[table.basis == "model_pc"], np.median(agreement, axis=1), atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("similarity", [1.0, 0.6])
def test_similarity_comes_back_through_the_fit(similarity):
    made = simulate_experiment(Experiment(9000, 1000, similarity=similarity), 0)
    table = run(made, bases=["channel"])
    assert table["corrected"].mean() == pytest.approx(similarity, abs=0.05)
    assert table["r_yy"].mean() == pytest.approx(0.3, abs=0.02)


def test_shuffled_image_labels_leave_no_similarity():
    made = simulate_experiment(Experiment(600, 0, features=30, channels=60), 0)
    shuffled = np.random.default_rng(0).permutation(made.images[:600]).tolist() * 3
    means = run(made, images=shuffled).groupby("basis")["r_xy"].mean()
    assert (means.abs() < 0.02).all()
    assert (run(made).groupby("basis")["r_xy"].mean() > 0.2).all()


def test_changing_test_images_changes_nothing_that_was_fitted():
    def held_out(changed):
        made = simulate_experiment(SMALL, 0)
        seeds, values = [seed["layer"] for seed in made.features], made.responses[0]
        if changed:
            values.reshape(3, 180, -1)[:, 150:] *= 50
            for seed in seeds:
                seed[150:] += 9
        is_test = np.isin(made.images, made.test_images)
        responses = Responses(values, made.images, ["c"] * 15, {}, is_test=is_test)
        subject = Subject.prepare("s", responses, responses, 5, 0)
        split, region = subject.split, decompose_region(subject.trials, np.arange(15)).folds
        seeds = [Representation(seed.astype("f4"), split.names) for seed in seeds]
        model = model_components(seeds, seeds, split, split, 2, 5)
        encoded = encode(seeds, split, [region[0].training_scores(5)])
        return encoded, region[0].held_out, model.predictions, decode(region, model)

    for before, after in zip(held_out(False), held_out(True), strict=True):
        assert_array_equal(before[..., :30, :], after[..., :30, :])
        assert not np.allclose(before, after, equal_nan=True)


def test_fold_means_do_not_leak_into_similarity():
    # Each group has its own offset, so every fold's training mean opposes its test mean.
    made = simulate_experiment(Experiment(400, 0, features=10, channels=40, similarity=0), 0)
    groups = np.array(made.images, int) // 80
    offsets = 5 * np.random.default_rng(0).normal(size=(5, 40))[groups]
    table = run(made, made.responses[0] + offsets, groups=groups, bases=["channel"])
    assert abs(table["r_xy"].mean()) < 0.03
    assert table["r_yy"].mean() == pytest.approx(0.3, abs=0.03)


def test_dead_and_patchy_channels_keep_their_rows_and_spare_the_rest():
    made = simulate_experiment(SMALL, 0)
    damaged = made.responses[0].copy()
    damaged[:, 0], damaged[:, 1], damaged[::7, 2] = 0.1, np.nan, np.nan
    table, before = run(made, damaged), run(made, bases=["channel"])
    assert table["r_xy"][:3].isna().tolist() == [True, True, False]
    assert table["r_xy"][3:].notna().all()
    assert_allclose(table["corrected"][3:15], before["corrected"][3:], atol=1e-5)


def test_blocks_of_channels_change_nothing(monkeypatch):
    made = simulate_experiment(SMALL, 0)

    def pooled():
        return analyse_all(made.features, made.responses[0], made.images, bases=["channel"]).pooled

    whole = pooled()
    monkeypatch.setattr(channel, "_BLOCK", 15_000)
    # Each block fits a readout of its own, which in a narrow layer shapes only these.
    from_readout = whole.filter(regex="asymptote_|control|exponent").columns
    blocks = pooled()
    pd.testing.assert_frame_equal(
        blocks.drop(columns=from_readout), whole.drop(columns=from_readout), atol=1e-5
    )
    assert abs(blocks["asymptote_low"] - whole["asymptote_low"]).max() < 0.02


def test_features_are_joined_by_name_not_by_row():
    made = simulate_experiment(SMALL, 0)
    shuffled = [{key: values[::-1] for key, values in seed.items()} for seed in made.features]
    pd.testing.assert_frame_equal(run(replace(made, features=shuffled)), run(made))


@pytest.mark.parametrize(
    ("seeds", "unknown"), [(1, {"channel", "brain_pc", "model_pc"}), (2, {"model_pc"})]
)
def test_r_xx_is_unknown_without_two_model_instances(seeds, unknown):
    table = run(simulate_experiment(replace(SMALL, seeds=seeds), 0))
    assert_array_equal(table["r_xx"].isna(), table["basis"].isin(unknown))
    assert table["r_xy"].notna().all()
    assert table["brain_corrected"].notna().mean() > 0.9


def test_averaged_data_says_that_r_yy_is_unknown():
    made = simulate_experiment(replace(SMALL, trials=1), 0)
    results = analyse_all(made.features, made.responses[0], made.images)
    for table in (results.reliability, results.pooled):
        assert table["r_xy"].notna().all()
        assert table["reason"].str.contains("r_yy is unknown").all()
    assert results.plan.empty


def test_without_the_control_no_mismatch_is_called():
    made = simulate_experiment(Experiment(600, 400, features=20, channels=30, similarity=0.3), 0)
    assert (run(made, bases=["channel"])["verdict"] == "mismatch").all()
    assert set(run(made, analysis={"control": False})["verdict"]) == {"undetermined"}


def test_identical_seeds_are_refused():
    made = simulate_experiment(SMALL, 0)
    with pytest.raises(InputError, match="'0' and '4' are identical"):
        run(replace(made, features=[*made.features, made.features[0]]))


def test_mistakes_are_named():
    made = simulate_experiment(SMALL, 0)
    with pytest.raises(InputError, match="539 entries for 540 trials"):
        run(made, images=made.images[1:])
    with pytest.raises(InputError, match="'nowhere'"):
        run(made, images=["nowhere", *made.images[1:]])
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        run(made, analysis={"fold": 3})
