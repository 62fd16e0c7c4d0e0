"""Images that differ in contrast, or that some channels lack. All of it is synthetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from integrated_reliability import analyse_all
from integrated_reliability.alignment.ridge import centre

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
    assert row["verdict"] != "reliability_limited"
    if row["brain_asymptote"] > 0.9:
        assert "the same images drive" in row["reason"]


def test_a_right_narrow_layer_still_passes_under_uneven_contrast():
    row = analysed(*with_contrast(50, 0.6, 1))[0].pooled.iloc[0]
    assert row["verdict"] == "reliability_limited"


def test_a_channel_that_lacks_kinds_of_image_is_scored_on_those_it_has():
    rng, kind = np.random.default_rng(0), np.arange(IMAGES) % 3
    features = np.hstack(
        [rng.standard_normal((IMAGES, 10)) * (kind == k)[:, None] for k in range(3)]
    )
    signal = 0.8 * standardised(features @ rng.standard_normal((30, 12)))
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
    assert row["brain_asymptote_low"] < 0.8
    assert row["verdict"] == "undetermined"
    assert "channels lack" in row["reason"]


@pytest.mark.parametrize(
    ("channels", "verdict"), [(3, "reliability_limited"), (60, "undetermined")]
)
def test_gaps_make_no_right_model_a_mismatch_in_brain_pcs(channels, verdict):
    rng, columns = np.random.default_rng(0), np.arange(60)
    features = rng.standard_normal((IMAGES, 10))
    lacks = ((rng.integers(6, size=(IMAGES, 1)) + columns) % 6 == 0) & (columns < channels)
    signal = features @ rng.standard_normal((10, 60))
    results, _ = analysed(features, signal, lacks, bases=["brain_pc"])
    assert results.pooled.iloc[0]["verdict"] == verdict
    assert not results.reliability["verdict"].str.endswith("mismatch").any()
