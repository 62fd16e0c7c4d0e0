"""The `channel` basis: each seed predicts each voxel or unit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.learning_curve import learning_curves
from integrated_reliability.alignment.population import Layer
from integrated_reliability.alignment.representation import Representation
from integrated_reliability.alignment.trials import TrialMeans, Trials, filled
from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.scored import ALL_RANKS
from integrated_reliability.control.asymptote import (
    LayerFit,
    ReadoutControl,
    draws_from,
    layer_gains,
)
from integrated_reliability.control.family import FamilyResult
from integrated_reliability.control.scores import NO_CONTROL, Control
from integrated_reliability.control.seeds import Gains
from integrated_reliability.reliability.shared_noise import Nearby
from integrated_reliability.reliability.statistics import Aligned, Statistics, correlate_dimensions
from integrated_reliability.storage.blocks import as_index

# Predictions, targets and samples held at once: 1 GB of float32. More channels go in blocks.
_BLOCK = 250_000_000


def _test_trials(trials: Trials, channels: np.ndarray) -> tuple[np.ndarray, Nearby | None]:
    tested = trials.split.tested
    return trials.single(tested, channels), trials.as_nearby(trials.nearby(tested, channels))


def _blocks(trials: Trials, channels: int, seeds: int) -> list[slice]:
    """Cut the channels into equal runs, each small enough to be fitted at once."""
    split = trials.split
    # With drift, there are also the neighbours, and what they are averaged from.
    instances = seeds + trials.scored_repeats * (5 if trials.drift.neighbours else 1)
    per_channel = instances * len(split.tested) + (4 * split.count + 3) * len(split.images)
    count = -(-channels // max(1, _BLOCK // per_channel))
    ends = np.linspace(0, channels, count + 1).astype(int)
    return list(map(slice, ends, ends[1:]))


class Channels:
    """Model instances are the seeds' predictions, and brain instances the single trials."""

    def __init__(self, inputs: Inputs) -> None:
        responses, split = inputs.subject.responses, inputs.subject.split
        self._split, self._settings, trials = split, inputs.settings, inputs.subject.trials
        # A channel that is in several regions is fitted once.
        channels = np.unique(np.concatenate(list(responses.regions.values())))
        self._names = np.array(responses.channels, object)[channels]
        self._regions = {name: np.isin(channels, own) for name, own in responses.regions.items()}
        self._means = trials.means(channels)
        self._blocks = _blocks(trials, len(channels), len(inputs.features.seeds))
        self._test_trials = lambda at: _test_trials(trials, channels[self._blocks[at]])
        if split.count == 1:
            # A fixed test set has few of the trials, so a copy lets the rest go.
            self._test_trials = list(map(self._test_trials, range(len(self._blocks)))).__getitem__
        sets = [split.training(fold) for fold in range(split.count)]
        # Ridge's own decompositions serve, unless groups put like images into one of them.
        self._reuses_folds = len(set(split.clusters)) == len(split.clusters)
        if not self._reuses_folds:
            sets = [np.arange(len(split.images))]
        self._draws = [draw for own in draws_from(sets, split.cluster_numbers) for draw in own]
        if not inputs.settings.control:
            self._draws = []

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        gains = layer_gains(layer.seeds, self._draws) if self._draws else None
        families: dict[str, list[FamilyResult]] = defaultdict(list)

        def measure_block(position: int) -> Statistics:
            block = self._blocks[position]
            pools = {region: inside[block] for region, inside in self._regions.items()}
            predictions, results = self._fit(layer.seeds, gains, self._means.columns(block), pools)
            for region, result in results.items():
                families[region].append(result)
            aligned = Aligned(predictions, *self._test_trials(position))
            return correlate_dimensions([aligned], self._split.stimuli, pools)

        statistics = Statistics.concatenate(map(measure_block, range(len(self._blocks))))
        curves = {}
        if self._draws:
            curves = learning_curves(layer.seeds[0], self._split, self._means.values, self._regions)
        for region, inside in self._regions.items():
            control: Control = NO_CONTROL
            if self._draws:
                control = ReadoutControl(families[region], {ALL_RANKS: slice(None)}, curves[region])
            elif self._settings.control:
                control = ReadoutControl.unmeasured()
            yield Measurement(
                region, self._names[inside].tolist(), statistics.only(region, ALL_RANKS), control
            )

    def _fit(
        self,
        seeds: Sequence[Representation],
        gains: Gains | None,
        means: TrialMeans,
        pools: Mapping[str, np.ndarray],
    ) -> tuple[np.ndarray, dict[str, FamilyResult]]:
        """Give a block's predictions and, with `gains`, each region's asymptotes."""
        split = self._split
        targets = (filled(means.values[split.training(fold)]) for fold in range(split.count))
        if gains is None:
            return encode(seeds, split, targets), {}
        families = {name: as_index(np.flatnonzero(own)) for name, own in pools.items() if own.any()}
        fit = LayerFit(
            self._draws,
            [(means, draw.images) for draw in self._draws],
            list(families.values()),
            len(seeds),
            gains,
            self._settings.least_readout_exponent,
        )
        predictions = encode(seeds, split, targets, fit.observe if self._reuses_folds else None)
        if not self._reuses_folds:
            fit.decompose(seeds)
        return predictions, dict(zip(families, fit.finish(), strict=True))
