"""The `brain_pc` basis: each seed predicts the principal components (PCs) of the responses."""

from collections.abc import Iterator, Sequence

import numpy as np

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.population import Layer
from integrated_reliability.alignment.representation import Representation
from integrated_reliability.alignment.trials import TrialMeans
from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.scored import ALL_RANKS, rank_bins, rank_names
from integrated_reliability.control.asymptote import (
    LayerFit,
    ReadoutControl,
    draws_from,
    layer_gains,
)
from integrated_reliability.control.scores import NO_CONTROL, Control
from integrated_reliability.reliability.statistics import Aligned, correlate_dimensions


class BrainPCs:
    """Model instances are the seeds' predictions, and brain instances the projected trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._split, self._settings = inputs.subject.split, inputs.settings
        limit, split = inputs.settings.components, inputs.subject.split
        leading = {region: own.leading(limit) for region, own in inputs.components.items()}
        # A region of constant channels has no PC.
        self._regions = {region: folds for region, (folds, _) in leading.items() if folds[0].rank}
        if not self._regions:
            return
        components = {region: inputs.components[region] for region in self._regions}
        self._nearby = {
            region: inputs.subject.trials.as_nearby(np.hstack(nearby))
            for region, (_, nearby) in leading.items()
            if nearby
        }
        # All regions' PCs side by side, so that each seed is decomposed once in a fold.
        self._targets = [
            np.hstack([folds[fold].training_scores(limit) for folds in self._regions.values()])
            for fold in range(split.count)
        ]
        self._crossed = {
            region: min(self._regions[region][0].rank, *(h.values.shape[1] for h in own.halves))
            for region, own in components.items()
        }
        self._halves = [
            TrialMeans.side_by_side(
                [
                    own.halves[half].columns(slice(self._crossed[region]))
                    for region, own in components.items()
                ]
            )
            for half in range(2)
        ]

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        if not self._regions:
            return
        split = self._split
        predictions = encode(layer.seeds, split, self._targets)
        controls = self._controls(layer.seeds)
        for region, folds in self._regions.items():
            count = folds[0].rank
            models, predictions = np.split(predictions, [count], axis=-1)
            brains = np.concatenate([fold.held_out for fold in folds], axis=1)
            aligned = Aligned(models, brains, self._nearby.get(region))
            yield Measurement(
                region,
                rank_names(count),
                correlate_dimensions([aligned], split.stimuli, rank_bins(count)),
                controls[region],
            )

    def _controls(self, seeds: Sequence[Representation]) -> dict[str, Control]:
        """Measure asymptotes on the halves. Each bin of ranks has a readout of its own."""
        split = self._split
        if not self._settings.control:
            return dict.fromkeys(self._regions, NO_CONTROL)
        draws = draws_from(split.halves, split.cluster_numbers)
        if not all(draws) or not any(self._crossed.values()):
            return dict.fromkeys(self._regions, ReadoutControl.unmeasured())
        bins, first = {}, 0
        for region, crossed in self._crossed.items():
            for name, members in rank_bins(self._regions[region][0].rank).items():
                if name != ALL_RANKS and members[:crossed].any():
                    bins[region, name] = first + np.flatnonzero(members[:crossed])
            first += crossed
        means = [
            (half, np.searchsorted(images, draw.images))
            for half, images, own in zip(self._halves, split.halves, draws, strict=True)
            for draw in own
        ]
        least = self._settings.least_readout_exponent
        both = [*draws[0], *draws[1]]
        gains = layer_gains(seeds, both)
        fit = LayerFit(both, means, list(bins.values()), len(seeds), gains, least)
        fit.decompose(seeds)
        results = dict(zip(bins, fit.finish(), strict=True))
        controls: dict[str, Control] = {}
        for region in self._regions:
            names = [name for own, name in results if own == region]
            pools = {name: slice(at, at + 1) for at, name in enumerate(names)}
            families = [results[region, name] for name in names]
            controls[region] = ReadoutControl(families, pools | {ALL_RANKS: slice(None)})
        return controls
