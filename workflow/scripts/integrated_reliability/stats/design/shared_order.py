"""Measure the noise that two subjects have in common, as when both had one order of trials.

Slow drift and the trace of earlier stimuli then fall on the same stimuli in both. One subject
predicts that part of the other's noise, which no model of the stimuli can.
"""

import numpy as np

from integrated_reliability.stats.blocks import evenly
from integrated_reliability.stats.design.trials import Trials

_STIMULI, _CHANNELS = 600, 256
# In standard errors. Noise along one pattern of channels passes this by chance once in 50,000.
_CREDIBLE = 12


def signal_and_noise(trials: Trials, stimuli: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """Give (2, sample, sample) products between a sample of the `stimuli`, where -1 is unseen.

    The first are of the sums of odd and even showings, and the second of their differences, which
    hold no signal. Both are 0 for a stimulus without a repeat.
    """
    stimuli = stimuli[evenly(len(stimuli), _STIMULI)]
    rows = np.where(stimuli >= 0, trials.rows[:, stimuli], -1)
    values = trials.gather(rows, channels[evenly(len(channels), _CHANNELS)]).astype(np.float64)
    values = np.ma.masked_invalid(values)
    values = (values - values.mean(axis=(0, 1))) / values.std(axis=(0, 1))
    if len(values) < 2:
        return np.zeros((2, len(stimuli), len(stimuli)), np.float32)
    odd, even = values[::2].mean(axis=0), values[1::2].mean(axis=0)
    parts = [own.anom(axis=0).filled(0).astype(np.float32) for own in (odd + even, odd - even)]
    return np.array([own @ own.T for own in parts])


def shared_noise(one: np.ndarray, other: np.ndarray, clusters: np.ndarray) -> float:
    """Give the share of two subjects' common variance that is noise; 0 unless it is credible.

    Args:
        one: one subject's `signal_and_noise`.
        other: the other's, on the same stimuli.
        clusters: (stimuli,) numbers. Noise within a cluster reaches no other fold.
    """
    clusters = clusters[evenly(len(clusters), _STIMULI)]
    whole, noise = (one * other * (clusters[:, None] != clusters)).astype(np.float64)
    # Without shared noise, each stimulus's difference is as likely to have the other sign.
    if noise.sum() <= _CREDIBLE * np.sqrt(2) * np.linalg.norm(noise):
        return 0.0
    return float(np.sqrt(noise.sum() / max(whole.sum(), noise.sum())))
