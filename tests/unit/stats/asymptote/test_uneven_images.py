"""Images that differ in contrast, or that some channels lack. All of it is synthetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import analyse_all
from integrated_reliability.stats.fit.ridge import centre

IMAGES, TRIALS = 420, 3


def standardised(values):
    return centre(values)[0] / values.std(axis=0)


def analysed(features, signal, lacks=False, **options):
    """Record `signal`, but where (images, channels) `lacks`. Give the results and the trials."""
    trials = signal + np.random.default_rng(1).standard_normal((TRIALS, *signal.shape))
    trials = np.vstack(np.where(lacks, np.nan, trials))
    names = np.arange(IMAGES)
    options = {"bases": ["channel"], "synthetic": True} | options
    seeds = [{"image": names, "layer": features}]
    return analyse_all(seeds, trials, np.tile(names, TRIALS), **options), trials


def with_contrast(units, spread, truth):
    """Give features and a brain that are both scaled by each image's contrast."""
    rng = np.random.default_rng(0)
    contrast = rng.lognormal(0, spread, (IMAGES, 1))
    own, foreign = (
        rng.standard_normal((2, IMAGES, units)) * contrast / np.arange(1, units + 1) ** 0.5
    )
    held, missed = (standardised(x @ rng.standard_normal((units, 50))) for x in (own, foreign))
    return own, truth * held + (1 - truth**2) ** 0.5 * missed


@pytest.mark.parametrize("units", [200, 2000])
@pytest.mark.parametrize("spread", [0.2, 0.6])
@pytest.mark.parametrize("truth", [0, 0.7])
def test_shared_contrast_does_not_pass_for_a_fit(units, spread, truth):
    row = analysed(*with_contrast(units, spread, truth))[0].pooled.iloc[0]
    assert row["brain_asymptote_low"] <= truth <= row["brain_asymptote_high"]
    assert row["verdict"] == "network_mismatch"
    assert row["brain_asymptote"] ** 2 == pytest.approx(truth**2, abs=0.08)


@pytest.mark.parametrize("units", [200, 2000])
def test_a_brain_that_ignores_contrast_is_no_linear_readout_of_features_that_follow_it(units):
    rng = np.random.default_rng(0)
    plain = rng.standard_normal((IMAGES, units)) / np.arange(1, units + 1) ** 0.6
    contrast = 0.12 ** rng.random((IMAGES, 1))
    signal = standardised(plain @ rng.standard_normal((units, 50)))
    row = analysed(plain * contrast, signal)[0].pooled.iloc[0]
    truth = contrast.mean() / np.sqrt(np.mean(contrast**2))
    assert row["brain_asymptote_low"] <= truth <= row["brain_asymptote_high"]
    assert row["brain_asymptote"] == pytest.approx(truth, abs=0.06)


@pytest.mark.parametrize("frames", [2, 4, 10])
@pytest.mark.parametrize("units", [30, 1000])
def test_frames_of_one_clip_do_not_pass_for_a_fit(frames, units):
    rng, clips = np.random.default_rng(0), IMAGES // frames
    steps = 0.25 * rng.standard_normal((clips, frames, units))
    features = np.vstack(rng.standard_normal((clips, 1, units)) + steps.cumsum(axis=1))
    signal = np.repeat(rng.standard_normal((clips, 50)), frames, axis=0)
    row = analysed(features, signal, twins="apart")[0].pooled.iloc[0]
    assert row["verdict"] != "reliability_limited"
    assert row["brain_asymptote_floor"] < 0.5


def test_a_white_readout_is_no_mismatch_and_is_told_what_would_settle_it():
    rng = np.random.default_rng(0)
    white = rng.standard_normal((IMAGES, 1500))
    signal = standardised(white @ rng.standard_normal((1500, 50)))
    row = analysed(white / np.arange(1, 1501) ** 0.75, signal)[0].pooled.iloc[0]
    assert (row["verdict"], row["reason_code"]) == ("undetermined", "extrapolated")
    assert row["brain_asymptote_floor"] < 0.6
    assert row["brain_asymptote_high"] == 1
    assert row["readout_exponent"] <= 0.25
    assert row["images_to_settle"] > IMAGES
    assert "under 380 units" in row["reason"]


def test_a_right_narrow_layer_still_passes_under_uneven_contrast():
    row = analysed(*with_contrast(50, 0.6, 1))[0].pooled.iloc[0]
    assert row["verdict"] == "reliability_limited"


def test_a_channel_that_lacks_kinds_of_image_is_scored_on_those_it_has():
    rng, kind = np.random.default_rng(0), np.arange(IMAGES) % 3
    features = np.hstack(
        [rng.standard_normal((IMAGES, 10)) * (kind == k)[:, None] for k in range(3)]
    )
    signal = 0.8 * standardised(features @ rng.standard_normal((30, 12)))
    held = np.array([signal[kind == channel % 3, channel].var() for channel in range(12)])
    share = held / (held + 0.36)
    signal += 0.6 * rng.standard_normal(signal.shape)
    results, trials = analysed(
        features, signal, kind[:, None] != np.arange(12) % 3, predictions=True
    )

    found = results.predictions["subject", "population", "layer"]
    images, folds = np.array(found.observed.images, int), np.array(found.observed.folds)
    pearson = [
        np.corrcoef(found.values[0][rows, channel], repeat[images[rows], channel])[0, 1]
        for repeat in np.split(trials, TRIALS)
        for channel in range(12)
        for rows in ((folds == fold) & (kind[images] == channel % 3) for fold in range(5))
    ]
    row = results.pooled.iloc[0]
    assert_allclose(row["r_xy"], np.mean(pearson), atol=0.015)
    assert row["brain_asymptote"] == pytest.approx(np.sqrt(share.mean()), abs=0.04)


@pytest.mark.parametrize("channels", [3, 30, 60])
@pytest.mark.parametrize(
    ("truth", "verdict"), [(1, "reliability_limited"), (0.7, "network_mismatch")]
)
def test_gaps_change_neither_the_scores_nor_the_verdict_of_brain_pcs(channels, truth, verdict):
    rng, columns = np.random.default_rng(0), np.arange(60)
    features, foreign = rng.standard_normal((2, IMAGES, 10))
    lacks = ((rng.integers(3, size=(IMAGES, 1)) + columns) % 3 == 0) & (columns < channels)
    signal = np.c_[truth * features, (1 - truth**2) ** 0.5 * foreign] @ rng.standard_normal(
        (20, 60)
    )
    options = {"bases": ["brain_pc"], "analysis": {"components": 20 if truth < 1 else 10}}
    whole, row = (
        analysed(features, signal, own, **options)[0].pooled.iloc[0] for own in (False, lacks)
    )
    assert row["verdict"] == verdict
    for score in ("brain_corrected", "brain_asymptote"):
        assert row[score] == pytest.approx(whole[score], abs=0.04)
