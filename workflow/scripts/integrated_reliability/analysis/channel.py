"""The `channel` basis: each seed predicts each voxel or unit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.learning_curve import learning_curves
from integrated_reliability.alignment.population import Layer
from integrated_reliability.alignment.representation import Representation
from integrated_reliability.alignment.trials import filled
from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.scored import ALL_RANKS
from integrated_reliability.control.asymptote import LayerFit, ReadoutControl, draws_from
from integrated_reliability.control.family import FamilyResult
from integrated_reliability.control.scores import NO_CONTROL, Control
from integrated_reliability.reliability.statistics import Aligned, Statistics, correlate_dimensions

# Predictions, targets and samples held at once: 1 GB of float32. More channels go in blocks.
_BLOCK = 250_000_000


class Channels:
    """Model instances are the seeds' predictions, and brain instances the single trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._subject, self._settings = inputs.subject, inputs.settings
        regions, split = inputs.subject.responses.regions, inputs.subject.split
        # A channel that is in several regions is fitted once.
        self._channels = np.unique(np.concatenate(list(regions.values())))
        self._regions = {name: np.isin(self._channels, own) for name, own in regions.items()}
        self._means = inputs.subject.trials.means(self._channels)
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
        split, trials = self._subject.split, self._subject.trials
        per_channel = (len(layer.seeds) + trials.scored_repeats) * len(split.tested)
        if trials.drift.neighbours:
            # The neighbours, and what they are averaged from.
            per_channel += 4 * trials.scored_repeats * len(split.tested)
        step = max(1, _BLOCK // (per_channel + (4 * split.count + 3) * len(split.images)))
        blocks: list[Statistics] = []
        families: dict[str, list[FamilyResult]] = defaultdict(list)
        count = -(-len(self._channels) // step)
        ends = np.linspace(0, len(self._channels), count + 1).astype(int)
        for block in map(slice, ends, ends[1:]):
            statistics, results = self._measure_block(layer.seeds, block)
            blocks.append(statistics)
            for region, result in results.items():
                families[region].append(result)
        statistics = Statistics.concatenate(blocks)
        names = np.array(self._subject.responses.channels, object)[self._channels]
        curves = {}
        if self._draws:
            curves = learning_curves(layer.seeds[0], split, self._means.values, self._regions)
        for region, inside in self._regions.items():
            control: Control = NO_CONTROL
            if self._draws:
                control = ReadoutControl(families[region], {ALL_RANKS: slice(None)}, curves[region])
            elif self._settings.control:
                control = ReadoutControl.unmeasured()
            yield Measurement(
                region, names[inside].tolist(), statistics.only(region, ALL_RANKS), control
            )

    def _measure_block(
        self, seeds: Sequence[Representation], block: slice
    ) -> tuple[Statistics, dict[str, FamilyResult]]:
        split, means = self._subject.split, self._means.columns(block)
        pools = {region: inside[block] for region, inside in self._regions.items()}
        families = {name: _indices(inside) for name, inside in pools.items() if inside.any()}
        targets = [filled(means.values[split.training(fold)]) for fold in range(split.count)]
        results = {}
        if self._draws:
            fit = LayerFit(
                self._draws,
                [(means, draw.images) for draw in self._draws],
                list(families.values()),
                len(seeds),
                self._settings.least_readout_exponent,
            )
            predictions = encode(seeds, split, targets, fit.observe if self._reuses_folds else None)
            if not self._reuses_folds:
                fit.decompose(seeds)
            results = dict(zip(families, fit.finish(), strict=True))
            del fit
        else:
            predictions = encode(seeds, split, targets)
        del targets
        trials, channels = self._subject.trials, self._channels[block]
        nearby = trials.as_nearby(trials.nearby(split.tested, channels))
        aligned = Aligned(predictions, trials.single(split.tested, channels), nearby)
        return correlate_dimensions([aligned], split.stimuli, pools), results


def _indices(mask: np.ndarray) -> np.ndarray | slice:
    """Index a mask's entries, with a slice if they are a run: that spares a copy."""
    found = np.flatnonzero(mask)
    return slice(found[0], found[-1] + 1) if found[-1] - found[0] < len(found) else found
