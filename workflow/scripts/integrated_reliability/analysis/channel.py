"""The `channel` basis: each seed predicts each voxel or unit."""

from collections.abc import Iterator

import numpy as np

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.population import Layer
from integrated_reliability.alignment.trials import filled
from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.scored import ALL_RANKS
from integrated_reliability.control.encoding import ChannelControl, channel_noise, plant
from integrated_reliability.reliability.statistics import Aligned, Statistics, correlate_dimensions

# Predictions and targets held at once: 1 GB of float32. More channels than that go in blocks.
_BLOCK = 250_000_000


class Channels:
    """Model instances are the seeds' predictions, and brain instances the single trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._subject, self._settings = inputs.subject, inputs.settings
        regions = inputs.subject.responses.regions
        # A channel that is in several regions is fitted once.
        self._channels = np.unique(np.concatenate(list(regions.values())))
        self._regions = {name: np.isin(self._channels, own) for name, own in regions.items()}
        averages, counts = inputs.subject.trials.averaged(self._channels)
        # By a power of two, which changes no digit, so that float32 can square any channel's unit.
        exponents = np.frexp(np.fmax.reduce(np.abs(averages)))[1]
        self._averages = np.ldexp(averages, -exponents, out=averages)
        self._noise = channel_noise(counts[inputs.subject.split.ever_training])

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        split, trials = self._subject.split, self._subject.trials
        planted = plant(layer.seeds, trials, self._settings)
        per_channel = (len(layer.seeds) + trials.scored_repeats) * len(split.tested)
        step = max(1, _BLOCK // (per_channel + 2 * split.count * len(split.images)))
        blocks: list[Statistics] = []
        for start in range(0, len(self._channels), step):
            block = slice(start, start + step)
            targets = [
                filled(self._averages[split.training(fold), block]) for fold in range(split.count)
            ]
            aligned = Aligned(
                encode(layer.seeds, split, targets, None if blocks else planted),
                trials.single(split.tested, self._channels[block]),
            )
            pools = {region: inside[block] for region, inside in self._regions.items()}
            blocks.append(correlate_dimensions([aligned], split.stimuli, pools))
            del targets, aligned
        statistics = Statistics.concatenate(blocks)
        names = np.array(self._subject.responses.channels, object)[self._channels]
        for region, inside in self._regions.items():
            yield Measurement(
                region,
                names[inside].tolist(),
                statistics.only(region, ALL_RANKS),
                ChannelControl(planted, self._noise.select(inside)) if planted else None,
            )
