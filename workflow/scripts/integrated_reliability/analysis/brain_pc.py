"""The `brain_pc` basis: each seed predicts the principal components (PCs) of the responses."""

from collections.abc import Iterator

import numpy as np

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.population import Layer
from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.scored import rank_bins, rank_names
from integrated_reliability.control.encoding import BrainPCControl, plant
from integrated_reliability.reliability.statistics import Aligned, correlate_dimensions


class BrainPCs:
    """Model instances are the seeds' predictions, and brain instances the projected trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._subject, self._settings = inputs.subject, inputs.settings
        limit = inputs.settings.components
        self._regions = {
            region: [fold.leading(min(limit, *(each.rank for each in folds))) for fold in folds]
            for region, folds in inputs.components.items()
        }
        # All regions' PCs side by side, so that each seed is decomposed once in a fold.
        self._targets = [
            np.hstack([folds[fold].training_scores(limit) for folds in self._regions.values()])
            for fold in range(inputs.subject.split.count)
        ]

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        split, trials = self._subject.split, self._subject.trials
        planted = plant(layer.seeds, trials, self._settings, weak_too=True)
        predictions = encode(layer.seeds, split, self._targets, planted)
        for region, folds in self._regions.items():
            count = folds[0].rank
            models, predictions = np.split(predictions, [count], axis=-1)
            brains = np.concatenate([fold.held_out for fold in folds], axis=1)
            yield Measurement(
                region,
                rank_names(count),
                correlate_dimensions([Aligned(models, brains)], split.stimuli, rank_bins(count)),
                BrainPCControl(planted, trials, folds) if planted else None,
            )
