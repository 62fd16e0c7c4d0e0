"""The held-out predictions behind the `channel` basis, in the unit of the responses."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from integrated_reliability.analysis.population import Layer, Population
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.stats.design.trials import filled, scaling_exponents
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.storage.predictions import LayerPredictions, Observed


def predict(
    subject: Subject, population: Population
) -> tuple[Observed, Iterator[LayerPredictions]]:
    """Give the test images' mean responses, and an iterator that fits one seed at a time."""
    split, responses = subject.split, subject.responses
    means, _ = subject.trials.averaged(np.arange(responses.values.shape[1]))
    bins = () if responses.times is None else (len(responses.times),)
    shape = (len(split.tested), *bins, len(responses.channels))
    observed = Observed(
        means[split.tested].reshape(shape),
        [split.names[image] for image in split.tested],
        responses.channels,
        split.folds[split.tested],
        population.synthetic or bool(responses.metadata.get("synthetic")),
        responses.times,
    )
    # By a power of two, which is exact, so that float32 can square responses of any unit.
    exponents = -scaling_exponents(means)
    means = np.ldexp(means, -exponents)
    targets = [filled(means[split.training(fold)]) for fold in range(split.count)]
    offsets = np.array([own.mean(axis=0) for own in targets])
    offsets[:, np.isnan(means).all(axis=0)] = np.nan
    features = population.on(split.names)

    def each_seed(layer: Layer) -> Iterator[np.ndarray]:
        for seed in layer.seeds:
            values = encode([seed], split, targets)[0] + offsets[observed.folds]
            yield np.ldexp(values, exponents).reshape(shape)

    return observed, (
        (layer.name, list(compress(features.seeds, layer.distinct)), each_seed(layer))
        for layer in map(features.layer, features.layers)
    )
