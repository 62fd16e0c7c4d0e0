"""A model's score with its best layer, on images that had no part in choosing that layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from integrated_reliability.analysis.scored import ALL_RANKS, Pools
from integrated_reliability.stats.asymptote.powers import PooledPowers
from integrated_reliability.stats.inference.differences import (
    BRAIN_CORRECTED,
    as_scores,
    instance_error,
)
from integrated_reliability.stats.inference.verdicts import DECODED, NOTHING_FITTED
from integrated_reliability.stats.reliability.correlations import XY, Influence
from integrated_reliability.stats.reliability.standardise import all_clusters
from integrated_reliability.stats.reliability.uncertainty import CROSS_VALIDATED, Error
from integrated_reliability.tables.columns import order_effects
from integrated_reliability.tables.means import on_clusters, on_ranks, ranks_label

# With this many, the luck of the halving adds under 1% to a score's variance.
_HALVINGS = 200
# Standard errors above zero, from which a reliability can divide a score with a symmetric interval.
_CLEAR = 3


@dataclass(frozen=True)
class Entry:
    """One model in one ranking. Axes of length 3 are `differences.SCORES`.

    Attributes:
        values: (3,).
        stimuli: (3, clusters) influences, widened to allow for the images that were fitted.
        channels: (3, sets, clusters) those of sets of channels, in a basis of geometry.
        seeds: (1, 3) the error from the choice of seeds.
        choice: (3,) the standard error from the choice of a layer.
        powers: those behind the asymptotes of the best layer, in each region.
        drift: (2,) the least and the most by which unsure drift may multiply a corrected score.
        layer_share: the share of halves that chose the best layer.
        labels: `ranks`, `layer`, `features` and `window`.
        tests_model: whether a higher score speaks for the model.
    """

    values: np.ndarray
    stimuli: np.ndarray
    channels: np.ndarray
    clusters: list[str]
    seeds: Error
    choice: np.ndarray
    powers: list[PooledPowers | None]
    drift: np.ndarray
    layer_share: float
    n_layers: int
    n_models: int
    labels: dict[str, tuple[str, ...]]
    synthetic: bool
    tests_model: bool

    def on(self, clusters: dict[str, int]) -> list[np.ndarray]:
        """Give `stimuli` and `channels` on a wider list of clusters."""
        return [on_clusters(own, self.clusters, clusters) for own in (self.stimuli, self.channels)]

    @classmethod
    def mean(cls, entries: Sequence[Self]) -> Self:
        """Average regions or datasets.

        Images of one name count as one. All other errors count as fully correlated, the worst case.
        """

        def mean(name: str) -> np.ndarray:
            return np.mean([getattr(entry, name) for entry in entries], axis=0)

        clusters = all_clusters(entry.clusters for entry in entries)
        sets = max(entry.channels.shape[1] for entry in entries)
        stimuli, channels = (np.zeros((3, *n, len(clusters)), np.float32) for n in ([], [sets]))
        for entry in entries:
            own = entry.on(clusters)
            stimuli += own[0]
            channels[:, : own[1].shape[1]] += own[1]
        return cls(
            mean("values"),
            stimuli / len(entries),
            channels / len(entries),
            list(clusters),
            Error(
                np.mean([entry.seeds.standard for entry in entries], axis=0),
                np.min([entry.seeds.freedom for entry in entries], axis=0),
            ),
            mean("choice"),
            [one for entry in entries for one in entry.powers],
            mean("drift"),
            float(mean("layer_share")),
            max(entry.n_layers for entry in entries),
            max(entry.n_models for entry in entries),
            {
                name: tuple(dict.fromkeys(text for entry in entries for text in entry.labels[name]))
                for name in entries[0].labels
            },
            any(entry.synthetic for entry in entries),
            entries[0].tests_model,
        )


def halves(clusters: Sequence[str]) -> np.ndarray:
    """Draw (clusters, halves) signs: 1 for a cluster in that half, and -1 for one in the other."""
    signs = np.random.default_rng(0).choice(
        np.array([-1, 1], np.float32), (len(clusters), _HALVINGS)
    )
    # By the order of the names, so that the order of subjects does not matter.
    signs = signs[np.argsort(np.argsort(clusters))]
    return np.hstack([signs, -signs])


def _clear_scores(rows: Influence) -> Influence:
    """Give SCORES, without those whose ceiling may be zero."""
    clear = rows.values > _CLEAR * np.linalg.norm(rows.stimuli, axis=-1)
    clear[:, XY] = True
    return as_scores(replace(rows, values=np.where(clear, rows.values, np.nan)))


def for_fitting(pools: Pools) -> float:
    """Give the factor on a variance that allows for the luck of the training images.

    A fixed test set's influences leave that out, yet it makes one of two equal models fit better.
    The factor is then Nadeau and Bengio's, 1 + test images / training images.
    """
    if pools.folds > 1:
        return CROSS_VALIDATED
    training = pools.images - pools.rows["n_stimuli"].iloc[0]
    return pools.images / training if pools.method != NOTHING_FITTED and training > 0 else 1


@np.errstate(divide="ignore")
def best_layer(layers: Sequence[Pools], ranks: Sequence[str], signs: np.ndarray) -> Entry:
    """Choose one of a model's layers on half of the images, and score it on the other half.

    A half's score is the whole one plus the sum of the images' influences, with its `signs`. The
    result is the mean over all `halves`.
    """
    scores = _clear_scores(Influence.concatenate([on_ranks(one, ranks)[0] for one in layers]))
    by = BRAIN_CORRECTED if np.isfinite(scores.values[:, BRAIN_CORRECTED]).all() else XY
    shifts = scores.stimuli @ signs
    chosen = (scores.values[:, by, None] + shifts[:, by]).argmax(axis=0)
    values = np.mean(scores.values[chosen] - shifts[chosen, :, np.arange(len(chosen))], axis=0)
    shares = np.bincount(chosen, minlength=len(layers)) / len(chosen)
    mean = scores.weighted(shares[None])
    # Each half chooses what the other scores, so the halves' errors need not average out. As far as
    # the chosen layers differ, the variance is then that of one half: twice that of the whole.
    choice = 2 * shares @ np.square(scores.stimuli - mean.stimuli).sum(axis=-1)
    best = int(scores.values[:, by].argmax())
    pools, widening = layers[best], for_fitting(layers[best]) ** 0.5
    return Entry(
        values,
        mean.stimuli[0] * np.float32(widening),
        mean.subjects[0],
        pools.clusters,
        instance_error(mean.seeds),
        np.sqrt(choice) * widening,
        [pools.powers[0] if ranks[0] == ALL_RANKS else None],
        1 / order_effects(pools.rows).factors[::-1, 0],
        shares[best],
        len(layers),
        round(pools.rows["n_models"].iloc[0]),
        {
            "ranks": (ranks_label(ranks),),
            "layer": (pools.key.layer,),
            "features": (pools.features,),
            "window": (pools.window,),
        },
        pools.synthetic,
        pools.method != DECODED,
    )
