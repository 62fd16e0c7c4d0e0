"""Averaged responses with a given reliability. All of it is synthetic."""

import numpy as np
import pytest

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment
from integrated_reliability.validation.arrays import coverage


def averaged(similarity):
    """Give the rows of four trials' means, with their split-half reliability, and of the trials."""
    made = simulate_experiment(Experiment(400, 0, 30, 100, 3, 4, similarity=similarity), 0)
    trials = made.responses[0].reshape(4, 400, 100)
    first, second = trials[:2].mean(axis=0), trials[2:].mean(axis=0)
    halves = np.diag(np.corrcoef(first.T, second.T), 100)
    reliability = np.append(np.nan, (2 * halves / (1 + halves))[1:])
    return (
        analyse_all(made.features, values, names, bases=["channel"], **given)
        for values, names, given in (
            (trials.mean(axis=0), made.images[:400], {"reliability": reliability}),
            (made.responses[0], made.images, {}),
        )
    )


@pytest.mark.parametrize(("truth", "verdict"), [(1, "reliability_limited"), (0.6, "mismatch")])
def test_averages_with_a_reliability_get_the_scores_of_their_trials(truth, verdict):
    means, trials = averaged(truth)
    for score in ("corrected", "asymptote", "brain_asymptote_floor"):
        assert means.pooled[score][0] == pytest.approx(trials.pooled[score][0], abs=0.02)
    assert means.pooled["verdict"][0] == verdict
    assert coverage(means.reliability[1:], "asymptote", truth)[0] >= 0.92
    assert means.reliability["reason_code"][0] == "no_repeats"
