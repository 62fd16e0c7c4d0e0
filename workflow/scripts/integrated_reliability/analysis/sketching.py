"""Collect the sketches of the `channel` basis while its channels are fitted, block by block."""

from collections.abc import Mapping

import numpy as np

from integrated_reliability.analysis.scored import Site
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.inference.sketches import (
    BrainSketch,
    Sketch,
    sampled_channels,
    sketched_predictions,
)
from integrated_reliability.stats.reliability.correlations import YY
from integrated_reliability.stats.reliability.statistics import Aligned, Statistics

# A region's bins of time share the room of one sketch. More regions than this share theirs too.
_REGIONS = 4


class ChannelSketches:
    """`sites` has the positions of each one's channels."""

    def __init__(self, sites: Mapping[Site, np.ndarray], split: Split) -> None:
        values = len(split.tested) * max(len({time for _, time in sites}), len(sites) // _REGIONS)
        self._sites, self._split = sites, split
        self._kept = {
            site: sampled_channels(inside, values, site[1]) for site, inside in sites.items()
        }
        self._predictions: dict[Site, list[np.ndarray]] = {site: [] for site in sites}
        self._trials: dict[Site, list[np.ndarray]] = {site: [] for site in sites}
        self._brains: dict[Site, BrainSketch] = {}

    def collect(self, aligned: Aligned, block: slice) -> None:
        """Keep what is needed of one block of channels."""
        for site, kept in self._kept.items():
            own = np.sort(kept[(kept >= block.start) & (kept < block.stop)]) - block.start
            self._predictions[site].append(aligned.models.transpose(2, 0, 1)[own])
            if site not in self._brains:
                self._trials[site].append(aligned.brains[..., own])

    def finish(self, site: Site, statistics: Statistics, distinct: np.ndarray) -> Sketch:
        """Join one layer's blocks. `statistics` are those of all channels."""
        split, kept = self._split, self._kept[site]
        drawn = np.searchsorted(np.sort(kept), kept)
        if site not in self._brains:
            self._brains[site] = BrainSketch.of_channels(
                np.concatenate(self._trials.pop(site), axis=2)[..., drawn],
                statistics.estimates.values[kept, YY],
                split.stimuli,
                [split.names[stimulus] for stimulus in split.tested],
                len(self._sites[site]),
            )
        predictions, brain = np.concatenate(self._predictions[site])[drawn], self._brains[site]
        self._predictions[site].clear()
        scores = sketched_predictions(predictions.transpose(1, 2, 0), brain, split.stimuli)
        return Sketch(scores, distinct, brain)
