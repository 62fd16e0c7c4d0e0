"""The `model_pc` basis: other seeds and the brain predict a reference seed's PCs.

Its score says how well the brain decodes each PC. That rises with the number of channels, which
average away whatever else they carry, so it is no test of the model and gets no verdict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import Site, SubjectSummary, rank_bins, rank_names
from integrated_reliability.analysis.subject import positions
from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.fit.model_components import (
    ModelComponents,
    decode,
    model_components,
)
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.inference.verdicts import DECODED
from integrated_reliability.stats.reliability.shared_noise import Nearby
from integrated_reliability.stats.reliability.standardise import (
    FEWEST_STIMULI,
    Stimuli,
    standardise,
)
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions


class ModelPCs:
    """Model instances are the other seeds' predictions, and brain instances the decoded trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region.

        The subject decodes the PCs of its own images, so its scores do not depend on who is listed
        first. For the comparison between subjects it decodes the first subject's PCs too.
        """
        subject = self._inputs.subject
        common = model = _fit(self._inputs, layer, layer.seeds, subject.split)
        if subject.anchor.names != subject.split.names:
            common = _fit(self._inputs, layer, layer.on_anchor, subject.anchor)
        # A layer that is constant on a fold's training images has no PC.
        if not (model.truth.size and common.truth.size):
            return
        for site, components in self._inputs.components.items():
            decoded = decode(components.folds, model)
            nearby = []
            if components.nearby:
                nearby = list(map(subject.trials.as_nearby, decode(components.nearby_folds, model)))
            stimuli = subject.split.stimuli
            measurement = _measure(site, model, decoded, stimuli, nearby, subjects=False)
            if subject.comparable:
                decoded = decoded if common is model else decode(components.folds, common)
                measurement = replace(measurement, summary={"decoded": _mean_of_trials(decoded)})
            yield measurement


class ModelPCsBetweenSubjects:
    """Brain instances are the subjects, on the first one's test images that two of them saw."""

    def __init__(self, inputs: Inputs, subjects: Sequence[SubjectSummary]) -> None:
        self._inputs, self._subjects = inputs, subjects
        wanted = inputs.test_pictures
        self._rows = np.array([positions(wanted, subject.pictures) for subject in subjects])

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region that two subjects have."""
        split = self._inputs.subject.split
        model, stimuli = _fit(self._inputs, layer, layer.seeds, split), split.stimuli
        for site in dict.fromkeys(at for one in self._subjects for at, _ in one.arrays):
            key = (site, layer.name)
            rows = self._rows[[key in subject.arrays for subject in self._subjects]]
            rows[:, (rows >= 0).sum(axis=0) < 2] = -1
            if (rows >= 0).any(axis=0).sum() < FEWEST_STIMULI:
                continue
            each = [subject.arrays[key] for subject in self._subjects if key in subject.arrays]
            decoded = _stack([one["decoded"] for one in each], rows)
            yield _measure(site, model, decoded, stimuli, subjects=True)


def _fit(
    inputs: Inputs, layer: Layer, on_anchor: Sequence[Representation], anchor: Split
) -> ModelComponents:
    """Fit PCs on the `anchor`'s images, and score the subject's."""
    split, settings = inputs.subject.split, inputs.settings
    return model_components(
        layer.seeds, on_anchor, split, anchor, settings.reference_seeds, settings.components
    )


def _measure(
    site: Site,
    model: ModelComponents,
    decoded: np.ndarray,
    stimuli: Stimuli,
    nearby: Sequence[Nearby | None] = (),
    *,
    subjects: bool,
) -> Measurement:
    """Correlate (references, instances, test images, PCs) decodings with the seeds' predictions."""
    count = model.truth.shape[-1]
    views = [Aligned(*parts) for parts in zip_longest(model.predictions, decoded, nearby)]
    return Measurement(
        site,
        rank_names(count),
        correlate_dimensions(views, stimuli, rank_bins(count), subjects=subjects),
        DECODED,
        _universality(model, stimuli) if model.predictions.shape[1] > 1 else None,
    )


def _universality(model: ModelComponents, stimuli: Stimuli) -> np.ndarray:
    """Give the median correlation of a reference's PC with the other seeds' predictions of it."""
    medians = []
    for reference, (truth, predictions) in enumerate(
        zip(model.truth, model.predictions, strict=True)
    ):
        own, _ = standardise(truth[None], stimuli)
        others, _ = standardise(np.delete(predictions, reference, axis=0), stimuli)
        medians.append(np.median(np.vecdot(others, own), axis=1) / len(truth))
    return np.mean(medians, axis=0)


def _mean_of_trials(decoded: np.ndarray) -> np.ndarray:
    """Average (references, repeats, test images, PCs) into one instance."""
    counts = (~np.isnan(decoded)).sum(axis=1, keepdims=True, dtype=np.float32)
    return np.nansum(decoded, axis=1, keepdims=True) / np.where(counts > 0, counts, np.nan)


def _stack(decodings: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Join (references, 1, images, PCs) arrays by (subjects, images) `rows`; -1 is missing."""
    stacked = np.hstack([values[:, :, own] for values, own in zip(decodings, rows, strict=True)])
    stacked[:, rows < 0] = np.nan
    return stacked
