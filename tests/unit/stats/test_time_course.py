"""Error control over bins, on means of synthetic Gaussian stimuli."""

import numpy as np
import pytest
from scipy import stats

from integrated_reliability.stats.inference.time_course import _each_level, above_zero, may_be_peak
from integrated_reliability.stats.reliability.correlations import Influence


def noise(rng, bins, memory, stimuli=100):
    lags = abs(np.subtract.outer(range(bins), range(bins)))
    return np.linalg.cholesky(memory**lags) @ rng.normal(size=(bins, stimuli))


def course(values):
    """Take the mean of (bins, stimuli) values as all three correlations."""
    values = np.repeat(values[:, None], 3, axis=1)
    mean, none = values.mean(axis=-1), np.empty((len(values), 3, 0, values.shape[-1]))
    return Influence(mean, (values - mean[..., None]) / values.shape[-1], none, none)


@pytest.mark.parametrize("memory", [0.0, 0.95])
def test_the_level_holds_all_bins_as_scipys_joint_normal_says(memory):
    stimuli = noise(np.random.default_rng(0), 8, memory, 300)
    critical = stats.norm.isf(_each_level(stimuli, 0.05))
    joint = stats.multivariate_normal(cov=np.corrcoef(stimuli), seed=0, abseps=1e-3)
    assert joint.cdf(np.full(8, critical)) == pytest.approx(0.95, abs=0.008)


def test_correlated_noise_is_seldom_marked_in_any_layer():
    rng = np.random.default_rng(0)
    runs = [above_zero([course(noise(rng, 10, 0.9)) for _ in "abc"], 1) for _ in range(200)]
    assert 1 <= np.any(runs, axis=(1, 2)).sum() <= 10


def test_a_peak_that_barely_stands_out_is_kept_and_low_bins_are_not():
    rng, truth = np.random.default_rng(0), np.r_[-1, np.zeros(15), 0.01][:, None]
    kept = np.mean([may_be_peak(course(truth + noise(rng, 17, 0.5)), 1) for _ in range(200)], 0)
    assert kept[-1] >= 0.92
    assert kept[0] == 0
