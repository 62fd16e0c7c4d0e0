"""A basis that fits nothing: a region's mean response against a layer's mean activation."""

import numpy as np

from integrated_reliability.analysis.basis import Measurement
from integrated_reliability.analysis.scored import one_pool, rank_names
from integrated_reliability.stats.inference.verdicts import NOTHING_FITTED
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions


class MeanActivity:
    """Between trials. Between subjects, if it is given the summaries of all, on the same images."""

    def __init__(self, inputs, subjects=()):
        self.subject, self.subjects = inputs.subject, subjects

    def measure(self, layer):
        split = self.subject.split
        models = np.array([seed.values[split.tested, :].mean(1)[:, None] for seed in layer.seeds])
        for site, channels in self.subject.responses.region_columns().items():
            if self.subjects:
                brains = np.array([one.arrays[site, layer.name]["mean"] for one in self.subjects])
            else:
                brains = self.subject.trials.single(split.tested, channels).mean(-1, keepdims=True)
            statistics = correlate_dimensions(
                [Aligned(models, brains)], split.stimuli, one_pool(1), subjects=bool(self.subjects)
            )
            summary = {"mean": brains.mean(axis=0)}
            yield Measurement(site, rank_names(1), statistics, NOTHING_FITTED, summary=summary)
