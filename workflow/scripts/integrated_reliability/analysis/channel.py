"""The `channel` basis: each seed predicts each voxel or unit."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import ceil

import numpy as np

from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import ALL_RANKS, Site
from integrated_reliability.analysis.sketching import ChannelSketches
from integrated_reliability.stats.asymptote.bracket import Family, asymptotes
from integrated_reliability.stats.asymptote.sample import Sample
from integrated_reliability.stats.design.trials import Trials, filled
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.stats.fit.learning_curve import learning_curves
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.inference.verdicts import ABSENT, READOUT
from integrated_reliability.stats.reliability.shared_noise import Nearby
from integrated_reliability.stats.reliability.statistics import (
    Aligned,
    Statistics,
    correlate_dimensions,
    in_runs,
)

# Predictions and targets held at once: 1 GB of float32. More channels go in blocks.
_BLOCK = 250_000_000


def _test_trials(trials: Trials, channels: np.ndarray) -> tuple[np.ndarray, Nearby | None]:
    tested = trials.split.tested
    return trials.single(tested, channels), trials.as_nearby(trials.nearby(tested, channels))


def _block_size(trials: Trials, channels: int, seeds: int) -> int:
    """Cut the channels into equal runs, each small enough to be fitted at once."""
    split = trials.split
    # With drift, there are also the neighbours, and what they are averaged from.
    instances = seeds + trials.scored_repeats * (5 if trials.drift.neighbours else 1)
    per_channel = instances * len(split.tested) + (2 * split.count + 3) * len(split.names)
    return ceil(channels / ceil(channels / max(1, _BLOCK // per_channel)))


class Channels:
    """Model instances are the seeds' predictions, and brain instances the single trials."""

    def __init__(self, inputs: Inputs) -> None:
        responses, split = inputs.subject.responses, inputs.subject.split
        self._split, self._settings, trials = split, inputs.settings, inputs.subject.trials
        # A channel that is in several regions is fitted once.
        sites = responses.region_columns()
        channels = np.unique(np.concatenate(list(sites.values())))
        self._names = np.array(responses.channels, object)[channels % len(responses.channels)]
        self._sites = {
            site: np.searchsorted(channels, np.unique(own)) for site, own in sites.items()
        }
        # A reliability is given only for responses of one bin, whose columns are their channels.
        self._given = None if responses.reliability is None else responses.reliability[channels]
        self._sketches = ChannelSketches(self._sites, split)
        self._unsampled = trials.means(channels)
        self._means = self._unsampled.values
        size = _block_size(trials, len(channels), len(inputs.features.seeds))
        self._pools = in_runs(self._sites, len(channels), size)
        self._blocks = [slice(start, start + size) for start in self._pools]
        self._test_trials = lambda at: _test_trials(trials, channels[self._blocks[at]])
        if split.count == 1:
            # A fixed test set has few of the trials, so a copy lets the rest go.
            self._test_trials = list(map(self._test_trials, range(len(self._blocks)))).__getitem__

    @cached_property
    def _sample(self) -> Sample | None:
        """Made for the first layer, when the driver has let the trials go."""
        means, rows = self._unsampled, self._split.sample
        del self._unsampled
        if not self._settings.control:
            return None
        sample = Sample.of(means, rows, self._split.cluster_numbers[rows])
        return sample if self._given is None else sample.with_reliability(self._given)

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        sample = self._sample
        blocks = (self._correlate(layer.seeds, position) for position in range(len(self._blocks)))
        statistics = Statistics.concatenate(blocks)
        families, curves = {}, {}
        if sample:
            families = self._asymptotes(sample, layer.seeds)
            curves = learning_curves(layer.seeds[0], self._split, self._means, self._sites)
        for site, inside in self._sites.items():
            yield Measurement(
                site,
                self._names[inside].tolist(),
                statistics.only(site, ALL_RANKS),
                READOUT if families else ABSENT,
                asymptotes={ALL_RANKS: families[site]} if families else {},
                learning=curves.get(site, np.empty((2, 0))),
                sketch=self._sketches.finish(site, statistics, layer.distinct),
            )

    def _correlate(self, seeds: Sequence[Representation], position: int) -> Statistics:
        """Fit and score one block of channels."""
        split, block = self._split, self._blocks[position]
        targets = (filled(self._means[split.training(fold), block]) for fold in range(split.count))
        given = None if self._given is None else self._given[block]
        aligned = Aligned(encode(seeds, split, targets), *self._test_trials(position), given)
        self._sketches.collect(aligned, block)
        return correlate_dimensions([aligned], split.stimuli, self._pools[block.start])

    def _asymptotes(self, sample: Sample, seeds: Sequence[Representation]) -> dict[Site, Family]:
        families = asymptotes(
            [sample],
            [(seed.spectrum(self._split.sample) for seed in seeds)],
            seeds[0].units if seeds[0].varies(self._split.sample) else 0,
            list(self._sites.values()),
            self._split.cluster_names,
            self._settings.least_readout_exponent,
        )
        return dict(zip(self._sites, families, strict=True))
