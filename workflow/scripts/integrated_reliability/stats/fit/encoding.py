"""Alignment in the `channel` and `brain_pc` bases: each seed predicts the brain."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from integrated_reliability.stats.design.folds import Split
from integrated_reliability.stats.fit.projection import Projection
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.fit.ridge import Targets, default_alphas, solve

# From this many components, a product runs at full speed.
_RANKS_AT_ONCE = 500


def _with_coordinates(
    projections: Iterable[Projection], targets: Targets
) -> Iterator[tuple[Projection, np.ndarray]]:
    """Add `Targets.along` each. Narrow seeds share one pass over the targets."""

    def together(batch: list[Projection]) -> Iterator[tuple[Projection, np.ndarray]]:
        lefts = [one.spectrum.left for one in batch]
        coordinates = (np.hstack(lefts) if len(batch) > 1 else lefts[0]).T @ targets.centred
        ends = np.cumsum([one.rank for one in batch])
        return zip(batch, np.split(coordinates, ends[:-1]), strict=True)

    batch = []
    for projection in projections:
        batch.append(projection)
        if sum(one.rank for one in batch) >= _RANKS_AT_ONCE:
            yield from together(batch)
            batch = []
    if batch:
        yield from together(batch)


def encode(
    seeds: Sequence[Representation],
    split: Split,
    targets: Iterable[np.ndarray],
) -> np.ndarray:
    """Predict held-out stimuli from each seed, with one decomposition for each seed and fold.

    Args:
        seeds: one layer of each seed.
        split: the folds.
        targets: for each fold, (training stimuli, targets).

    Returns:
        (seeds, test stimuli, targets).
    """
    for fold, own in enumerate(map(Targets, targets)):
        if fold == 0:
            # Laid out target by target, which is how they are correlated.
            predictions = np.empty((len(own.mean), len(seeds), len(split.tested)), np.float32)
        training, testing, run = (
            split.training(fold),
            split.testing(fold),
            split.stimuli.folds[fold],
        )
        projections = (features.project(training, testing) for features in seeds)
        for seed, (projection, coordinates) in enumerate(_with_coordinates(projections, own)):
            spectrum = projection.spectrum
            weights, _ = solve(spectrum, coordinates, own.power, default_alphas(spectrum))
            np.matmul(weights.T, projection.held_out.T, out=predictions[:, seed, run])
    return predictions.transpose(1, 2, 0)
