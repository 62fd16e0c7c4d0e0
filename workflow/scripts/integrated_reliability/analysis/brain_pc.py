"""Score the principal components of the brain's responses."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from integrated_reliability.alignment.population import Features, Population
from integrated_reliability.alignment.projection import Projection
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.encoding import (
    control_facts,
    encode_with_controls,
    signal_share,
)
from integrated_reliability.analysis.scored import Key, Scored, gather, rank_bins
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.reliability.correlations import YY
from integrated_reliability.reliability.scoring import Aligned, tally


def score_brain_pcs(
    subject: Subject,
    regions: Mapping[str, Sequence[Projection]],
    name: str,
    population: Population,
    *,
    seed: int,
    control: bool,
    components: int,
) -> Iterator[Scored]:
    """Score every layer of the population called `name` on each region's leading PCs."""
    split, trials = subject.split, subject.trials
    leading = {
        region: [fold.leading(min(components, *(f.rank for f in folds))) for fold in folds]
        for region, folds in regions.items()
    }
    targets = [
        np.hstack([folds[fold].training_scores(components) for folds in leading.values()])
        for fold in range(split.count)
    ]
    repeats = (trials.rows >= 0).sum(axis=0)[split.training(0) if split.count == 1 else slice(None)]
    noise = np.mean(1 / np.maximum(repeats, 1))
    features = Features(population(split.images))

    for layer in progress(features.layers, f"{subject.name} brain PCs"):
        loaded = features.of(layer)
        predictions, (curve, weak) = encode_with_controls(
            loaded.seeds, trials, targets, seed if control else None, weak=(False, True)
        )
        for region, folds in leading.items():
            models, predictions = np.split(predictions, [folds[0].rank], axis=-1)
            brains = np.concatenate([fold.held_out for fold in folds], axis=1)
            pools = rank_bins(folds[0].rank)
            scored = tally([Aligned(models, brains)], split.stimuli, pools[1])
            r_yy, most = scored.estimates.values[:, YY], _deflation(folds)
            leaked = _leaked(signal_share(r_yy, noise, most), len(split.training(0)))
            facts = control_facts(curve, r_yy, noise, most, leaked)
            if weak:
                # From here on, earlier PCs may have used up all the features' strong dimensions.
                late = slice(weak.passed_over, None)
                facts.iloc[late] = control_facts(weak, r_yy, noise, most, leaked).iloc[late]
            facts.insert(0, "dimension", [str(rank + 1) for rank in range(len(facts))])
            yield gather(
                Key(subject.name, region, name, layer, "brain_pc", "trials"),
                scored,
                facts,
                pools,
                split.stimuli,
                synthetic=bool(subject.responses.metadata.get("synthetic")),
                curve=curve,
                distinct=loaded.distinct,
            )


def _leaked(shares: np.ndarray, images: int) -> np.ndarray:
    """Give the signal that each PC has from earlier ones, as a share of its training variance.

    A PC leans on each earlier one by chance, so that even a PC of pure noise is reliable on test
    images. In training the two are exactly uncorrelated, so no model can learn that part.
    """
    signal = np.clip(np.nan_to_num(shares), 0, 1)
    return (np.cumsum(signal) - signal) / images


def _deflation(folds: Sequence[Projection]) -> np.ndarray:
    """Give each PC's variance on single test trials over that in training, which has fit noise."""
    return np.mean(
        [
            np.nanvar(fold.held_out, axis=(0, 1))
            * len(fold.spectrum.left)
            / fold.spectrum.eigenvalues
            for fold in folds
        ],
        axis=0,
    )
