"""The steps of docs/architecture.md, from responses to verdicts, with nothing but `stats`."""

import numpy as np

from integrated_reliability.stats.asymptote.bracket import asymptotes
from integrated_reliability.stats.asymptote.sample import Sample
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.design.trials import Trials
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.inference.verdicts import READOUT, Case, judge
from integrated_reliability.stats.reliability.intervals import Scores
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions


def test_a_right_and_a_wrong_channel_get_their_verdicts():
    rng, count, channels = np.random.default_rng(0), 600, np.arange(2)
    features = rng.standard_normal((count, 10), np.float32)
    signal = np.c_[features.sum(axis=1), features[:, 0] + 3 * rng.standard_normal(count)]
    responses = np.tile(signal, (4, 1)) + 2 * rng.standard_normal((4 * count, 2))

    names = [str(number) for number in range(count)]
    split = Split(names, names, np.arange(count) % 5, names)
    trials = Trials(responses, np.arange(4 * count).reshape(4, count), split)
    means, seed = trials.means(channels), Representation(features, names)
    targets = [means.values[split.training(fold)] for fold in range(split.count)]
    aligned = Aligned(encode([seed], split, targets), trials.single(split.tested, channels))
    found = correlate_dimensions([aligned], split.stimuli, {})
    scores = Scores.of(found.estimates, found.counts.repeats)
    sample = Sample.of(means, split.sample, split.cluster_numbers)
    (family,) = asymptotes([sample], [[seed.spectrum(split.sample)]], 10, [channels], names, 0)
    case = Case(READOUT, found.estimates, family.dimensions, scores, found.order, np.ones(2))

    judged = judge(case, margin=0.9, false_discovery_rate=0.05)
    assert judged.verdict.tolist() == ["reliability_limited", "network_mismatch"]
    np.testing.assert_allclose(judged.score, [1, 0.1**0.5], atol=0.1)
