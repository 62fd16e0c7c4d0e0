"""Averaged responses whose reliability was measured elsewhere.

Its error is unknown, and taken to be that of a split-half estimate on this many stimuli:
2 (1 - reliability) / sqrt(stimuli). It is unrelated to the other errors, and shared by channels as
far as their responses are.
"""

from dataclasses import replace

import numpy as np

from integrated_reliability.stats.reliability.correlations import YY, Influence
from integrated_reliability.stats.reliability.standardise import Stimuli, standardise


def given_error(scores: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """Give terms whose mean is 0 and has that error, from (stimuli, channels) z-scores."""
    sides = np.array([-2, 2], np.float32)
    terms = scores * np.random.default_rng(0).choice(sides, (len(scores), 1))
    return (terms - terms.mean(axis=0)) * np.nan_to_num(1 - reliability).astype(np.float32)


def with_given(
    influence: Influence, brains: np.ndarray, reliability: np.ndarray, stimuli: Stimuli
) -> Influence:
    """Take the (channels,) `reliability` as the r_yy of (1, stimuli, channels) `brains`."""
    scores, mask = (part[:, 0].T for part in standardise(brains, stimuli))
    values, by_stimulus = influence.values.copy(), influence.stimuli.copy()
    values[:, YY] = np.where(mask.any(axis=0), reliability, np.nan)
    terms = given_error(scores, reliability) / np.maximum(mask.sum(axis=0), 1)
    by_stimulus[:, YY] = stimuli.sum_clusters(terms.T)
    return replace(influence, values=values, stimuli=by_stimulus)
