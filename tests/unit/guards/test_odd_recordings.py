"""Valid but odd recordings, all synthetic, pass every guard with no key."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.stats import rankdata

from integrated_reliability.guards.codes import mask_codes
from integrated_reliability.guards.recordings import copied_subjects, refuse_copied_trials

IMAGES, REPEATS = 120, 4


def zscored(values, sessions):
    parts = values.reshape(sessions, -1, values.shape[1])
    deviation = parts.std(axis=1, keepdims=True)
    centred = parts - parts.mean(axis=1, keepdims=True)
    return (centred / np.where(deviation > 0, deviation, np.nan)).reshape(values.shape)


def smooth(values, width):
    return gaussian_filter1d(values, width, axis=1) * np.sqrt(width)


def gains(signal, rng):
    return np.exp(rng.normal(size=signal.shape[1]))


# From the signal s, noise n and a generator.
KINDS = {
    "sparse": lambda s, n, rng: rng.poisson(0.05 * np.exp(s)),
    "very sparse": lambda s, n, rng: rng.poisson(0.004 * np.exp(s)),
    "rates": lambda s, n, rng: 10 * rng.poisson(0.3 * np.exp(s)),
    "states": lambda s, n, rng: rng.poisson(np.exp(s) * rng.exponential(size=(len(s), 1)) ** 2),
    "z-scored spikes": lambda s, n, rng: zscored(rng.poisson(0.05 * np.exp(0.7 * s)), 2),
    "z-scored by run": lambda s, n, rng: zscored(rng.poisson(0.05 * np.exp(0.7 * s)), 16),
    "deconvolved": lambda s, n, rng: (
        (rng.random(s.shape) < 0.02 * gains(s, rng) * np.exp(0.7 * s)) * (1 + n / 5).clip(0.5)
    ),
    "less a baseline": lambda s, n, rng: (
        5 * rng.poisson(0.5 * gains(s, rng) * np.exp(s)) - 10 * rng.poisson(0.3, s.shape)
    ),
    "assemblies": lambda s, n, rng: rng.poisson(
        np.where(rng.random((len(s), 10)) < 0.1, 1.5, 0.01)[:, np.arange(s.shape[1]) // 10]
    ).clip(0, 1),
    "binary": lambda s, n, rng: s + n / 2 > 1,
    "quantised": lambda s, n, rng: np.round(2 * (s + n / 3)),
    "clipped": lambda s, n, rng: (s + n).clip(-3, 3),
    "rectified": lambda s, n, rng: np.maximum(s + n, 0),
    "ranks": lambda s, n, rng: rankdata(s + n, axis=0),
    "cauchy": lambda s, n, rng: s + rng.standard_cauchy(s.shape),
    "lognormal": lambda s, n, rng: np.exp(2 * s + n),
    "smooth": lambda s, n, rng: smooth(s + n, 30),
    "smooth and quantised": lambda s, n, rng: smooth(s + n, 15).round(2),
    "very reliable": lambda s, n, rng: s + 0.02 * n,
    "reliable and quantised": lambda s, n, rng: (s + 0.05 * n).round(1),
    "gaps beside a constant": lambda s, n, rng: np.c_[
        np.where(np.arange(len(s))[:, None] % 37, s + n, np.nan)[:, 1:], np.full(len(s), 5.5)
    ],
    "large baselines": lambda s, n, rng: s + n + 1e4 * gains(s, rng),
}


def recording(kind, channels, seed):
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(IMAGES) for _ in range(REPEATS)])
    signal = rng.normal(size=(IMAGES, channels))[order]
    values = KINDS[kind](signal, rng.normal(size=signal.shape), rng)
    return values.astype(np.float32), order.astype(str).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_no_guard_refuses_or_changes_it(kind):
    for channels in (1, 3, 20, 100):
        subjects = [(str(seed), *recording(kind, channels, seed)) for seed in range(2)]
        for name, values, images in subjects:
            checked = values.copy()
            assert mask_codes(checked, images, list(map(str, range(channels))), name) == 0
            refuse_copied_trials(checked, images, name)
            np.testing.assert_array_equal(checked, values)
        assert list(copied_subjects(subjects)) == []


@pytest.mark.parametrize("kind", ["cauchy", "lognormal", "smooth", "very reliable"])
@pytest.mark.parametrize("channels", [5, 40])
def test_one_pasted_trial_is_refused_where_values_never_tie(kind, channels):
    values, images = recording(kind, channels, 0)
    with pytest.raises(ValueError, match=r"trial 481 .* is a copy of trial 8,"):
        refuse_copied_trials(np.r_[values, values[7:8]], [*images, images[7]], "y")


@pytest.mark.parametrize("kind", ["rates", "states", "less a baseline", "rectified", "quantised"])
def test_three_pasted_trials_are_refused_where_values_tie(kind):
    values, images = recording(kind, 60, 0)
    with pytest.raises(ValueError, match="is a copy of trial"):
        refuse_copied_trials(np.r_[values, values[7:10]], images + images[7:10], "y")


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"very sparse"}))
def test_a_pasted_run_of_it_is_still_refused(kind):
    values, images = recording(kind, 60, 0)
    with pytest.raises(ValueError, match=r"is a copy of trial.*allow_copies"):
        refuse_copied_trials(np.r_[values, values[:60]], images + images[:60], "y")


@pytest.mark.parametrize("channels", [1, 3, 19, 25])
@pytest.mark.parametrize(("gain", "offset"), [(200, 0), (1e4, 0), (1e7, 0), (1e13, 0), (1, 1e8)])
def test_channels_in_other_units_neither_make_nor_hide_a_copy(channels, gain, offset):
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(200) for _ in range(3)])
    signal = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 40))
    values, images = signal[order] + 2 * rng.normal(size=(600, 40)), order.astype(str).tolist()
    values[:, :channels] = gain * values[:, :channels] + offset
    refuse_copied_trials(values, images, "y")
    with pytest.raises(ValueError, match=r"trial 601 .* is a copy of trial 8,"):
        refuse_copied_trials(np.r_[values, 3 * values[7:8]], [*images, images[7]], "y")
